//! What arithmetic means, written once.
//!
//! The constant folder, the interpreter and the JIT's optimiser all call the `eval` functions
//! here, and machine code is tested against them. That is why every tier gives the same bits.
//!
//! A value is 64 untagged bits, read according to its [`Class`].

mod binary;
mod condition;
mod math;
mod unary;

pub use binary::BinaryOp;
pub use condition::Cond;
pub use math::MathFn;
pub use unary::UnaryOp;

use serde::{Deserialize, Serialize};
use strum::{Display, FromRepr, VariantArray};

/// How the 64 bits of a value are read. Signedness belongs to operations, not to values.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Display, FromRepr, VariantArray, Serialize, Deserialize,
)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
pub enum Class {
    /// Any integer of up to 32 bits. Bit 31 is copied into the upper half, for `unsigned` too,
    /// so that both integer widths share their comparisons.
    I32,
    /// A 64-bit integer.
    I64,
    /// A `float` in the low half. Readers ignore the upper half.
    F32,
    /// A `double`.
    F64,
    /// An address, or zero for null.
    Ptr,
}

impl Class {
    /// Whether this is `F32` or `F64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Class::F32 | Class::F64)
    }

    /// Whether this is `I32` or `I64`.
    pub const fn is_integer(self) -> bool {
        matches!(self, Class::I32 | Class::I64)
    }

    /// How many of the 64 bits carry the value.
    pub const fn bits(self) -> u32 {
        match self {
            Class::I32 | Class::F32 => 32,
            Class::I64 | Class::F64 | Class::Ptr => 64,
        }
    }

    /// The one representation of `bits` as a value of this class.
    #[inline(always)]
    pub const fn normalize(self, bits: u64) -> u64 {
        match self {
            Class::I32 => bits as i32 as u64,
            Class::F32 => bits as u32 as u64,
            Class::I64 | Class::F64 | Class::Ptr => bits,
        }
    }

    /// `bits` written as a value of this class, for listings.
    pub fn show(self, bits: u64) -> String {
        match self {
            Class::I32 | Class::I64 | Class::Ptr => (bits as i64).to_string(),
            Class::F32 => format!("{:?}f", as_f32(bits)),
            Class::F64 => format!("{:?}", f64::from_bits(bits)),
        }
    }
}

/// Reads a value of class `F32`.
#[inline(always)]
pub const fn as_f32(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

/// Makes a value of class `F32`.
#[inline(always)]
pub const fn from_f32(value: f32) -> u64 {
    value.to_bits() as u64
}
