//! The least and the greatest that an integer can be, read as signed.

use dsvm_compiler::bytecode::MemKind;
use dsvm_compiler::scalar::{BinaryOp, Class, UnaryOp};

use crate::ir::{Function, Inst, Value};

/// The ends are wide enough that arithmetic on them is exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub fn new(low: impl Into<i128>, high: impl Into<i128>) -> Interval {
        Interval { low: low.into(), high: high.into() }
    }

    pub fn all(class: Class) -> Interval {
        Interval::of_width(class.bits())
    }

    /// That of the instruction `value`, given its operands'.
    pub fn of(
        function: &Function,
        value: Value,
        of_operand: impl Fn(Value) -> Interval,
    ) -> Interval {
        match function[value] {
            Inst::Unary(op, operand) if op.input().is_integer() => of_operand(operand).unary(op),
            Inst::Widen(operand, _) => of_operand(operand).unary(UnaryOp::ZeroExtend),
            Inst::Binary(op, class, lhs, rhs) | Inst::Divide(op, class, [lhs, rhs], _) => {
                of_operand(lhs).binary(op, class.bits(), of_operand(rhs))
            }
            Inst::Compare(_) => Interval::new(0, 1),
            Inst::Select(_, _, [then, otherwise]) => of_operand(then).union(of_operand(otherwise)),
            Inst::Load(kind, _) => Interval::of_memory(kind),
            _ => Interval::all(function.class(value)),
        }
    }

    fn of_width(bits: u32) -> Interval {
        Interval::new(-(1_i128 << (bits - 1)), (1_i128 << (bits - 1)) - 1)
    }

    pub fn of_memory(kind: MemKind) -> Interval {
        match kind {
            MemKind::I8 => Interval::new(i8::MIN, i8::MAX),
            MemKind::U8 => Interval::new(0, u8::MAX),
            MemKind::I16 => Interval::new(i16::MIN, i16::MAX),
            MemKind::U16 => Interval::new(0, u16::MAX),
            _ => Interval::all(kind.class()),
        }
    }

    pub fn is_within(self, other: Interval) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub fn union(self, other: Interval) -> Interval {
        Interval::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// What lies in both. If nothing does, the code is never reached, and either will do.
    pub fn narrowed(self, other: Interval) -> Interval {
        let both = Interval::new(self.low.max(other.low), self.high.min(other.high));
        if both.low <= both.high { both } else { self }
    }

    pub fn plus(self, other: Interval) -> Interval {
        Interval::new(self.low + other.low, self.high + other.high)
    }

    /// Itself if it fits `all`, or else `all`, as the value may then have wrapped.
    fn or_all(self, all: Interval) -> Interval {
        if self.is_within(all) { self } else { all }
    }

    /// The values to which `op` wraps, if it is one that only wraps.
    pub fn kept_by(op: UnaryOp) -> Option<Interval> {
        Some(Interval::of_memory(match op {
            UnaryOp::WrapI8 => MemKind::I8,
            UnaryOp::WrapU8 => MemKind::U8,
            UnaryOp::WrapI16 => MemKind::I16,
            UnaryOp::WrapU16 => MemKind::U16,
            _ => return None,
        }))
    }

    pub fn unary(self, op: UnaryOp) -> Interval {
        let all = Interval::all(op.output());
        match op {
            UnaryOp::SignExtend | UnaryOp::Truncate => self.or_all(all),
            UnaryOp::ZeroExtend => self.or_all(Interval::new(0, u32::MAX)),
            UnaryOp::NegI32 | UnaryOp::NegI64 => Interval::new(-self.high, -self.low).or_all(all),
            UnaryOp::AbsI32 | UnaryOp::AbsI64 => Interval::new(0, self.magnitude()).or_all(all),
            _ => Interval::kept_by(op).map_or(all, |kept| self.or_all(kept)),
        }
    }

    fn magnitude(self) -> i128 {
        self.low.abs().max(self.high.abs())
    }

    /// For integers of any `width` in bits, so that a test can try every case of a small one.
    pub fn binary(self, op: BinaryOp, width: u32, rhs: Interval) -> Interval {
        use BinaryOp::*;
        let all = Interval::of_width(width);
        let is_count = rhs.is_within(Interval::new(0, width - 1));
        let are_natural = self.low >= 0 && rhs.low >= 0;
        let corners = |of: fn(i128, i128) -> i128| {
            let ends = [self.low, self.high].into_iter();
            let values = ends.flat_map(|lhs| [of(lhs, rhs.low), of(lhs, rhs.high)]);
            values.map(|it| Interval::new(it, it)).reduce(Interval::union).unwrap_or(all)
        };
        let exact = match op {
            Add => self.plus(rhs),
            Sub => corners(|a, b| a - b),
            Mul => corners(|a, b| a * b),
            Div if rhs.low > 0 => corners(|a, b| a / b),
            DivU if are_natural && rhs.low > 0 => corners(|a, b| a / b),
            Rem => {
                let most = (rhs.magnitude() - 1).max(0);
                Interval::new(self.low.clamp(-most, 0), self.high.clamp(0, most))
            }
            RemU if rhs.low >= 0 => Interval::new(0, (rhs.high - 1).max(0)),
            And | MinU if are_natural => Interval::new(0, self.high.min(rhs.high)),
            And | MinU if self.low >= 0 => Interval::new(0, self.high),
            And | MinU if rhs.low >= 0 => Interval::new(0, rhs.high),
            Or | Xor if are_natural => {
                let bits = i128::BITS - self.high.max(rhs.high).leading_zeros();
                Interval::new(0, (1_i128 << bits) - 1)
            }
            Shl if is_count => corners(|a, b| a << b),
            Shr if is_count => corners(|a, b| a >> b),
            ShrU if is_count && self.low >= 0 => corners(|a, b| a >> b),
            ShrU if is_count => Interval::new(0, (2 * all.high + 1) >> rhs.low),
            Min => corners(i128::min),
            Max => corners(i128::max),
            _ => all,
        };
        exact.or_all(all)
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    /// An interval near some edge, and a value in it.
    fn sample(random: &mut fastrand::Rng, class: Class) -> (Interval, u64) {
        let mut points = [(); 3].map(|()| {
            let edge =
                [0, 0, 0, 31, 255, i32::MAX.into(), i32::MIN.into(), i64::MAX][random.usize(..8)];
            class.normalize(edge.wrapping_add(random.i64(-4..=4)) as u64) as i64
        });
        points.sort();
        (Interval::new(points[0], points[2]), points[random.usize(..3)] as u64)
    }

    /// `lhs op rhs` at four bits, by way of the operation's meaning at 32.
    fn eval_small(op: BinaryOp, lhs: i128, rhs: i128) -> Option<i128> {
        use BinaryOp::*;
        let (lhs, rhs) = match op {
            Shl | Shr => (lhs, rhs & 3),
            ShrU => (lhs & 15, rhs & 3),
            DivU | RemU => (lhs & 15, rhs & 15),
            _ => (lhs, rhs),
        };
        let bits = op.eval(Class::I32, lhs as u64, rhs as u64)?;
        Some(i128::from(bits) << 124 >> 124)
    }

    #[test]
    fn at_four_bits_every_result_of_every_two_intervals_lies_in_its_interval() {
        let all = || (-8..8).flat_map(|low| (low..8).map(move |high| Interval::new(low, high)));
        for &op in BinaryOp::VARIANTS {
            for (left, right) in all().flat_map(|left| all().map(move |right| (left, right))) {
                let claimed = left.binary(op, 4, right);
                for lhs in left.low..=left.high {
                    let results =
                        (right.low..=right.high).filter_map(|rhs| eval_small(op, lhs, rhs));
                    for result in results {
                        let is_inside = (claimed.low..=claimed.high).contains(&result);
                        assert!(is_inside, "{left:?} {op} {right:?} gives {result}");
                    }
                }
            }
        }
    }

    #[test]
    fn every_result_lies_in_its_interval() {
        let mut random = fastrand::Rng::with_seed(5);
        let point = |bits: u64| Interval::new(bits as i64, bits as i64);
        for class in [Class::I32, Class::I64].repeat(5000) {
            let [(left, lhs), (right, rhs)] = [(); 2].map(|()| sample(&mut random, class));
            for &op in BinaryOp::VARIANTS {
                let claimed = left.binary(op, class.bits(), right);
                let is_right =
                    op.eval(class, lhs, rhs).is_none_or(|it| point(it).is_within(claimed));
                assert!(is_right, "{left:?} {op}.{class} {right:?}");
            }
            for op in UnaryOp::VARIANTS.iter().filter(|op| op.input() == class) {
                let is_right = point(op.eval(lhs)).is_within(left.unary(*op));
                assert!(is_right || op.output().is_float(), "{op} {left:?}");
            }
        }
    }
}
