//! Induction variables: a variable that moves by a loop-invariant step, and whose limit ends the loop.

use dsvm_compiler::scalar::{BinaryOp, Cond, UnaryOp};

use crate::ir::{Function, Inst, Loop, Nest, Test, Value};

/// Larger steps and addends are not followed, so that sums of them cannot overflow.
const LARGEST: u64 = 1 << 24;

/// The loop goes round only if `param + ahead cond limit`, and then `param` grows by `step`.
///
/// What follows from that holds only if neither sum wraps, which each user must make sure of.
#[derive(Clone, Copy)]
pub struct Counter {
    pub param: Value,
    pub start: Value,
    /// If it is not a constant, it is taken to be positive, which must also be made sure of.
    pub step: Value,
    pub ahead: i64,
    pub cond: Cond,
    pub limit: Value,
    pub is_rising: bool,
    /// After the first iteration, `param` never passes `limit + past_limit`.
    pub past_limit: i64,
}

impl Counter {
    pub fn all(function: &Function, nest: &Nest, of: &Loop) -> Vec<Counter> {
        /// Only the tests near the end of an iteration are looked at.
        const MOST_TESTS: usize = 4;
        let [latch] = of.latches[..] else { return Vec::new() };
        let tests = nest.tests_before(function, of, latch).take(MOST_TESTS);
        let tests = tests.flat_map(|test| [test, test.swap()]);
        let limited =
            tests.filter(|test| test.class.is_integer() && nest.is_invariant(of, test.rhs));
        limited.filter_map(|test| Counter::tested_by(function, nest, of, test)).collect()
    }

    /// The counter of a loop that has no branch but the one that repeats it.
    pub fn of_straight_loop(function: &Function, nest: &Nest, of: &Loop) -> Option<Counter> {
        let is_straight =
            matches!(*nest.blocks(of), [_, latch] if function[latch].insts.is_empty());
        is_straight.then(|| Counter::all(function, nest, of).pop())?
    }

    /// The most iterations that the loop takes, if constants say so and nothing wraps.
    pub fn iterations(&self, function: &Function) -> Option<u64> {
        let constant = |value| i32::try_from(function.bits(value)? as i64).ok().map(i64::from);
        let (start, limit, step) =
            (constant(self.start)?, constant(self.limit)?, constant(self.step)?);
        let distance = u64::try_from((limit + self.past_limit - start) * step.signum()).ok()?;
        let further = distance / step.unsigned_abs();
        let last = start + further as i64 * step;
        let floor = if self.cond.is_unsigned_or_unordered() { 0 } else { i32::MIN.into() };
        let computed = [limit, start + self.ahead, start, last + self.ahead, last + step];
        computed.iter().all(|it| (floor..=i32::MAX.into()).contains(it)).then_some(further + 1)
    }

    fn tested_by(function: &Function, nest: &Nest, of: &Loop, test: Test) -> Option<Counter> {
        let tested = match function[test.lhs] {
            Inst::Unary(UnaryOp::SignExtend, narrow) | Inst::Widen(narrow, _) => narrow,
            _ => test.lhs,
        };
        let (param, added) = match function[tested] {
            Inst::Binary(BinaryOp::Add, _, lhs, rhs) if nest.is_invariant(of, rhs) => {
                (lhs, Some(rhs))
            }
            Inst::Binary(BinaryOp::Add, _, lhs, rhs) if nest.is_invariant(of, lhs) => {
                (rhs, Some(lhs))
            }
            _ => (tested, None),
        };
        let position = function[of.header].params.iter().position(|&it| it == param)?;
        let step = match function[function.arguments(of.latches[0])[position]] {
            Inst::Binary(BinaryOp::Add, _, lhs, step) if lhs == param => step,
            Inst::Binary(BinaryOp::Add, _, step, rhs) if rhs == param => step,
            _ => return None,
        };
        let small = |value| {
            function.bits(value).map(|bits| bits as i64).filter(|it| it.unsigned_abs() < LARGEST)
        };
        let (by, ahead) = match small(step) {
            Some(by) => (by, added.map_or(Some(0), small)?),
            // With a step that is not known, only a test of the next value says anything.
            None if added == Some(step) && function.bits(step).is_none() => (1, 1),
            None => return None,
        };
        let is_unit = small(step).is_some_and(|by| by.abs() == 1);
        let strictness = match (test.cond, by.signum()) {
            (Cond::Lt | Cond::LtU, 1) | (Cond::Gt | Cond::GtU, -1) => by.signum(),
            (Cond::Le | Cond::LeU, 1) | (Cond::Ge | Cond::GeU, -1) => 0,
            (Cond::Ne, _) if is_unit => by,
            _ => return None,
        };
        Some(Counter {
            param,
            start: function.arguments(of.preheader)[position],
            step,
            ahead,
            cond: test.cond,
            limit: test.rhs,
            is_rising: by > 0,
            past_limit: by - ahead - strictness,
        })
    }
}
