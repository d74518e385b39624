//! Loop versioning: gives a loop a fast version without its checks, which runs if tests in its
//! preheader show that none of them can fail.
//!
//! Otherwise a copy of the original loop runs, and traps in the same iteration after the same effects.

use dsvm_compiler::abi::TrapKind;
use dsvm_compiler::scalar::{Class, Cond};
use foldhash::HashMap;

use super::affine::{Affine, IndexTree};
use super::copying::{choose_loops, copy_loop};
use super::hoist::{Survey, take_out};
use super::prologue::Prologue;
use super::{Counter, exits};
use crate::ir::{Block, Function, Inst, Loop, Nest, Proof, Terminator, Test, Value, Values};
use crate::opt::memory::Aliasing;

const LARGEST: usize = 400;
const MOST_EXITS: usize = 16;

/// All the copies in one function, together. It bounds the time to compile a function of many loops.
const MOST_COPIED: usize = 4000;

/// Returns whether it found such a loop.
pub fn run(function: &mut Function) -> bool {
    let (nest, aliasing) = (Nest::new(function), Aliasing::new(function));
    let is_worthwhile = |of: &Loop| {
        is_candidate(function, &nest, of)
            && Plan::new(function, &nest, &aliasing, of).drops_a_check(function)
    };
    let headers = choose_loops(&nest, MOST_COPIED, is_worthwhile);
    if headers.is_empty() {
        return false;
    }
    let (nest, aliasing) = exits::close(function, &nest, &headers);
    for of in headers.iter().filter_map(|&header| nest.loop_at(header)) {
        Plan::new(function, &nest, &aliasing, of).apply(function, &nest, of);
    }
    function.lay_out();
    true
}

/// Beside a call, a check costs nothing worth a copy.
fn is_candidate(function: &Function, nest: &Nest, of: &Loop) -> bool {
    of.is_innermost
        && of.size <= LARGEST
        && !function[of.header].is_cold
        && exits::exits(function, nest, of).len() <= MOST_EXITS
        && !function.has_calls(nest.blocks(of))
}

struct Plan {
    counter: Option<Counter>,
    /// The instructions that leave the fast loop, in order. A guard among them becomes tests.
    leaving: Vec<Value>,
}

impl Plan {
    fn new(function: &Function, nest: &Nest, aliasing: &Aliasing, of: &Loop) -> Plan {
        let counter = Counter::all(function, nest, of).first().copied();
        let is_checked = |survey: &Survey<'_>, block, test: Test| {
            let is_invariant = |value| survey.is_invariant(value);
            let is_affine = |value| match counter {
                Some(counter) => {
                    IndexTree::of(function, value, counter.param, &is_invariant).is_some()
                }
                None => is_invariant(value),
            };
            // Behind `if (i > 0)`, the test ahead for `v[i - 1]` would fail every time.
            let mut conditions = nest.tests_before(function, of, block);
            is_invariant(test.rhs)
                && (is_invariant(test.lhs) || (test.cond == Cond::LtU && is_affine(test.lhs)))
                && !conditions.any(|it| is_affine(it.lhs) && is_affine(it.rhs))
        };
        Plan { counter, leaving: Survey::new(function, nest, aliasing, of).walk(is_checked) }
    }

    fn drops_a_check(&self, function: &Function) -> bool {
        self.leaving.iter().any(|&value| matches!(function[value], Inst::Guard(..)))
    }

    fn apply(self, function: &mut Function, nest: &Nest, of: &Loop) {
        let slow_entry = copy_loop(function, nest, of);
        let arguments = Values::from(function.arguments(of.preheader));
        take_out(function, nest, of, &self.leaving);

        let is_invariant = |value| nest.is_invariant(of, value) || self.leaving.contains(&value);
        let mut prologue = Prologue::new(function, of.preheader, (slow_entry, Values::new()));
        let (mut extremes, mut indices) = (None, HashMap::default());
        for &value in &self.leaving {
            // A guard becomes the proof of the tests that replace it.
            match (&prologue.function[value], &self.counter) {
                (&Inst::Guard(test, ref trap), _) if is_invariant(test.lhs) => {
                    let of_bound = match trap.kind {
                        TrapKind::Index | TrapKind::Slice => {
                            require_length(&mut prologue, test.rhs)
                        }
                        _ => Proof::ALWAYS,
                    };
                    prologue.require(test);
                    prologue.function[value] = Inst::Both(of_bound, prologue.latest_proof());
                }
                (&Inst::Guard(test, _), Some(counter)) => {
                    let ends = *extremes.get_or_insert_with(|| prologue.extremes(counter));
                    let tree =
                        IndexTree::of(prologue.function, test.lhs, counter.param, &is_invariant);
                    let tree = tree.expect("the plan found it affine");
                    let (index, length) = (
                        Affine::new(&mut prologue, &tree, test.class),
                        prologue.extended(test.rhs),
                    );
                    require_length(&mut prologue, length);
                    for end in [ends.first, ends.last] {
                        let reached = index.at(prologue.function, prologue.block, end);
                        prologue.require_that(reached, Cond::LtU, length);
                    }
                    indices.insert(test.lhs, (index, Proof(value)));
                    prologue.function[value] = Inst::Anchor;
                }
                _ => {}
            }
            prologue.function[prologue.block].insts.push(value);
        }
        prologue.finish(Terminator::Jump(of.header, arguments));
        if let Some(counter) = self.counter {
            use_exact_indices(function, nest.blocks(of), counter.param, &indices);
        }
    }
}

