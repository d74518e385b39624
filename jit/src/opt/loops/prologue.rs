//! A chain of tests ahead of a loop, any of which sends control to a plainer loop if it fails.

use dsvm_compiler::scalar::BinaryOp::{Add, DivU, Mul, Sub};
use dsvm_compiler::scalar::{Class, Cond};

use super::Counter;
use crate::ir::{Block, Function, Inst, Proof, Terminator, Test, Value, Values};

pub struct Prologue<'a> {
    pub function: &'a mut Function,
    /// Where the next instruction goes.
    pub block: Block,
    /// Where control goes if a test fails, and with what.
    otherwise: (Block, Values),
}

/// The first and the last value that a counter can take, each as an `I64` that fits 32 bits.
#[derive(Clone, Copy)]
pub struct Extremes {
    pub first: Value,
    pub last: Value,
}

impl<'a> Prologue<'a> {
    /// Starts at the end of `block`, whose terminator it replaces.
    pub fn new(
        function: &'a mut Function,
        block: Block,
        otherwise: (Block, Values),
    ) -> Prologue<'a> {
        Prologue { function, block, otherwise }
    }

    pub fn require(&mut self, test: Test) {
        let targets @ [next, failed] = [(); 2].map(|()| self.function.new_block());
        self.function[failed].terminator =
            Terminator::Jump(self.otherwise.0, self.otherwise.1.clone());
        self.function[self.block].terminator = Terminator::Branch(test, targets);
        self.block = next;
    }

    /// The proof of the latest test.
    pub fn latest_proof(&mut self) -> Proof {
        self.function.edge_proof(self.block)
    }

    pub fn require_that(&mut self, lhs: Value, cond: Cond, rhs: Value) {
        self.require(self.function.test(cond, lhs, rhs));
    }

    pub fn require_of(&mut self, value: Value, cond: Cond, constant: i64) {
        let constant = self.function.constant(Class::I64, constant as u64);
        self.require_that(value, cond, constant);
    }

    pub fn extended(&mut self, value: Value) -> Value {
        self.function.append_extended(self.block, value)
    }

    /// An integer as an `I64`, which is required to fit 32 bits.
    pub fn small(&mut self, value: Value) -> Value {
        if self.function.class(value) == Class::I64 {
            let biased = self.function.append_with(self.block, Add, value, 1 << 31);
            self.require_of(biased, Cond::LeU, u32::MAX.into());
        }
        self.extended(value)
    }

    /// Requires that `counter` goes from its start towards its limit without wrapping.
    pub fn extremes(&mut self, counter: &Counter) -> Extremes {
        let (first, limit) = (self.extended(counter.start), self.extended(counter.limit));
        let mut last = self.function.append_with(self.block, Add, limit, counter.past_limit);
        let [low, high] = if counter.is_rising { [first, last] } else { [last, first] };
        self.require_that(low, Cond::Le, high);

        let step = self.function.bits(counter.step).map(|bits| bits as i64);
        let addends = [0, counter.ahead, step.unwrap_or(0)];
        let floor = if counter.cond.is_unsigned_or_unordered() { 0 } else { i32::MIN.into() };
        self.require_of(low, Cond::Ge, floor - addends.into_iter().fold(0, i64::min));
        self.require_of(
            high,
            Cond::Le,
            i64::from(i32::MAX) - addends.into_iter().fold(0, i64::max),
        );
        if counter.cond.is_unsigned_or_unordered() {
            self.require_of(limit, Cond::Ge, 0);
        }
        match step {
            Some(-1 | 1) => {}
            Some(step) => {
                let distance = self.function.append_binary(self.block, Sub, high, low);
                let operands = [distance, self.function.constant(Class::I64, step.unsigned_abs())];
                let iterations = Inst::Divide(DivU, Class::I64, operands, Proof::ALWAYS);
                let iterations = self.function.append(self.block, iterations);
                let travelled = self.function.append_with(self.block, Mul, iterations, step);
                last = self.function.append_binary(self.block, Add, first, travelled);
            }
            None => {
                let step = self.small(counter.step);
                self.require_of(step, Cond::Ge, 0);
                let beyond = self.function.append_binary(self.block, Add, high, step);
                self.require_of(beyond, Cond::Le, i32::MAX.into());
            }
        }
        Extremes { first, last }
    }

    pub fn finish(self, terminator: Terminator) -> Block {
        self.function[self.block].terminator = terminator;
        self.block
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::ir::Nest;
    use crate::opt::testing::{empty_function, evaluate};

    /// A function of `start` and `limit` which gives the extremes of `i`, or nothing if it refuses them,
    /// for `i = start; do { ... } while (i + ahead cond limit && (i += step, true));`.
    fn extremes_of(cond: Cond, step: i64, ahead: i64) -> Option<Function> {
        let mut function = empty_function();
        let [start, limit] = [(); 2].map(|()| function.append_param(Block::ENTRY, Class::I32));
        let [header, latch, exit] = [(); 3].map(|()| function.append_block());
        let counter = function.append_param(header, Class::I32);
        let [next, tested] = [step, ahead].map(|by| function.append_with(header, Add, counter, by));
        function[Block::ENTRY].terminator = Terminator::Jump(header, Values::from_elem(start, 1));
        function[header].terminator =
            Terminator::Branch(function.test(cond, tested, limit), [latch, exit]);
        function[latch].terminator = Terminator::Jump(header, Values::from_elem(next, 1));

        let nest = Nest::new(&function);
        let counter = Counter::all(&function, &nest, &nest.loops[0]).pop()?;
        let mut prologue = Prologue::new(&mut function, Block::ENTRY, (exit, Values::new()));
        let Extremes { first, last } = prologue.extremes(&counter);
        prologue.finish(Terminator::Return([first, last].into_iter().collect()));
        Some(function)
    }

    #[test]
    fn around_every_edge_a_loop_that_is_accepted_ends_exactly_at_its_last_value() {
        let edges = [i32::MIN..=i32::MIN + 7, -4..=4, i32::MAX - 7..=i32::MAX];
        let values: Vec<i32> = edges.into_iter().flatten().collect();
        let shapes = (-3..=3).flat_map(|step| (-3..=3).map(move |ahead| (step, ahead)));
        let mut accepted = 0;
        for (&cond, (step, ahead)) in
            Cond::VARIANTS.iter().flat_map(|cond| shapes.clone().map(move |shape| (cond, shape)))
        {
            let Some(function) = extremes_of(cond, step.into(), ahead.into()) else { continue };
            for (&start, &limit) in values.iter().flat_map(|a| values.iter().map(move |b| (a, b))) {
                let [first, last] = evaluate(&function, &[start as u64, limit as u64])[..] else {
                    continue;
                };
                let (first, last) = (first as i32, last as i32);
                let repeats =
                    |i: i32| cond.eval(Class::I32, i.wrapping_add(ahead) as u64, limit as u64);
                // The test is monotonic between the edges, so the ends stand for all that lies between.
                let before_last = (first != last).then(|| last - step);
                let is_right = first == start
                    && (i64::from(last) - i64::from(first)) % i64::from(step) == 0
                    && before_last.is_none_or(|i| repeats(i) && repeats(first))
                    && !repeats(last);
                assert!(is_right, "{start} + {ahead} {cond} {limit} by {step}: {first} to {last}");
                accepted += 1;
            }
        }
        assert!(accepted > 10_000, "{accepted}");
    }
}
