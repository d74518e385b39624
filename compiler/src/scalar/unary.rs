use strum::{Display, FromRepr, VariantArray};

use super::{Class, as_f32, from_f32};

macro_rules! unary_ops {
    ($($name:ident: $from:ident -> $to:ident = |$x:ident| $result:expr;)*) => {
        /// An operation on one value, conversions included. Floats convert to integers by
        /// truncating and saturating, and NaN gives 0.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, FromRepr, VariantArray)]
        #[strum(serialize_all = "snake_case")]
        #[repr(u8)]
        pub enum UnaryOp {
            $(#[doc = concat!("`", stringify!($result), "`")] $name),*
        }

        impl UnaryOp {
            /// The class of the operand.
            pub const fn input(self) -> Class {
                match self { $(UnaryOp::$name => Class::$from),* }
            }

            /// The class of the result.
            pub const fn output(self) -> Class {
                match self { $(UnaryOp::$name => Class::$to),* }
            }

            /// The result.
            #[inline(always)]
            pub fn eval(self, bits: u64) -> u64 {
                match self {
                    $(UnaryOp::$name => {
                        let $x = unary_ops!(@read $from bits);
                        unary_ops!(@write $to $result)
                    })*
                }
            }
        }
    };
    (@read I32 $bits:ident) => { $bits as i32 };
    (@read I64 $bits:ident) => { $bits as i64 };
    (@read F32 $bits:ident) => { as_f32($bits) };
    (@read F64 $bits:ident) => { f64::from_bits($bits) };
    (@write I32 $value:expr) => { i64::from($value) as u64 };
    (@write I64 $value:expr) => { $value as u64 };
    (@write F32 $value:expr) => { from_f32($value) };
    (@write F64 $value:expr) => { f64::to_bits($value) };
}

unary_ops! {
    NegI32:     I32 -> I32 = |x| x.wrapping_neg();
    NegI64:     I64 -> I64 = |x| x.wrapping_neg();
    NegF32:     F32 -> F32 = |x| -x;
    NegF64:     F64 -> F64 = |x| -x;
    AbsI32:     I32 -> I32 = |x| x.wrapping_abs();
    AbsI64:     I64 -> I64 = |x| x.wrapping_abs();
    AbsF32:     F32 -> F32 = |x| x.abs();
    AbsF64:     F64 -> F64 = |x| x.abs();
    SqrtF32:    F32 -> F32 = |x| x.sqrt();
    SqrtF64:    F64 -> F64 = |x| x.sqrt();
    WrapI8:     I32 -> I32 = |x| x as i8;
    WrapU8:     I32 -> I32 = |x| x as u8;
    WrapI16:    I32 -> I32 = |x| x as i16;
    WrapU16:    I32 -> I32 = |x| x as u16;
    Truncate:   I64 -> I32 = |x| x as i32;
    SignExtend: I32 -> I64 = |x| i64::from(x);
    ZeroExtend: I32 -> I64 = |x| x as u32;
    I64ToF32:   I64 -> F32 = |x| x as f32;
    I64ToF64:   I64 -> F64 = |x| x as f64;
    U64ToF32:   I64 -> F32 = |x| x as u64 as f32;
    U64ToF64:   I64 -> F64 = |x| x as u64 as f64;
    F32ToF64:   F32 -> F64 = |x| f64::from(x);
    F64ToF32:   F64 -> F32 = |x| x as f32;
    F64ToI32:   F64 -> I32 = |x| x as i32;
    F64ToI64:   F64 -> I64 = |x| x as i64;
    F64ToU64:   F64 -> I64 = |x| x as u64;
}

impl UnaryOp {
    /// Negation of a number of `class`.
    pub const fn negate(class: Class) -> UnaryOp {
        match class {
            Class::I32 => UnaryOp::NegI32,
            Class::I64 | Class::Ptr => UnaryOp::NegI64,
            Class::F32 => UnaryOp::NegF32,
            Class::F64 => UnaryOp::NegF64,
        }
    }

    /// The absolute value of a number of `class`.
    pub const fn absolute(class: Class) -> UnaryOp {
        match class {
            Class::I32 => UnaryOp::AbsI32,
            Class::I64 | Class::Ptr => UnaryOp::AbsI64,
            Class::F32 => UnaryOp::AbsF32,
            Class::F64 => UnaryOp::AbsF64,
        }
    }
}
