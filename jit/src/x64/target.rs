//! x86-64, as the optimiser sees it.

use dsvm_compiler::scalar::{BinaryOp, Class, UnaryOp};

use crate::Cpu;
use crate::ir::Inst;
use crate::target::{Target, Vectors};

/// The size of a vector register, where the vectoriser is used.
pub fn vector_bytes(cpu: Cpu) -> u32 {
    if cpu == Cpu::Avx512 { 64 } else { 32 }
}

pub fn target(cpu: Cpu) -> Target {
    let vectors = Vectors {
        bytes: vector_bytes(cpu),
        supports: has_avx2_form,
        supports_narrow: has_narrow_form,
    };
    Target { max_index_shift: 3, vectors: (cpu >= Cpu::Avx2).then_some(vectors) }
}

fn has_avx2_form(inst: &Inst) -> bool {
    use {BinaryOp::*, UnaryOp::*};
    match *inst {
        Inst::Binary(op, class, ..) => match op {
            _ if class.is_float() => true,
            Add | Sub | And | Or | Xor | Shl | ShrU => true,
            Mul | Shr | Min | MinU | Max | MaxU => class == Class::I32,
            Div | DivU | Rem | RemU => false,
        },
        Inst::Unary(op, _) => {
            !matches!(op, AbsI64 | I64ToF32 | U64ToF32 | F64ToI32 | F64ToI64 | F64ToU64)
        }
        Inst::Param(_)
        | Inst::Load(..)
        | Inst::Widen(..)
        | Inst::Convert(..)
        | Inst::Reinterpret(..) => true,
        Inst::Compare(_) | Inst::Select(..) => true,
        _ => false,
    }
}

fn has_narrow_form(inst: &Inst, bytes: u32) -> bool {
    use BinaryOp::*;
    bytes == 2 || !matches!(inst, Inst::Binary(Mul | Shl | Shr | ShrU, ..))
}
