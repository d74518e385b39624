//! Vectors, in AVX2. One of four-byte lanes beside one of eight-byte lanes fills half a register.

use dsvm_compiler::bytecode::MemKind;
use dsvm_compiler::scalar::{BinaryOp, Class, Cond, UnaryOp};

use super::Lowering;
use crate::ir::{self, Address, VECTOR_BYTES, Value};
use crate::x64::encode::{self, Opcode, vector};
use crate::x64::inst::{Inst, Reg, Source};

/// The immediate with which a permutation of quadwords brings the upper half down.
const UPPER_HALF: u8 = 0b11_10_11_10;

#[derive(Clone, Copy)]
pub struct Shape {
    lanes: u32,
    /// The bytes of one lane.
    pub width: u32,
}

impl Shape {
    /// Where there are many lanes, only the low bytes of each integer matter.
    fn new(lanes: u32, class: Class) -> Shape {
        Shape { lanes, width: (class.bits() / 8).min(VECTOR_BYTES / lanes) }
    }

    /// The shape in which a scalar float is compared and chosen.
    pub fn lowest_lane(class: Class) -> Shape {
        Shape::new(128 / class.bits(), class)
    }

    fn is_long(self) -> bool {
        self.lanes * self.width == VECTOR_BYTES
    }

    fn sign_bit(self) -> u64 {
        1 << (8 * self.width - 1)
    }
}

