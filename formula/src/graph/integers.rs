//! Exact arithmetic on integers, in operations that run in vectors.
//!
//! An integer is computed twice: modulo 2^64 in a `long`, and approximately in a `double`. The
//! `double` says how often the `long` has wrapped, so together they give the exact value up to
//! 2^80. Interval analysis finds the integers that a `double` alone holds, such as a sum of `int`s.
//! Their `long` is dead code unless `%` or a wider integer needs it.

use dsvm_compiler::scalar::BinaryOp::{self, Add, And, Max, Min, Mul, ShrU, Sub};
use dsvm_compiler::scalar::{Cond, UnaryOp};

use super::interval::Interval;
use super::rounding::LostDigits;
use super::{Graph, Kind, NodeId, Op};

pub const TWO_TO_32: f64 = (1_u64 << 32) as f64;

/// Adding this and taking it away again rounds a `double` to a multiple of 2^64.
const ROUNDER: f64 = (3_u128 << 115) as f64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    /// The value modulo 2^64.
    pub bits: NodeId,
    /// The value as arithmetic in doubles gives it. See [`Graph::integer_to_double`].
    pub estimate: NodeId,
    /// It fails after an overflow or a division by zero. Then only `estimate` means anything.
    pub is_exact: NodeId,
    /// Where an exact value lies.
    pub range: Interval,
    /// It is a sum of rounded terms, so cancellation may have left `estimate` no correct digit.
    pub may_cancel: bool,
    /// It comes from an integer of the host's, and not only from literals and conditions.
    pub is_typed: bool,
}

impl Integer {
    /// Whether `estimate` may differ from the value.
    pub fn is_wide(self) -> bool {
        self.may_cancel || !self.range.is_within(Interval::OF_DOUBLE)
    }
}

impl Graph {
    pub fn long(&mut self, value: i64) -> NodeId {
        self.constant(Kind::Long, value.cast_unsigned())
    }

    /// An operation on `long`s, which wraps.
    pub fn wrapping(&mut self, op: BinaryOp, lhs: NodeId, rhs: NodeId) -> NodeId {
        self.add(Op::Wrapping(op), Kind::Long, &[lhs, rhs])
    }

    /// The integer that `bits` hold, as a `long` or, if `range` needs that, an `unsigned long`.
    pub fn integer_of_bits(&mut self, bits: NodeId, range: Interval) -> Integer {
        let is_signed = range.is_within(Interval::SIGNED);
        let estimate =
            self.unary(if is_signed { UnaryOp::I64ToF64 } else { UnaryOp::U64ToF64 }, bits);
        let is_exact = self.flag(true);
        Integer { bits, estimate, is_exact, range, may_cancel: false, is_typed: true }
    }

    pub fn integer_constant(&mut self, value: i128) -> Integer {
        Integer {
            bits: self.long(value as i64),
            estimate: self.number(value as f64),
            is_exact: self.flag(true),
            range: Interval::new(value, value),
            may_cancel: false,
            is_typed: false,
        }
    }

    pub fn is_always_exact(&self, integer: Integer) -> bool {
        self.bits(integer.is_exact) == Some(1)
    }

    /// `integer` as a number for arithmetic in doubles.
    pub fn integer_to_double(&mut self, integer: Integer) -> NodeId {
        if !integer.is_wide() {
            return integer.estimate;
        }
        let double = if integer.may_cancel { self.nearest(integer) } else { integer.estimate };
        if self.bits(double).is_none() {
            self.note_rounding(double, LostDigits::Of(integer));
        }
        double
    }

    /// Two doubles whose sum is exactly `integer`: a multiple of 2^32, and the rest.
    pub fn halves(&mut self, integer: Integer) -> [NodeId; 2] {
        let [shift, mask] = [32, u32::MAX.into()].map(|it| self.long(it));
        let [high, low] = [(ShrU, shift), (And, mask)].map(|(op, operand)| {
            let half = self.wrapping(op, integer.bits, operand);
            self.unary(UnaryOp::I64ToF64, half)
        });
        let [scale, rounder] = [TWO_TO_32, ROUNDER].map(|it| self.number(it));
        let high = self.arithmetic(Mul, high, scale);
        let wrapped = self.arithmetic(Sub, integer.estimate, high);
        let wrapped = self.arithmetic(Add, wrapped, rounder);
        let wrapped = self.arithmetic(Sub, wrapped, rounder);
        [self.arithmetic(Add, high, wrapped), low]
    }

    /// `integer`, correctly rounded.
    pub fn nearest(&mut self, integer: Integer) -> NodeId {
        if !integer.is_wide() {
            return integer.estimate;
        }
        let [high, low] = self.halves(integer);
        let rounded = self.arithmetic(Add, high, low);
        self.corrected(integer.estimate, rounded, integer.is_exact)
    }

