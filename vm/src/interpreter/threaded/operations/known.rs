//! Types that each stand for one variant of an enum, so that a handler is compiled for it alone.

use dsvm_compiler::bytecode::MemKind;
use dsvm_compiler::scalar::{BinaryOp, Class, Cond, UnaryOp};

/// A type with no size that stands for one `T`.
pub trait Known<T>: Copy + 'static {
    const VALUE: T;
}

macro_rules! known {
    ($enum:ident: $($variant:ident)*) => {
        $(#[derive(Clone, Copy)] pub struct $variant;)*
        known!(also $enum: $($variant)*);
    };
    (also $enum:ident: $($variant:ident)*) => {
        $(impl Known<$enum> for $variant {
            const VALUE: $enum = $enum::$variant;
        })*
    };
}

known!(MemKind: I8 U8 I16 U16 I32 I64 F32 F64);
known!(also Class: I32 I64 F32 F64);
known!(Cond: Eq Ne Lt Le Gt Ge LtU LeU GtU GeU);
known!(BinaryOp: Add Sub Mul Div DivU Rem RemU And Or Xor Shl Shr ShrU Min MinU Max MaxU);
known!(UnaryOp: NegI32 NegI64 NegF32 NegF64 AbsI32 AbsI64 AbsF32 AbsF64 SqrtF32 SqrtF64);
known!(UnaryOp: WrapI8 WrapU8 WrapI16 WrapU16 Truncate SignExtend ZeroExtend);
known!(UnaryOp: I64ToF32 I64ToF64 U64ToF32 U64ToF64 F32ToF64 F64ToF32 F64ToI32 F64ToI64 F64ToU64);

/// Evaluates `$body` with `$name`, a value of `$enum`, replaced by its [`Known`] type. In
/// `I64 | Ptr`, the first stands for both. The match is exhaustive, so no variant can be forgotten.
macro_rules! specialize {
    ($name:ident: $enum:ident { $($variant:ident $(| $same:ident)*),* } => $body:expr) => {
        match $name {
            $($enum::$variant $(| $enum::$same)* => {
                let $name = $crate::interpreter::threaded::operations::known::$variant;
                $body
            })*
        }
    };
}
pub(crate) use specialize;
