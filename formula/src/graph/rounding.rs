//! How wrong a double may be because an integer was rounded on the way to it.
//!
//! This is a running error analysis of first order. It starts where an integer beyond 2^53 becomes
//! a double, and goes through arithmetic, choices, statistics and rounding to whole numbers. It ends
//! at other functions, such as `exp`, whose results nobody takes for exact. Bounds are made only for
//! the operands of `%`, `==` and ranks.

use dsvm_compiler::scalar::BinaryOp::{self, Add, And, Div, Max, Min, Mul, Sub};
use dsvm_compiler::scalar::{Cond, MathFn, UnaryOp};
use foldhash::HashMap;

use super::integers::Integer;
use super::interval::Interval;
use super::{Graph, Kind, NodeId, Op, Statistic, Ties};

/// A double of 64 bits' magnitude lacks the 11 bits below this.
const LOST_VALUES: i64 = 1 << 11;

/// Makes each bound a few units in the last place.
const SCALE: f64 = 2.0 * f64::EPSILON / LOST_VALUES as f64;

/// What is known of the digits that a double has lost. They go into its bound, so that equal doubles
/// have equal bounds only if they stand for one integer.
#[derive(Clone, Copy)]
pub enum LostDigits {
    Of(Integer),
    /// Equal doubles have lost the same.
    Alike,
    /// They were lost before the formulas saw the value.
    Unknown,
}

#[derive(Default)]
pub struct Roundings {
    sources: HashMap<NodeId, LostDigits>,
    bounds: HashMap<NodeId, NodeId>,
}

pub fn rounds_to_whole(function: MathFn) -> bool {
    use MathFn::{Ceil, Floor, Rint, Round, Trunc};
    matches!(function, Floor | Ceil | Trunc | Round | Rint)
}

impl Graph {
    /// Says that `double` is a rounded integer wherever it reaches 2^53.
    pub fn note_rounding(&mut self, double: NodeId, lost: LostDigits) {
        self.roundings.sources.entry(double).or_insert(lost);
    }

    pub fn is_any_rounded(&mut self, doubles: &[NodeId]) -> NodeId {
        let (bound, zero) = (self.total_error(doubles), self.number(0.0));
        self.compare(Cond::Lt, zero, bound)
    }

    /// Whether rounding may have decided whether `lhs == rhs`.
    pub fn is_equality_in_doubt(&mut self, lhs: NodeId, rhs: NodeId) -> NodeId {
        let bound = self.total_error(&[lhs, rhs]);
        if self.is_zero(bound) {
            return self.flag(false);
        }
        let difference = self.arithmetic(Sub, lhs, rhs);
        let distance = self.unary(UnaryOp::AbsF64, difference);
        self.compare(Cond::Lt, distance, bound)
    }

    pub fn is_zero(&self, double: NodeId) -> bool {
        self.bits(double) == Some(0)
    }

    fn total_error(&mut self, doubles: &[NodeId]) -> NodeId {
        let zero = self.number(0.0);
        doubles.iter().fold(zero, |total, &double| {
            let bound = self.error_bound(double);
            self.sum_of_bounds(total, bound)
        })
    }

    /// A node that is 0 where no rounded integer has a part in `double`.
    pub fn error_bound(&mut self, double: NodeId) -> NodeId {
        if self.roundings.sources.is_empty() {
            return self.number(0.0);
        }
        // A sum may have any length, so this does not recurse.
        let mut pending = vec![double];
        while let Some(&node) = pending.last() {
            let known = &self.roundings.bounds;
            if known.contains_key(&node) {
                pending.pop();
            } else if let Some(&next) =
                self.carriers(node).iter().find(|it| !known.contains_key(it))
            {
                pending.push(next);
            } else {
                let (own, inherited) = (self.own_bound(node), self.inherited_bound(node));
                let bound = self.sum_of_bounds(own, inherited);
                self.roundings.bounds.insert(node, bound);
            }
        }
        self.roundings.bounds[&double]
    }

    /// The operands whose errors `node` inherits.
    fn carriers(&self, node: NodeId) -> &[NodeId] {
        let operands = &self[node].operands;
        match self[node].op {
            _ if matches!(self.roundings.sources.get(&node), Some(LostDigits::Of(_))) => &[],
            Op::Arithmetic(_) | Op::Unary(UnaryOp::NegF64 | UnaryOp::AbsF64) => operands,
            Op::Spread | Op::Statistic(_) | Op::Gather => &operands[..1],
            Op::Math(function) if rounds_to_whole(function) => operands,
            Op::Math(MathFn::Fmin | MathFn::Fmax | MathFn::Fdim) => operands,
            Op::Select => &operands[1..],
            _ => &[],
        }
    }

