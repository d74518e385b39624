//! Loads and stores of vectors.

use dsvm_compiler::bytecode::MemKind;
use dsvm_compiler::scalar::Class;

use super::{Lowering, Shape};
use crate::ir::{Address, Value};
use crate::x64::encode::{self, vector};
use crate::x64::inst::{Inst, Mem, Reg, Source};

impl Lowering<'_> {
    pub(super) fn load_vector(&mut self, shape: Shape, kind: MemKind, at: Address) -> Reg {
        let opcode = match kind {
            _ if kind.size() == shape.width => encode::LOAD_VECTOR,
            MemKind::I8 => vector::FROM_I8.of(shape.width),
            MemKind::U8 => vector::FROM_U8.of(shape.width),
            MemKind::I16 => vector::FROM_I16,
            _ => vector::FROM_U16,
        };
        let from = Source::Mem(self.mem(at));
        self.packed(opcode, shape, None, from)
    }

    /// Plain loads, as the gathering instructions are slow on many processors.
    pub(super) fn gather(&mut self, shape: Shape, kind: MemKind, at: Address, stride: u32) -> Reg {
        if shape.is_longest() {
            const LOWER_HALVES: u8 = 0b01_00_01_00;
            let later = Address { offset: at.offset + (shape.lanes / 2 * stride) as i32, ..at };
            let [lower, upper] = [at, later].map(|at| self.gather(shape.half(), kind, at, stride));
            let opcode = vector::SHUFFLE_QUARTERS.sized(shape.size());
            return self.vex(
                opcode,
                Class::F64,
                Some(lower),
                Source::Reg(upper),
                Some(LOWER_HALVES),
            );
        }
        let (first, words) = (self.mem(at), shape.width / 4);
        let mut lanes = (0..shape.lanes)
            .map(|lane| Mem { offset: first.offset + (lane * stride) as i32, ..first });
        let broadcast = vector::BROADCAST.of(kind.size());
        let mut all =
            self.packed(broadcast, shape, None, Source::Mem(lanes.next().unwrap_or(first)));
        for (lane, from) in (1..).zip(lanes) {
            let (one, place) = (
                self.packed(broadcast, shape, None, Source::Mem(from)),
                ((1 << words) - 1) << (lane * words),
            );
            all = self.vex(
                vector::BLEND_FIXED.sized(shape.size()),
                Class::F64,
                Some(all),
                Source::Reg(one),
                Some(place),
            );
        }
        // A narrow value has been repeated up to the top of its lane.
        let extend = match kind {
            MemKind::I8 | MemKind::I16 => vector::SHIFT_RIGHT_SIGNED,
            MemKind::U8 | MemKind::U16 => vector::SHIFT_RIGHT_UNSIGNED.of(4),
            _ => return all,
        };
        self.packed_with(extend, shape, all, (32 - 8 * kind.size()).into())
    }

    pub(super) fn store_vector(&mut self, shape: Shape, kind: MemKind, at: Address, stored: Value) {
        let mut src = self.vector_reg(shape, stored);
        let is_narrowing = kind.size() < shape.width;
        if is_narrowing && !shape.is_longest() {
            let half = Shape { lanes: 16 / shape.width, ..shape };
            src = self.packed_with(vector::AND, shape, src, (1 << (8 * kind.size())) - 1);
            let upper = if shape.size() > 16 { self.upper_half(shape, src) } else { src };
            let pack = if shape.width == 2 { vector::PACK_TO_U8 } else { vector::PACK_TO_U16 };
            src = self.packed_registers(pack, half, src, upper);
            if 4 * kind.size() == shape.width {
                src = self.packed_registers(vector::PACK_TO_U8, half, src, src);
            }
        }
        let opcode = match shape.lanes * kind.size() {
            _ if is_narrowing && shape.is_longest() => {
                vector::truncating_store(shape.width, kind.size()).sized(shape.size())
            }
            bytes @ (4 | 8) => encode::STORE_FLOAT.scalar(bytes == 8).vex(),
            bytes => encode::STORE_VECTOR.vex().sized(bytes),
        };
        let to = self.mem(at);
        self.push(Inst::Store { opcode, to, src });
    }
}
