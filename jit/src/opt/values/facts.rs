//! What is known of integers at one point: each one's interval, and others that it cannot exceed.
//!
//! Each fact has a [`Reason`]. Looking at a fact adds that to the current one, which every new fact
//! gets. So no conclusion can leave out a premise, though it may name one that it did not need.

use std::cell::Cell;

use dsvm_compiler::scalar::{BinaryOp, Cond, UnaryOp};
use foldhash::HashMap;

use super::interval::Interval;
use super::reason::Reason;
use crate::ir::{Function, Inst, Test, Value};

/// A proof looks at this many of a value's latest bounds, and follows them this far.
const BOUNDS_TRIED: usize = 4;
const LONGEST_PROOF: usize = 3;

#[derive(Default)]
pub struct Facts {
    intervals: Vec<Option<(Interval, Reason)>>,
    /// `value <= bound + slack`, exactly.
    bounds: HashMap<Value, Vec<(Value, i128, Reason)>>,
    /// How to take back each fact.
    trail: Vec<Learnt>,
    reason: Cell<Reason>,
}

enum Learnt {
    Interval(Value, Option<(Interval, Reason)>),
    Bound(Value),
}

/// A moment to which [`Facts::forget_since`] can go back.
#[derive(Clone, Copy)]
pub struct Mark(usize);

impl Facts {
    /// Starts a new line of reasoning.
    pub fn begin(&self, reason: Reason) {
        self.reason.set(reason);
    }

    /// All that the current line of reasoning rests on.
    pub fn reason(&self) -> Reason {
        self.reason.get()
    }

    fn rely_on(&self, reason: Reason) {
        if !reason.is_empty() {
            self.reason.update(|so_far| so_far.and(reason));
        }
    }

    pub fn mark(&self) -> Mark {
        Mark(self.trail.len())
    }

    pub fn forget_since(&mut self, mark: Mark) {
        for learnt in self.trail.drain(mark.0..).rev() {
            match learnt {
                Learnt::Interval(value, before) => self.intervals[value.index()] = before,
                Learnt::Bound(value) => _ = self.bounds.entry(value).or_default().pop(),
            }
        }
    }

    #[inline]
    pub fn interval(&self, function: &Function, value: Value) -> Interval {
        match function.bits(value) {
            Some(bits) => Interval::new(bits as i64, bits as i64),
            None => match self.intervals.get(value.index()) {
                Some(&Some((interval, reason))) => {
                    self.rely_on(reason);
                    interval
                }
                _ => Interval::all(function.class(value)),
            },
        }
    }

    pub fn narrow(&mut self, function: &Function, value: Value, to: Interval) {
        let before = self.interval(function, value);
        if before.narrowed(to) != before {
            self.intervals.resize(self.intervals.len().max(function.value_count()), None);
            let fact = (before.narrowed(to), self.reason());
            let earlier = self.intervals[value.index()].replace(fact);
            self.trail.push(Learnt::Interval(value, earlier));
        }
    }

    /// `value` as exactly some other value plus a constant.
    fn peeled(&self, function: &Function, mut value: Value) -> (Value, i128) {
        let mut sum = 0;
        for _ in 0..LONGEST_PROOF {
            let (inner, by) = match (&function[value], function.split(BinaryOp::Add, value)) {
                (&Inst::Unary(UnaryOp::SignExtend, inner), _) => (inner, 0),
                (&Inst::Widen(inner, _), _) if self.interval(function, inner).low >= 0 => {
                    (inner, 0)
                }
                (_, Some((inner, by))) => (inner, by.into()),
                _ => break,
            };
            let exact = self.interval(function, inner).plus(Interval::new(by, by));
            if !exact.is_within(Interval::all(function.class(value))) {
                break;
            }
            (value, sum) = (inner, sum + by);
        }
        (value, sum)
    }