impl Lowering<'_> {
    /// Lowers `value`, which is a vector or stores one.
    pub fn vector(&mut self, value: Value, lanes: u8) {
        let inst = &self.function[value];
        if let ir::Inst::Store(kind, at, stored) = *inst {
            return self.store_vector(Shape::new(lanes.into(), kind.class()), kind, at, stored);
        }
        let shape = Shape::new(lanes.into(), self.function.class(value));
        let result = match *inst {
            ir::Inst::Splat(class, scalar) => self.splat(shape, class, scalar),
            ir::Inst::LaneNumbers(_) => {
                let numbers = self.lane_literal(shape, |lane| lane.into());
                self.packed(encode::LOAD_VECTOR, shape, None, numbers)
            }
            ir::Inst::Load(kind, at) => self.load_vector(shape, kind, at),
            ir::Inst::Binary(op, class, lhs, rhs) => self.vector_binary(shape, op, class, lhs, rhs),
            ir::Inst::Unary(op, operand) => self.vector_unary(shape, op, operand),
            ir::Inst::Widen(operand) => self.vector_unary(shape, UnaryOp::ZeroExtend, operand),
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
                let [then, otherwise] = values.map(|value| self.vector_reg(shape, value));
                self.blend(shape, mask, if holds { [then, otherwise] } else { [otherwise, then] })
            }
            _ => unreachable!("only what AVX2 has is vectorised"),
        };
        self.name(value, result);
    }

    fn packed(&mut self, opcode: Opcode, shape: Shape, lhs: Option<Reg>, rhs: Source) -> Reg {
        self.vex(opcode.vex().long(shape.is_long()), Class::F64, lhs, rhs, None)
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
        self.literal_bytes((0..VECTOR_BYTES / shape.width).flat_map(lane).collect())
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

    fn load_vector(&mut self, shape: Shape, kind: MemKind, at: Address) -> Reg {
        let opcode = match kind {
            _ if kind.size() == shape.width => encode::LOAD_VECTOR,
            MemKind::I8 => vector::FROM_I8,
            MemKind::U8 => vector::FROM_U8,
            MemKind::I16 => vector::FROM_I16,
            _ => vector::FROM_U16,
        };
        let from = Source::Mem(self.mem(at));
        self.packed(opcode, shape, None, from)
    }

    fn store_vector(&mut self, shape: Shape, kind: MemKind, at: Address, stored: Value) {
        let mut src = self.vector_reg(shape, stored);
        if kind.size() < shape.width {
            let half = Shape { lanes: 4, ..shape };
            src = self.packed_with(vector::AND, shape, src, (1 << (8 * kind.size())) - 1);
            let upper = if shape.is_long() { self.upper_half(src) } else { src };
            src = self.packed_registers(vector::PACK_TO_U16, half, src, upper);
            if kind.size() == 1 {
                src = self.packed_registers(vector::PACK_TO_U8, half, src, src);
            }
        }
        let opcode = match shape.lanes * kind.size() {
            bytes @ (4 | 8) => encode::STORE_FLOAT.scalar(bytes == 8).vex(),
            bytes => encode::STORE_VECTOR.vex().long(bytes == VECTOR_BYTES),
        };
        let to = self.mem(at);
        self.push(Inst::Store { opcode, to, src });
    }

    fn upper_half(&mut self, of: Reg) -> Reg {
        self.vex(
            vector::PERMUTE_QUADS.long(true),
            Class::F64,
            None,
            Source::Reg(of),
            Some(UPPER_HALF),
        )
    }

    fn vector_binary(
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
            let rhs = self.vector_reg(shape, rhs);
            return self.float_extremes(shape, op == BinaryOp::Max, lhs, rhs);
        }
        let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::Shr | BinaryOp::ShrU);
        let count_mask = u64::from(class.bits() - 1);
        let rhs = match self.function.bits(rhs) {
            Some(count) if is_shift => self.lane_literal(shape, |_| count & count_mask),
            None if is_shift => {
                let counts = self.vector_reg(shape, rhs);
                Source::Reg(self.packed_with(vector::AND, shape, counts, count_mask))
            }
            _ => self.vector_source(shape, rhs),
        };
        self.packed(binary_opcode(op, class, shape.width), shape, Some(lhs), rhs)
    }

    /// The instruction gives its second operand for a NaN or for two zeros, so it is asked both ways.
    fn float_extremes(&mut self, shape: Shape, is_max: bool, lhs: Reg, rhs: Reg) -> Reg {
        const UNORDERED: u8 = 3;
        let opcode = if is_max { encode::FMAX } else { encode::FMIN }.packed(shape.width == 8);
        let [first, second] =
            [(lhs, rhs), (rhs, lhs)].map(|(a, b)| self.packed_registers(opcode, shape, a, b));
        if !is_max {
            return self.packed_registers(vector::OR, shape, first, second);
        }
        let both = self.packed_registers(vector::AND, shape, first, second);
        let is_nan = self.compare_floats(shape, UNORDERED, lhs, Source::Reg(rhs));
        self.packed_registers(vector::OR, shape, both, is_nan)
    }

    fn vector_unary(&mut self, shape: Shape, op: UnaryOp, operand: Value) -> Reg {
        use UnaryOp::*;
        let input = Shape::new(shape.lanes, op.input());
        let operand = self.vector_reg(input, operand);
        let opcode = match op {
            WrapI8 | WrapU8 | WrapI16 | WrapU16 if shape.width < 4 => return operand,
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
            Truncate => return self.low_halves(operand),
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
            AbsI32 => vector::ABS,
            SignExtend => vector::SIGN_EXTEND,
            ZeroExtend => vector::ZERO_EXTEND,
            _ => unreachable!("only what AVX2 has is vectorised"),
        };
        self.packed(opcode, shape, None, Source::Reg(operand))
    }

    /// The low four bytes of each of four eight-byte lanes.
    fn low_halves(&mut self, of: Reg) -> Reg {
        let all = Shape::new(8, Class::I32);
        let even = self.lane_literal(all, |lane| (2 * lane % 8).into());
        let even = self.packed(encode::LOAD_VECTOR, all, None, even);
        self.packed_registers(vector::PERMUTE, all, even, of)
    }

    pub fn compare_floats(&mut self, shape: Shape, predicate: u8, lhs: Reg, rhs: Source) -> Reg {
        let opcode = encode::FLOAT_MASK.packed(shape.width == 8).vex().long(shape.is_long());
        self.vex(opcode, Class::F64, Some(lhs), rhs, Some(predicate))
    }

    /// Lanes of `shape` that are all ones where `test` has the outcome that is given with them.
    fn mask(&mut self, shape: Shape, test: ir::Test) -> (Reg, bool) {
        let compared = Shape::new(shape.lanes, test.class);
        let (mask, outcome) = match test.cond {
            cond if test.class.is_float() => {
                let (lhs, rhs) =
                    (self.vector_reg(compared, test.lhs), self.vector_source(compared, test.rhs));
                (self.compare_floats(compared, predicate(cond), lhs, rhs), true)
            }
            Cond::Eq | Cond::Gt | Cond::GtU => (self.integer_mask(compared, test), true),
            Cond::Lt | Cond::LtU => (self.integer_mask(compared, test.swap()), true),
            Cond::Ne | Cond::Le | Cond::LeU => (self.integer_mask(compared, test.negate()), false),
            Cond::Ge | Cond::GeU => (self.integer_mask(compared, test.swap().negate()), false),
        };
        let resized = match (compared.width, shape.width) {
            (4, 8) => self.packed(vector::SIGN_EXTEND, shape, None, Source::Reg(mask)),
            (8, 4) => self.low_halves(mask),
            _ => mask,
        };
        (resized, outcome)
    }

    /// For `==` and `>`, which are all that AVX2 has, and those signed.
    fn integer_mask(&mut self, shape: Shape, test: ir::Test) -> Reg {
        let [lhs, rhs] = [test.lhs, test.rhs].map(|value| {
            let reg = self.vector_reg(shape, value);
            if test.cond.has_suffix() {
                self.packed_with(vector::XOR, shape, reg, shape.sign_bit())
            } else {
                reg
            }
        });
        let opcode = if test.cond == Cond::Eq { vector::EQUAL } else { vector::GREATER };
        self.packed_registers(opcode.of(shape.width), shape, lhs, rhs)
    }

    pub fn blend(&mut self, shape: Shape, mask: Reg, [then, otherwise]: [Reg; 2]) -> Reg {
        let dst = self.temporary(Class::F64);
        self.push(Inst::Blend { is_long: shape.is_long(), dst, mask, then, otherwise });
        dst
    }

    /// Folds the vector in half until one lane is left.
    pub fn reduce(&mut self, op: BinaryOp, class: Class, of: Value, value: Value) -> Inst {
        let shape = Shape::new(self.function.lanes[&of].into(), class);
        let (half, opcode) = (Shape::lowest_lane(class), binary_opcode(op, class, shape.width));
        let mut src = self.reg(of);
        if shape.is_long() {
            let upper = self.upper_half(src);
            src = self.packed_registers(opcode, half, src, upper);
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

fn binary_opcode(op: BinaryOp, class: Class, width: u32) -> Opcode {
    match op {
        _ if class.is_float() => super::arithmetic::float_opcode(op).packed(width == 8),
        BinaryOp::Add => vector::ADD.of(width),
        BinaryOp::Sub => vector::SUB.of(width),
        BinaryOp::Mul => vector::MUL.of(width),
        BinaryOp::And => vector::AND,
        BinaryOp::Or => vector::OR,
        BinaryOp::Xor => vector::XOR,
        BinaryOp::Shl => vector::SHIFT_LEFT.of(width),
        BinaryOp::ShrU => vector::SHIFT_RIGHT_UNSIGNED.of(width),
        BinaryOp::Shr => vector::SHIFT_RIGHT_SIGNED,
        BinaryOp::Min => vector::MIN,
        BinaryOp::MinU => vector::MIN_UNSIGNED,
        BinaryOp::Max => vector::MAX,
        BinaryOp::MaxU => vector::MAX_UNSIGNED,
        BinaryOp::Div | BinaryOp::DivU | BinaryOp::Rem | BinaryOp::RemU => {
            unreachable!("only what AVX2 has is vectorised")
        }
    }
}

/// The immediate with which AVX compares floats by `cond`.
pub fn predicate(cond: Cond) -> u8 {
    match cond {
        Cond::Eq => 0x00,
        Cond::Lt => 0x01,
        Cond::Le => 0x02,
        Cond::Ne => 0x04,
        Cond::GeU => 0x05,
        Cond::GtU => 0x06,
        Cond::LtU => 0x09,
        Cond::LeU => 0x0a,
        Cond::Ge => 0x0d,
        Cond::Gt => 0x0e,
    }
}
