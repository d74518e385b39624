//! Stores of constants, and short copies.

use dsvm_compiler::bytecode::MemKind;

use super::Emitter;
use crate::x64::encode::{self, Target};
use crate::x64::inst::Mem;
use crate::x64::lower::{load_opcode, store_opcode};
use crate::x64::registers::{FLOAT_SCRATCH, SCRATCH};

impl Emitter<'_> {
    pub fn store_imm(&mut self, size: u32, to: Target, imm: i32) {
        let opcode = match size {
            1 => encode::STORE_IMM_8,
            2 => encode::STORE_IMM_16,
            _ => encode::STORE_IMM.wide(size == 8),
        };
        self.encode(opcode, 0, to, &imm.to_le_bytes()[..size.min(4) as usize]);
    }

    /// Copies or clears `size` bytes, in the largest pieces that fit.
    pub fn fill(&mut self, to: Mem, from: Option<Mem>, size: u32) {
        if from.is_none() && size >= 16 {
            self.op(encode::XORPS, FLOAT_SCRATCH, Target::Register(FLOAT_SCRATCH));
        }
        let mut done = 0;
        while done < size {
            let piece = 1 << (size - done).min(16).ilog2();
            let at =
                |mem: Mem| self.mem(Mem { offset: mem.offset.wrapping_add_unsigned(done), ..mem });
            let (to, from) = (at(to), from.map(at));
            let kind = [MemKind::U8, MemKind::U16, MemKind::I32, MemKind::I64]
                .into_iter()
                .find(|it| it.size() == piece);
            match (kind, from) {
                (Some(_), None) => self.store_imm(piece, to, 0),
                (Some(kind), Some(from)) => {
                    self.op(load_opcode(kind), SCRATCH, from);
                    self.op(store_opcode(kind), SCRATCH, to);
                }
                (None, _) => {
                    if let Some(from) = from {
                        self.op(encode::LOAD_VECTOR, FLOAT_SCRATCH, from);
                    }
                    self.op(encode::STORE_VECTOR, FLOAT_SCRATCH, to);
                }
            }
            done += piece;
        }
    }
}
