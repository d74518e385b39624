use strum::{Display, FromRepr, VariantArray};

use super::{Class, as_f32, from_f32};

/// An operation on two values of one class. A `U` suffix reads integers as unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, FromRepr, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    DivU,
    Rem,
    RemU,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    ShrU,
    Min,
    MinU,
    Max,
    MaxU,
}

macro_rules! eval_integer {
    ($op:expr, $lhs:expr, $rhs:expr, $signed:ty, $unsigned:ty) => {{
        let (a, b) = ($lhs as $signed, $rhs as $signed);
        let (ua, ub) = (a as $unsigned, b as $unsigned);
        let result = match $op {
            BinaryOp::Add => a.wrapping_add(b),
            BinaryOp::Sub => a.wrapping_sub(b),
            BinaryOp::Mul => a.wrapping_mul(b),
            BinaryOp::Div | BinaryOp::Rem if b == 0 => return None,
            BinaryOp::Div => a.wrapping_div(b),
            BinaryOp::Rem => a.wrapping_rem(b),
            BinaryOp::DivU => ua.checked_div(ub)? as $signed,
            BinaryOp::RemU => ua.checked_rem(ub)? as $signed,
            BinaryOp::And => a & b,
            BinaryOp::Or => a | b,
            BinaryOp::Xor => a ^ b,
            BinaryOp::Shl => a.wrapping_shl(b as u32),
            BinaryOp::Shr => a.wrapping_shr(b as u32),
            BinaryOp::ShrU => ua.wrapping_shr(b as u32) as $signed,
            BinaryOp::Min => a.min(b),
            BinaryOp::Max => a.max(b),
            BinaryOp::MinU => ua.min(ub) as $signed,
            BinaryOp::MaxU => ua.max(ub) as $signed,
        };
        result as u64
    }};
}

macro_rules! eval_float {
    ($op:expr, $lhs:expr, $rhs:expr, $float:ty) => {{
        let (a, b): ($float, $float) = ($lhs, $rhs);
        match $op {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Mul => a * b,
            BinaryOp::Div => a / b,
            // Neither depends on the order of its operands: NaN wins, and -0.0 is below 0.0.
            BinaryOp::Min | BinaryOp::Max if a.is_nan() || b.is_nan() => <$float>::NAN,
            BinaryOp::Min if a == b => <$float>::from_bits(a.to_bits() | b.to_bits()),
            BinaryOp::Max if a == b => <$float>::from_bits(a.to_bits() & b.to_bits()),
            BinaryOp::Min => a.min(b),
            BinaryOp::Max => a.max(b),
            _ => return None,
        }
    }};
}

impl BinaryOp {
    /// The result, or `None` for a division by zero or a class that this does not apply to.
    #[inline(always)]
    pub fn eval(self, class: Class, lhs: u64, rhs: u64) -> Option<u64> {
        Some(match class {
            Class::I32 => eval_integer!(self, lhs, rhs, i32, u32),
            Class::I64 | Class::Ptr => eval_integer!(self, lhs, rhs, i64, u64),
            Class::F32 => from_f32(eval_float!(self, as_f32(lhs), as_f32(rhs), f32)),
            Class::F64 => {
                eval_float!(self, f64::from_bits(lhs), f64::from_bits(rhs), f64).to_bits()
            }
        })
    }

    /// Whether bytecode may use this operation on `class`.
    pub const fn applies_to(self, class: Class) -> bool {
        use BinaryOp::*;
        match class {
            Class::I32 | Class::I64 => true,
            Class::F32 | Class::F64 => matches!(self, Add | Sub | Mul | Div | Min | Max),
            Class::Ptr => false,
        }
    }

    /// Whether a zero on the right traps.
    pub const fn traps_on_zero(self, class: Class) -> bool {
        use BinaryOp::*;
        class.is_integer() && matches!(self, Div | DivU | Rem | RemU)
    }

    /// Whether the operands may change places.
    pub const fn is_commutative(self) -> bool {
        use BinaryOp::*;
        matches!(self, Add | Mul | And | Or | Xor | Min | MinU | Max | MaxU)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smallest_integer_divides_by_minus_one() {
        let (min, minus_one) = (i32::MIN as u64, u64::MAX);
        assert_eq!(BinaryOp::Div.eval(Class::I32, min, minus_one), Some(min));
        assert_eq!(BinaryOp::Rem.eval(Class::I32, min, minus_one), Some(0));
        assert_eq!(BinaryOp::Rem.eval(Class::I32, 9, 0), None);
    }

    #[test]
    fn unsigned_results_are_sign_extended() {
        let result = BinaryOp::DivU.eval(Class::I32, u64::MAX, 1);
        assert_eq!(result, Some(u64::MAX));
    }
}