    fn own_bound(&mut self, node: NodeId) -> NodeId {
        let zero = self.number(0.0);
        let Some(&lost) = self.roundings.sources.get(&node) else { return zero };
        let mut size = self.unary(UnaryOp::AbsF64, node);
        let digits = match lost {
            LostDigits::Of(integer) => {
                // After an overflow, a small result has the error of its large operands.
                let limit = self.number(Interval::EXACT.high as f64);
                let after_overflow = self.arithmetic(Max, size, limit);
                size = self.select(integer.is_exact, size, after_overflow);
                let mask = self.long(LOST_VALUES - 1);
                let low_bits = self.wrapping(And, integer.bits, mask);
                self.unary(UnaryOp::I64ToF64, low_bits)
            }
            LostDigits::Unknown if self[node].is_per_item => {
                let (level, one) = (self.column(zero), self.number(1.0));
                let position = self.add(Op::Rank(Ties::ByPosition), Kind::Double, &[level]);
                self.arithmetic(Div, one, position)
            }
            LostDigits::Unknown | LostDigits::Alike => zero,
        };
        let [least, scale, threshold] =
            [LOST_VALUES as f64, SCALE, Interval::OF_DOUBLE.high as f64].map(|it| self.number(it));
        let units = self.arithmetic(Add, least, digits);
        let unit = self.arithmetic(Mul, size, scale);
        let bound = self.arithmetic(Mul, units, unit);
        let (is_large, is_finite) = (self.compare(Cond::Le, threshold, size), self.is_finite(node));
        let is_rounded = self.and(is_large, is_finite);
        self.select(is_rounded, bound, zero)
    }

    fn inherited_bound(&mut self, node: NodeId) -> NodeId {
        let bounds: Vec<_> =
            self.carriers(node).iter().map(|it| self.roundings.bounds[it]).collect();
        if bounds.iter().all(|&bound| self.is_zero(bound)) {
            return self.number(0.0);
        }
        let operands = self[node].operands.clone();
        match self[node].op {
            Op::Arithmetic(Mul) => {
                let left = self.scaled_bound(Mul, bounds[0], operands[1]);
                let right = self.scaled_bound(Mul, bounds[1], operands[0]);
                self.sum_of_bounds(left, right)
            }
            Op::Arithmetic(Div) => {
                let of_divisor = self.scaled_bound(Mul, bounds[1], node);
                let both = self.sum_of_bounds(bounds[0], of_divisor);
                self.scaled_bound(Div, both, operands[1])
            }
            Op::Arithmetic(Min | Max) | Op::Math(MathFn::Fmin | MathFn::Fmax) => {
                let is_left = self.compare(Cond::Eq, node, operands[0]);
                self.select(is_left, bounds[0], bounds[1])
            }
            Op::Arithmetic(_) | Op::Math(MathFn::Fdim) => self.sum_of_bounds(bounds[0], bounds[1]),
            Op::Select => self.select(operands[0], bounds[0], bounds[1]),
            Op::Statistic(statistic) => {
                let groups = operands.iter().copied().find(|&it| self[it].kind == Kind::Long);
                let of_bounds =
                    if statistic == Statistic::Sum { statistic } else { Statistic::Greatest };
                self.with_groups(groups, |graph| graph.statistic(of_bounds, bounds[0]))
            }
            Op::Gather => self.gather(bounds[0], operands[1]),
            // The error vanishes unless it could cross a step.
            Op::Math(function) => {
                let [above, below] = [Add, Sub].map(|op| {
                    let end = self.arithmetic(op, operands[0], bounds[0]);
                    self.math(function, &[end])
                });
                let (width, is_in_doubt) =
                    (self.arithmetic(Sub, above, below), self.compare(Cond::Lt, below, above));
                let (widened, zero) = (self.arithmetic(Add, width, bounds[0]), self.number(0.0));
                self.select(is_in_doubt, widened, zero)
            }
            _ => bounds[0],
        }
    }

    fn sum_of_bounds(&mut self, first: NodeId, second: NodeId) -> NodeId {
        match (self.is_zero(first), self.is_zero(second)) {
            (true, _) => second,
            (_, true) => first,
            _ => self.arithmetic(Add, first, second),
        }
    }

    /// `bound` times, or divided by, the magnitude of `factor`.
    fn scaled_bound(&mut self, op: BinaryOp, bound: NodeId, factor: NodeId) -> NodeId {
        if self.is_zero(bound) {
            return bound;
        }
        let size = self.unary(UnaryOp::AbsF64, factor);
        self.arithmetic(op, bound, size)
    }
}
