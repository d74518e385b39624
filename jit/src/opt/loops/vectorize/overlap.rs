//! Makes sure that running iterations side by side does not reorder two accesses to the same bytes.

use dsvm_compiler::scalar::BinaryOp::{Add, Mul, Sub};
use dsvm_compiler::scalar::{Class, Cond};

use super::plan::Plan;
use crate::ir::{Address, Function, Inst, Loop, Nest, Proof, Value};
use crate::opt::loops::Counter;
use crate::opt::loops::copying::Iteration;
use crate::opt::loops::prologue::{Extremes, Prologue};
use crate::opt::memory::{Aliasing, Place};

/// The pairs that are compared, and those that are left to run time.
const MOST_PAIRS: usize = 1 << 16;
const MOST_ALIAS_CHECKS: usize = 256;

const LONGEST_STRIDE: i64 = 1 << 16;

/// A store to the next element on each iteration, or a load that moves on by a fixed stride.
pub struct Access {
    pub value: Value,
    pub at: Address,
    pub place: Place,
    pub is_store: bool,
    /// In bytes. It may be zero.
    pub stride: i64,
}

impl Access {
    /// Whether its lanes must be fetched one by one.
    pub fn is_scattered(&self) -> bool {
        self.stride > self.place.size
    }
}

/// All of the loop's accesses, if each is of such a kind.
pub fn accesses(
    function: &Function,
    nest: &Nest,
    of: &Loop,
    &Counter { param: counter, start, .. }: &Counter,
) -> Option<Vec<Access>> {
    let (mut accesses, first) =
        (Vec::new(), Iteration::new(nest, of, [counter, start], Proof::ALWAYS));
    for &value in &function[of.header].insts {
        let (Inst::Load(kind, at) | Inst::Store(kind, at, _)) = function[value] else { continue };
        let (place, is_store) =
            (Place::of_scalar(function, kind, at), function[value].class().is_none());
        let stride = place.offset.factor_of(counter);
        let is_fit_to_load = stride == 0 || (place.size..=LONGEST_STRIDE).contains(&stride);
        if !place.inputs().all(|input| input == counter || nest.is_invariant(of, input))
            || !first.can_copy_address(function, at)
            || !if is_store { stride == place.size } else { is_fit_to_load }
        {
            return None;
        }
        accesses.push(Access { value, at, place, is_store, stride });
    }
    Some(accesses)
}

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

pub fn rule_out(prologue: &mut Prologue<'_>, nest: &Nest, of: &Loop, plan: &Plan, ends: Extremes) {
    let runs = prologue.function.append_anchor(prologue.block);
    let mut first_iteration =
        Iteration::new(nest, of, [plan.counter.param, plan.counter.start], runs);
    for pair in &plan.alias_checks {
        let (function, block) = (&mut *prologue.function, prologue.block);
        let pair @ [earlier, later] = pair.map(|at| &plan.accesses[at]);
        let [from, to] = pair.map(|access| {
            let at = first_iteration.address(function, block, access.at);
            let pointer = function.append(block, Inst::Offset(at));
            function.append(block, Inst::Reinterpret(Class::I64, pointer))
        });
        let distance = function.append_binary(block, Sub, to, from);
        let size = earlier.place.size;
        if [earlier.stride, later.stride, later.place.size] == [size; 3] {
            // They move in step, so harm comes only if the later is ahead by less than a vector.
            let gap = function.append_with(block, Sub, distance, 1);
            prologue.require_of(gap, Cond::GeU, size * i64::from(plan.lanes) - 1);
            continue;
        }
        // Otherwise all that each touches must be apart: not `-later_bytes < distance < earlier_bytes`.
        let further_iterations = function.append_binary(block, Sub, ends.last, ends.first);
        let [earlier_bytes, later_bytes] = pair.map(|access| {
            let further = function.append_with(block, Mul, further_iterations, access.stride);
            function.append_with(block, Add, further, access.place.size)
        });
        let [position, width] = [distance, earlier_bytes].map(|value| {
            let sum = function.append_binary(block, Add, value, later_bytes);
            function.append_with(block, Sub, sum, 1)
        });
        prologue.require_that(position, Cond::GeU, width);
    }
}
