//! Vectors, in AVX2 or AVX-512. One of four-byte lanes beside one of eight-byte lanes fills half a register.

mod arithmetic;
mod masks;
mod memory;

use dsvm_compiler::scalar::{Class, UnaryOp};

pub use self::masks::predicate;

use super::Lowering;
use crate::ir::{self, Value};
use crate::x64::encode::{self, Opcode, vector};
use crate::x64::inst::{Reg, Source};

/// The immediate with which a permutation of quarters brings the upper half down.
const UPPER_HALF: u8 = 0b11_10_11_10;

#[derive(Clone, Copy)]
pub struct Shape {
    lanes: u32,
    /// The bytes of one lane.
    pub width: u32,
}

impl Shape {
    /// The shape in which a scalar float is compared and chosen.
    pub fn lowest_lane(class: Class) -> Shape {
        Shape { lanes: 128 / class.bits(), width: class.bits() / 8 }
    }

    /// The size of the register that holds it.
    fn size(self) -> u32 {
        self.lanes * self.width
    }

    /// Whether it takes AVX-512, which has other instructions for some things.
    fn is_longest(self) -> bool {
        self.size() == 64
    }

    fn half(self) -> Shape {
        Shape { lanes: self.lanes / 2, ..self }
    }

    fn sign_bit(self) -> u64 {
        1 << (8 * self.width - 1)
    }
}

impl Lowering<'_> {
    /// Where there are many lanes, only the low bytes of each integer matter.
    fn shape(&self, lanes: u32, class: Class) -> Shape {
        Shape { lanes, width: (class.bits() / 8).min(self.code.vector_bytes / lanes) }
    }

    /// Lowers `value`, which is a vector or stores one.
    pub fn vector(&mut self, value: Value, lanes: u8) {
        let inst = &self.function[value];
        if let ir::Inst::Store(kind, at, stored) = *inst {
            return self.store_vector(self.shape(lanes.into(), kind.class()), kind, at, stored);
        }
        let shape = self.shape(lanes.into(), self.function.class(value));
        let result = match *inst {
            ir::Inst::Splat(class, scalar) => self.splat(shape, class, scalar),
            ir::Inst::LaneNumbers(_) => {
                let numbers = self.lane_literal(shape, |lane| lane.into());
                self.packed(encode::LOAD_VECTOR, shape, None, numbers)
            }
            ir::Inst::Load(kind, at) => self.load_vector(shape, kind, at),
            ir::Inst::Gather(kind, at, stride) => self.gather(shape, kind, at, stride),
            ir::Inst::Binary(op, class, lhs, rhs) => self.vector_binary(shape, op, class, lhs, rhs),
            ir::Inst::PartialSums(terms, _, operands) => self.partial_sums(terms, operands),
            ir::Inst::Unary(op, operand) => self.vector_unary(shape, op, operand),
            ir::Inst::Widen(operand, _) => self.vector_unary(shape, UnaryOp::ZeroExtend, operand),
            ir::Inst::Reinterpret(_, operand) => self.vector_reg(shape, operand),
            ir::Inst::Convert(class, operand) => {
                let opcode = if class == Class::F64 {
                    vector::INTEGERS_TO_DOUBLES
                } else {
                    vector::INTEGERS_TO_FLOATS
                };
                let operand = self.vector_source(Shape { width: 4, ..shape }, operand);
                self.packed(opcode, shape, None, operand)
            }
            ir::Inst::Compare(test) => {
                let (mask, holds) = self.mask(shape, test);
                let ones = self.lane_literal(shape, |_| 1);
                self.packed(
                    if holds { vector::AND } else { vector::AND_NOT },
                    shape,
                    Some(mask),
                    ones,
                )
            }
            ir::Inst::Select(test, _, values) => {
                let (mask, holds) = self.mask(shape, test);
                self.choose(shape, mask, if holds { values } else { [values[1], values[0]] })
            }
            _ => unreachable!("only what AVX2 has is vectorised"),
        };
        self.name(value, result);
    }

    fn packed(&mut self, opcode: Opcode, shape: Shape, lhs: Option<Reg>, rhs: Source) -> Reg {
        self.vex(opcode.vex().sized(shape.size()), Class::F64, lhs, rhs, None)
    }

    fn packed_registers(&mut self, opcode: Opcode, shape: Shape, lhs: Reg, rhs: Reg) -> Reg {
        self.packed(opcode, shape, Some(lhs), Source::Reg(rhs))
    }

    fn packed_with(&mut self, opcode: Opcode, shape: Shape, lhs: Reg, constant: u64) -> Reg {
        let rhs = self.lane_literal(shape, |_| constant);
        self.packed(opcode, shape, Some(lhs), rhs)
    }

    fn lane_literal(&mut self, shape: Shape, of_lane: impl Fn(u32) -> u64) -> Source {
        let lane = |lane| of_lane(lane).to_le_bytes().into_iter().take(shape.width as usize);
        self.literal_bytes((0..shape.lanes).flat_map(lane).collect())
    }

    fn vector_source(&mut self, shape: Shape, value: Value) -> Source {
        match (self.function.bits(value), &self.function[value]) {
            (Some(bits), _) => self.lane_literal(shape, |_| bits),
            (_, &ir::Inst::Load(kind, at))
                if self.is_pending(value) && kind.size() == shape.width =>
            {
                Source::Mem(self.mem(at))
            }
            _ => Source::Reg(self.reg(value)),
        }
    }

    fn vector_reg(&mut self, shape: Shape, value: Value) -> Reg {
        match self.vector_source(shape, value) {
            Source::Reg(reg) => reg,
            memory => self.packed(encode::LOAD_VECTOR, shape, None, memory),
        }
    }

    fn splat(&mut self, shape: Shape, class: Class, scalar: Value) -> Reg {
        if self.function.bits(scalar).is_some() {
            return self.vector_reg(shape, scalar);
        }
        let mut lowest = self.reg(scalar);
        if !class.is_float() {
            lowest = self.vex(
                encode::TO_FLOAT_BITS.wide(true).vex(),
                Class::F64,
                None,
                Source::Reg(lowest),
                None,
            );
        }
        self.packed(vector::BROADCAST.of(shape.width), shape, None, Source::Reg(lowest))
    }

    fn upper_half(&mut self, shape: Shape, of: Reg) -> Reg {
        let (opcode, first) = match shape.is_longest() {
            true => (vector::SHUFFLE_QUARTERS, Some(of)),
            false => (vector::PERMUTE_QUADS, None),
        };
        self.vex(opcode.sized(shape.size()), Class::F64, first, Source::Reg(of), Some(UPPER_HALF))
    }
}
