//! Arithmetic and conversions on vectors.

use dsvm_compiler::scalar::{BinaryOp, Class, Cond, UnaryOp};

use super::{Lowering, Shape};
use crate::ir::{Terms, Value};
use crate::x64::encode::{self, Opcode, vector};
use crate::x64::inst::{Inst, Reg, Source};
use crate::x64::lower::arithmetic::float_opcode;

impl Lowering<'_> {
    pub(super) fn vector_binary(
        &mut self,
        shape: Shape,
        op: BinaryOp,
        class: Class,
        lhs: Value,
        rhs: Value,
    ) -> Reg {
        let (lhs, rhs) = self.best_order(op, lhs, rhs);
        let lhs = self.vector_reg(shape, lhs);
        if class.is_float() && matches!(op, BinaryOp::Min | BinaryOp::Max) {
            let is_ordinary = |bits| Cond::Lt.eval(class, bits, 0) || Cond::Gt.eval(class, bits, 0);
            let is_one_way = self.function.bits(rhs).is_some_and(is_ordinary);
            let rhs = self.vector_reg(shape, rhs);
            return self.float_extremes(shape, op == BinaryOp::Max, [lhs, rhs], is_one_way);
        }
        let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::Shr | BinaryOp::ShrU);
        let count_mask = u64::from(class.bits() - 1);
        let rhs = match self.function.bits(rhs) {
            Some(count) if is_shift && shape.width == 2 => {
                return self.shift_shorts(shape, op, lhs, count);
            }
            Some(count) if is_shift => self.lane_literal(shape, |_| count & count_mask),
            None if is_shift => {
                let counts = self.vector_reg(shape, rhs);
                Source::Reg(self.packed_with(vector::AND, shape, counts, count_mask))
            }
            _ => self.vector_source(shape, rhs),
        };
        self.packed(binary_opcode(op, class, shape.width), shape, Some(lhs), rhs)
    }

    fn shift_shorts(&mut self, shape: Shape, op: BinaryOp, operand: Reg, count: u64) -> Reg {
        let opcode = match op {
            BinaryOp::Shl => vector::SHIFT_SHORTS_LEFT,
            BinaryOp::Shr => vector::SHIFT_SHORTS_RIGHT_SIGNED,
            _ => vector::SHIFT_SHORTS_RIGHT_UNSIGNED,
        };
        let count = self.literal(count);
        self.packed(opcode, shape, Some(operand), count)
    }

    pub(super) fn partial_sums(&mut self, terms: Terms, [lhs, rhs]: [Value; 2]) -> Reg {
        let (opcode, width) = match terms {
            Terms::Distances => (vector::SUM_DISTANCES, 1),
            Terms::Products => (vector::SUM_PRODUCTS, 2),
        };
        let shape = Shape { lanes: self.code.vector_bytes / width, width };
        let (lhs, rhs) = (self.vector_reg(shape, lhs), self.vector_source(shape, rhs));
        self.packed(opcode, shape, Some(lhs), rhs)
    }

    /// Brings one lane of floats to the bottom of a register.
    pub fn lane(&mut self, class: Class, of: Value, lane: u8) -> Reg {
        let (mut reg, mut shape) =
            (self.reg(of), self.shape(self.function.lanes[&of].into(), class));
        let mut word = u32::from(lane) * shape.width / 4;
        while shape.size() > 16 {
            if 8 * word >= shape.size() {
                (reg, word) = (self.upper_half(shape, reg), word - shape.size() / 8);
            }
            shape = shape.half();
        }
        match word {
            0 => reg,
            word => self.vex(
                vector::SHUFFLE,
                Class::F64,
                None,
                Source::Reg(reg),
                Some(0b11_10_01_00 >> (2 * word)),
            ),
        }
    }

    /// The instruction gives its second operand for a NaN or for two zeros, so it is asked both ways.
    /// One way is enough if `rhs` is neither.
    fn float_extremes(
        &mut self,
        shape: Shape,
        is_max: bool,
        [lhs, rhs]: [Reg; 2],
        is_one_way: bool,
    ) -> Reg {
        const UNORDERED: u8 = 3;
        let opcode = if is_max { encode::FMAX } else { encode::FMIN }.packed(shape.width == 8);
        if is_one_way {
            return self.packed_registers(opcode, shape, rhs, lhs);
        }
        let [first, second] =
            [(lhs, rhs), (rhs, lhs)].map(|(a, b)| self.packed_registers(opcode, shape, a, b));
        if !is_max {
            return self.packed_registers(vector::OR, shape, first, second);
        }
        let both = self.packed_registers(vector::AND, shape, first, second);
        let is_nan = self.compare_floats(shape, UNORDERED, lhs, Source::Reg(rhs));
        self.packed_registers(vector::OR, shape, both, is_nan)
    }

    pub(super) fn vector_unary(&mut self, shape: Shape, op: UnaryOp, operand: Value) -> Reg {
        use UnaryOp::*;
        let input = self.shape(shape.lanes, op.input());
        let operand = self.vector_reg(input, operand);
        let opcode = match op {
            WrapI8 if shape.width == 2 => {
                let raised = self.shift_shorts(shape, BinaryOp::Shl, operand, 8);
                return self.shift_shorts(shape, BinaryOp::Shr, raised, 8);
            }
            WrapU8 => return self.packed_with(vector::AND, shape, operand, 0xff),
            WrapU16 => return self.packed_with(vector::AND, shape, operand, 0xffff),
            WrapI8 | WrapI16 => {
                let count = if op == WrapI8 { 24 } else { 16 };
                let raised = self.packed_with(vector::SHIFT_LEFT.of(4), shape, operand, count);
                return self.packed_with(vector::SHIFT_RIGHT_SIGNED, shape, raised, count);
            }
            NegI32 | NegI64 => {
                let zero = self.packed_registers(vector::XOR, shape, operand, operand);
                return self.packed_registers(vector::SUB.of(shape.width), shape, zero, operand);
            }
            NegF32 | NegF64 => {
                return self.packed_with(vector::XOR, shape, operand, shape.sign_bit());
            }
            AbsF32 | AbsF64 => {
                return self.packed_with(vector::AND, shape, operand, !shape.sign_bit());
            }
            I64ToF64 | U64ToF64 => return self.longs_to_doubles(shape, op == I64ToF64, operand),
            Truncate => return self.low_halves(input, operand),
            F64ToF32 => {
                return self.packed(
                    encode::CHANGE_PRECISION.packed(true),
                    input,
                    None,
                    Source::Reg(operand),
                );
            }
            F32ToF64 => encode::CHANGE_PRECISION.packed(false),
            SqrtF32 | SqrtF64 => encode::SQRT.packed(op == SqrtF64),
            AbsI32 => vector::ABS.of(shape.width),
            SignExtend => vector::SIGN_EXTEND,
            ZeroExtend => vector::ZERO_EXTEND,
            _ => unreachable!("only what AVX2 has is vectorised"),
        };
        self.packed(opcode, shape, None, Source::Reg(operand))
    }

    /// Each half becomes the significand of a double, exactly, and only their sum rounds.
    fn longs_to_doubles(&mut self, shape: Shape, is_signed: bool, longs: Reg) -> Reg {
        let (low_unit, sign_bias) = (2_f64.powi(52), if is_signed { 2_f64.powi(63) } else { 0.0 });
        let high_unit = 2_f64.powi(84) + sign_bias;
        let low = self.packed_with(vector::AND, shape, longs, u32::MAX.into());
        let low = self.packed_with(vector::OR, shape, low, low_unit.to_bits());
        let high = self.packed_with(vector::SHIFT_RIGHT_UNSIGNED.of(8), shape, longs, 32);
        let high = self.packed_with(vector::XOR, shape, high, high_unit.to_bits());
        let high = self.packed_with(
            encode::FSUB.packed(true),
            shape,
            high,
            (high_unit + low_unit).to_bits(),
        );
        self.packed_registers(encode::FADD.packed(true), shape, high, low)
    }

    /// The low four bytes of each eight-byte lane.
    pub(super) fn low_halves(&mut self, shape: Shape, of: Reg) -> Reg {
        if shape.is_longest() {
            let (opcode, dst) =
                (vector::truncating_store(8, 4).sized(shape.size()), self.temporary(Class::F64));
            self.push(Inst::MoveOut { opcode, dst, src: of });
            return dst;
        }
        let all = Shape { lanes: 8, width: 4 };
        let even = self.lane_literal(all, |lane| (2 * lane % 8).into());
        let even = self.packed(encode::LOAD_VECTOR, all, None, even);
        self.packed_registers(vector::PERMUTE, all, even, of)
    }

    /// Folds the vector in half until one lane is left.
    pub fn reduce(&mut self, op: BinaryOp, class: Class, of: Value, value: Value) -> Inst {
        let mut shape = self.shape(self.function.lanes[&of].into(), class);
        let (half, opcode) = (Shape::lowest_lane(class), binary_opcode(op, class, shape.width));
        let mut src = self.reg(of);
        while shape.size() > half.size() {
            let upper = self.upper_half(shape, src);
            shape = shape.half();
            src = self.packed_registers(opcode, shape, src, upper);
        }
        for order in [0b01_00_11_10, 0b10_11_00_01].into_iter().take(half.lanes.ilog2() as usize) {
            let swapped =
                self.vex(vector::SHUFFLE, Class::F64, None, Source::Reg(src), Some(order));
            src = self.packed_registers(opcode, half, src, swapped);
        }
        let opcode = encode::FROM_FLOAT_BITS.wide(class == Class::I64).vex();
        Inst::MoveOut { opcode, dst: self.output(value), src }
    }
}

pub fn binary_opcode(op: BinaryOp, class: Class, width: u32) -> Opcode {
    match op {
        _ if class.is_float() => float_opcode(op).packed(width == 8),
        BinaryOp::Add => vector::ADD.of(width),
        BinaryOp::Sub => vector::SUB.of(width),
        BinaryOp::Mul => vector::MUL.of(width),
        BinaryOp::And => vector::AND,
        BinaryOp::Or => vector::OR,
        BinaryOp::Xor => vector::XOR,
        BinaryOp::Shl => vector::SHIFT_LEFT.of(width),
        BinaryOp::ShrU => vector::SHIFT_RIGHT_UNSIGNED.of(width),
        BinaryOp::Shr => vector::SHIFT_RIGHT_SIGNED,
        BinaryOp::Min => vector::MIN.of(width),
        BinaryOp::MinU => vector::MIN_UNSIGNED.of(width),
        BinaryOp::Max => vector::MAX.of(width),
        BinaryOp::MaxU => vector::MAX_UNSIGNED.of(width),
        BinaryOp::Div | BinaryOp::DivU | BinaryOp::Rem | BinaryOp::RemU => {
            unreachable!("only what AVX2 has is vectorised")
        }
    }
}