    /// `exact` where `is_exact` holds, and otherwise `estimate`. A zero keeps the estimate's sign,
    /// so that a column gives the same results as integers and as doubles.
    pub fn corrected(&mut self, estimate: NodeId, exact: NodeId, is_exact: NodeId) -> NodeId {
        let differs = self.compare(Cond::Ne, exact, estimate);
        let is_better = self.and(is_exact, differs);
        self.select(is_better, exact, estimate)
    }

    /// What `integer` exceeds [`Graph::nearest`] by, or NaN where it is not exact.
    pub fn residual(&mut self, integer: Integer) -> NodeId {
        let [high, low] = self.halves(integer);
        let rounded = self.arithmetic(Add, high, low);
        let taken_from_low = self.arithmetic(Sub, rounded, high);
        let (residual, nan) = (self.arithmetic(Sub, low, taken_from_low), self.number(f64::NAN));
        self.select(integer.is_exact, residual, nan)
    }

    pub fn is_negative(&mut self, integer: Integer) -> NodeId {
        if integer.range.low >= 0 {
            return self.flag(false);
        }
        let (double, zero) = (self.integer_to_double(integer), self.number(0.0));
        self.compare(Cond::Lt, double, zero)
    }

    /// `bits`, negated where `is_negated` holds.
    pub fn negated_if(&mut self, is_negated: NodeId, bits: NodeId) -> NodeId {
        let zero = self.long(0);
        let negated = self.wrapping(Sub, zero, bits);
        self.select(is_negated, negated, bits)
    }

    /// `op` is `Add`, `Sub` or `Mul`.
    pub fn integer_arithmetic(&mut self, op: BinaryOp, lhs: Integer, rhs: Integer) -> Integer {
        let range = match op {
            Add => lhs.range.plus(rhs.range),
            Sub => lhs.range.plus(rhs.range.negated()),
            _ => lhs.range.times(rhs.range),
        };
        let may_overflow = !range.is_within(Interval::EXACT);
        let mut is_exact = self.and(lhs.is_exact, rhs.is_exact);
        // The errors of a sum that stays in range are far below 2^63, so it is corrected only once.
        let may_defer = op != Mul && !may_overflow && self.bits(is_exact) == Some(1);
        let [left, right] =
            [lhs, rhs].map(|it| if may_defer { it.estimate } else { self.integer_to_double(it) });
        let estimate = self.arithmetic(op, left, right);
        if may_overflow {
            let size = self.unary(UnaryOp::AbsF64, estimate);
            let limit = self.number(Interval::EXACT.high as f64);
            let is_in_range = self.compare(Cond::Le, size, limit);
            is_exact = self.and(is_exact, is_in_range);
        }
        let is_wide = lhs.is_wide() || rhs.is_wide() || !range.is_within(Interval::OF_DOUBLE);
        Integer {
            bits: self.wrapping(op, lhs.bits, rhs.bits),
            estimate,
            is_exact,
            range: range.clamped(Interval::EXACT),
            may_cancel: op != Mul && is_wide,
            is_typed: lhs.is_typed || rhs.is_typed,
        }
    }

    pub fn integer_negation(&mut self, integer: Integer) -> Integer {
        let (double, always) = (self.integer_to_double(integer), self.flag(true));
        Integer {
            bits: self.negated_if(always, integer.bits),
            estimate: self.unary(UnaryOp::NegF64, double),
            range: integer.range.negated(),
            may_cancel: false,
            ..integer
        }
    }

    pub fn integer_magnitude(&mut self, integer: Integer) -> Integer {
        let (double, is_negative) = (self.integer_to_double(integer), self.is_negative(integer));
        Integer {
            bits: self.negated_if(is_negative, integer.bits),
            estimate: self.unary(UnaryOp::AbsF64, double),
            range: Interval::new(0, integer.range.magnitude()),
            may_cancel: false,
            ..integer
        }
    }

    /// `op` is `Min` or `Max`.
    pub fn integer_extreme(&mut self, op: BinaryOp, lhs: Integer, rhs: Integer) -> Integer {
        debug_assert!(matches!(op, Min | Max));
        let is_left = self.compare_integers(if op == Min { Cond::Lt } else { Cond::Gt }, lhs, rhs);
        let [left, right] = [lhs, rhs].map(|it| self.integer_to_double(it));
        // The JIT would make a plain choice into a `max` of `long`s, which AVX2 lacks.
        let (difference, zero) = (self.wrapping(Sub, lhs.bits, rhs.bits), self.long(0));
        let step = self.select(is_left, difference, zero);
        Integer {
            bits: self.wrapping(Add, rhs.bits, step),
            estimate: self.arithmetic(op, left, right),
            is_exact: self.and(lhs.is_exact, rhs.is_exact),
            range: lhs.range.union(rhs.range),
            may_cancel: false,
            is_typed: lhs.is_typed || rhs.is_typed,
        }
    }
}