    /// Notes that `lhs <= rhs + slack`, and narrows `lhs` by that.
    pub fn learn_at_most(&mut self, function: &Function, lhs: Value, rhs: Value, slack: i128) {
        let high = self.interval(function, rhs).high + slack;
        let ((left, added), (right, other)) =
            (self.peeled(function, lhs), self.peeled(function, rhs));
        self.narrow(function, lhs, Interval::new(i128::MIN, high));
        self.narrow(function, left, Interval::new(i128::MIN, high - added));
        if function.bits(left).is_none() && function.bits(right).is_none() {
            let fact = (right, slack + other - added, self.reason());
            self.bounds.entry(left).or_default().push(fact);
            self.trail.push(Learnt::Bound(left));
        }
    }

    pub fn learn_at_least(&mut self, function: &Function, value: Value, low: i128) {
        let (inner, added) = self.peeled(function, value);
        self.narrow(function, value, Interval::new(low, i128::MAX));
        self.narrow(function, inner, Interval::new(low - added, i128::MAX));
    }

    /// Notes that a test of integers holds.
    pub fn learn(&mut self, function: &Function, test: Test) {
        let Test { cond, lhs, rhs, .. } = if test.cond.is_greater() { test.swap() } else { test };
        let [left, right] = [lhs, rhs].map(|value| self.interval(function, value));
        let slack = match cond {
            Cond::Eq => return self.narrow(function, lhs, right),
            Cond::Ne if right == Interval::new(left.low, left.low) => {
                return self.learn_at_least(function, lhs, left.low + 1);
            }
            Cond::Ne => return,
            _ if cond.is_unsigned_or_unordered() && right.low < 0 => return,
            Cond::Lt | Cond::LtU => -1,
            _ => 0,
        };
        if cond.is_unsigned_or_unordered() {
            self.learn_at_least(function, lhs, 0);
        }
        self.learn_at_most(function, lhs, rhs, slack);
        self.learn_at_least(function, rhs, left.low - slack);
    }

    /// Whether it is certain that `lhs <= rhs + slack`.
    pub fn is_at_most(&self, function: &Function, lhs: Value, rhs: Value, slack: i128) -> bool {
        self.attempt(|| self.prove(function, [lhs, rhs], slack, LONGEST_PROOF))
    }

    /// Forgets the premises of a `proof` that fails.
    fn attempt(&self, proof: impl FnOnce() -> bool) -> bool {
        let before = self.reason();
        let holds = proof();
        if !holds {
            self.begin(before);
        }
        holds
    }

    fn prove(
        &self,
        function: &Function,
        [lhs, rhs]: [Value; 2],
        slack: i128,
        steps: usize,
    ) -> bool {
        let ((left, added), (right, other)) =
            (self.peeled(function, lhs), self.peeled(function, rhs));
        let gap = |lhs, rhs| self.interval(function, lhs).high - self.interval(function, rhs).low;
        let inner_slack = slack + other - added;
        if gap(lhs, rhs) <= slack || gap(left, right) <= inner_slack {
            return true;
        }
        if left == right || steps == 0 {
            return left == right && inner_slack >= 0;
        }
        let mut latest = self.bounds.get(&left).into_iter().flatten().rev().take(BOUNDS_TRIED);
        latest.any(|&(bound, used, reason)| {
            self.attempt(|| {
                self.rely_on(reason);
                self.prove(function, [bound, right], inner_slack - used, steps - 1)
            })
        })
    }

    /// Whether it is certain that a test holds.
    pub fn holds(&self, function: &Function, test: Test) -> bool {
        let Test { cond, class, lhs, rhs } =
            if test.cond.is_greater() { test.swap() } else { test };
        let is_at_most = |lhs, rhs, slack| self.is_at_most(function, lhs, rhs, slack);
        match cond {
            _ if !class.is_integer() => false,
            _ if cond.is_unsigned_or_unordered() && self.interval(function, lhs).low < 0 => false,
            Cond::Eq => is_at_most(lhs, rhs, 0) && is_at_most(rhs, lhs, 0),
            Cond::Ne => is_at_most(lhs, rhs, -1) || is_at_most(rhs, lhs, -1),
            Cond::Lt | Cond::LtU => is_at_most(lhs, rhs, -1),
            _ => is_at_most(lhs, rhs, 0),
        }
    }
}