/// A slice's own check may stay in the loop, and until that has passed its length is any number.
fn require_length(prologue: &mut Prologue<'_>, length: Value) -> Proof {
    if prologue.function.bits(length).is_some_and(|bits| bits as i64 >= 0) {
        return Proof::ALWAYS;
    }
    let zero = prologue.function.constant(prologue.function.class(length), 0);
    prologue.require_that(length, Cond::Ge, zero);
    prologue.latest_proof()
}

/// In 64 bits, the fixed part of an index can join its address.
fn use_exact_indices(
    function: &mut Function,
    blocks: &[Block],
    counter: Value,
    indices: &HashMap<Value, (Affine, Proof)>,
) {
    for &block in blocks {
        for value in std::mem::take(&mut function[block].insts) {
            if let Inst::Widen(narrow, _) = function[value]
                && let Some((index, _)) = indices.get(&narrow).filter(|_| narrow != counter)
            {
                let wide = match indices.get(&counter) {
                    Some(&(_, in_range)) if function.class(counter) == Class::I32 => {
                        function.append(block, Inst::Widen(counter, in_range))
                    }
                    _ => function.append_extended(block, counter),
                };
                function[value] = Inst::Reinterpret(Class::I64, index.at(function, block, wide));
            }
            function[block].insts.push(value);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::{count, count_in_loops};

    /// The guards in the fast version of a loop, and in all.
    fn guards(statement: &str) -> (usize, usize) {
        let source = format!("void f(int v[], int w[], int n, int k, long m) {{ {statement} }}");
        (count_in_loops(&source, "guard"), count(&source, "guard"))
    }

    #[test]
    fn the_fast_loop_has_no_checks_and_the_slow_one_all() {
        assert_eq!(guards("for (int i = 0; i < n; i++) v[i] = w[n - i];"), (0, 2));
        assert_eq!(guards("for (int i = n; i > 0; i -= 2) v[i * k + 1] = 0;"), (0, 1));
        assert_eq!(guards("for (int i = k; i <= n; i += k) v[i] = 0;"), (0, 1));
        assert_eq!(guards("for (long i = 0; i != m; i++) { v[i] = 1; v[i] += n / k; }"), (0, 2));
    }

    #[test]
    fn a_check_that_cannot_be_foreseen_stays() {
        assert_eq!(guards("for (int i = 0; i < n; i++) v[w[i]]++;"), (1, 3));
        assert_eq!(guards("for (int i = 0; i < n; i++) if (i > k) v[i - k] = 0;"), (1, 1));
    }
}
