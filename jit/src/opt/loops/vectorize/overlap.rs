//! Makes sure that running iterations side by side does not reorder two accesses to the same bytes.

use dsvm_compiler::scalar::BinaryOp::{Add, Min, MinU, ShrU, Sub};
use dsvm_compiler::scalar::{Class, Cond};

use super::plan::Plan;
use crate::ir::{Function, Inst, Loop, Nest, Value};
use crate::opt::loops::accesses::{self, Access};
use crate::opt::loops::copying::Iteration;
use crate::opt::loops::prologue::{Extremes, Prologue};
use crate::opt::memory::Aliasing;

/// The pairs that are compared, and those that are left to run time.
const MOST_PAIRS: usize = 1 << 16;
const MOST_ALIAS_CHECKS: usize = 256;

/// The pairs that may overlap, unless some pair is sure to overlap in a way that matters.
pub fn alias_checks(
    function: &Function,
    aliasing: &Aliasing,
    of: &Loop,
    accesses: &[Access],
    lanes: u8,
) -> Option<Vec<[usize; 2]>> {
    // The host vouches for the function's own loops, and not for those of an inlined callee.
    let is_own_poll =
        |&it: &Value| matches!(function[it], Inst::Poll(site) if site.caller.is_none());
    let are_spans_disjoint =
        function.has_disjoint_spans && function[of.header].insts.iter().any(is_own_poll);
    let stores = || accesses.iter().enumerate().filter(|(_, access)| access.is_store);
    (stores().count() * accesses.len() <= MOST_PAIRS).then_some(())?;
    let mut alias_checks = Vec::new();
    for (store, _) in stores() {
        for other in (0..accesses.len()).filter(|&it| it < store || !accesses[it].is_store) {
            let pair = [store.min(other), store.max(other)];
            let [earlier, later] = pair.map(|at| &accesses[at].place);
            match later.distance_from(earlier) {
                Some(distance)
                    if 0 < distance && distance < accesses[store].stride * i64::from(lanes) =>
                {
                    return None;
                }
                Some(_) => {}
                None if are_spans_disjoint => {}
                None if aliasing.may_ever_overlap(function, earlier, later) => {
                    alias_checks.push(pair)
                }
                None => {}
            }
        }
    }
    (alias_checks.len() <= MOST_ALIAS_CHECKS).then_some(alias_checks)
}

/// Gives the last iteration that may run in vectors.
pub fn rule_out(
    prologue: &mut Prologue<'_>,
    nest: &Nest,
    of: &Loop,
    plan: &Plan,
    ends: Extremes,
) -> Value {
    let mut last = ends.last;
    let runs = prologue.function.append_anchor(prologue.block);
    let mut first_iteration =
        Iteration::new(nest, of, [plan.counter.param, plan.counter.start], runs);
    for pair in &plan.alias_checks {
        let pair @ [earlier, later] = pair.map(|at| &plan.accesses[at]);
        let (distance, size) =
            (accesses::distance(prologue, &mut first_iteration, pair), earlier.place.size);
        if [earlier.stride, later.stride, later.place.size] == [size; 3] {
            // They move in step, so harm comes only if the later is ahead by less than a vector.
            let gap = prologue.function.append_with(prologue.block, Sub, distance, 1);
            prologue.require_of(gap, Cond::GeU, size * i64::from(plan.lanes) - 1);
        } else if earlier.stride == 0 && later.place.size == size {
            // One element is read throughout, as in `row[j] += row[k]`. All is well until that is stored.
            let (function, block) = (&mut *prologue.function, prologue.block);
            let last_byte = function.constant(Class::I64, size as u64 - 1);
            let ahead = function.append_binary(block, Sub, last_byte, distance);
            let iterations = function.append_with(block, ShrU, ahead, size.ilog2().into());
            let iterations = function.append_with(block, MinU, iterations, 1 << 40);
            // The step before may store a part of it, if the host's arrays are not aligned alike.
            let safe = function.append_with(block, Sub, iterations, 2);
            let safe = function.append_binary(block, Add, ends.first, safe);
            last = function.append_binary(block, Min, last, safe);
        } else {
            accesses::require_apart(prologue, pair, distance, ends);
        }
    }
    last
}
