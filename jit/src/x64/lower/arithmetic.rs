//! Arithmetic and conversions.

use dsvm_compiler::scalar::{BinaryOp, Cond, UnaryOp};

use super::operands::flags;
use super::{Lowering, is_wide};
use crate::ir::Value;
use crate::x64::encode::{self, Alu, Shift};
use crate::x64::inst::{Base, Compare, Flags, Inst, Mem, RegOrImm, Source, Test};

impl Lowering<'_> {
    pub fn unary(&mut self, op: UnaryOp, operand: Value, value: Value) {
        if op == UnaryOp::ZeroExtend {
            self.registers[value.index()] = Some(self.virtual_register(operand));
            return;
        }
        let (lhs, dst) = (self.reg(operand), self.output(value));
        let (src, wide) = (Source::Reg(lhs), is_wide(op.output()));
        let sign_bit = 1 << (op.output().bits() - 1);
        let plain = |opcode| Inst::Unary { opcode, dst, src };
        let merging = |opcode| Inst::Merging { opcode, dst, src };
        let inst = match op {
            UnaryOp::NegI32 | UnaryOp::NegI64 => Inst::Negate { wide, dst, lhs },
            UnaryOp::AbsI32 | UnaryOp::AbsI64 => {
                let negated = self.temporary(op.output());
                self.push(Inst::Negate { wide, dst: negated, lhs });
                let compare = Compare::Integers { wide, lhs, rhs: RegOrImm::Imm(0) };
                Inst::Select {
                    test: Test { compare, flags: Flags::LESS.not() },
                    dst,
                    lhs: negated,
                    chosen: lhs,
                }
            }
            UnaryOp::NegF32 | UnaryOp::NegF64 => {
                Inst::Binary { opcode: encode::XORPS, dst, lhs, rhs: self.literal(sign_bit) }
            }
            UnaryOp::AbsF32 | UnaryOp::AbsF64 => {
                Inst::Binary { opcode: encode::ANDPS, dst, lhs, rhs: self.literal(!sign_bit) }
            }
            UnaryOp::SqrtF32 | UnaryOp::SqrtF64 => merging(encode::SQRT.scalar(wide)),
            UnaryOp::WrapI8 => plain(encode::LOAD_I8),
            UnaryOp::WrapU8 => plain(encode::LOAD_U8),
            UnaryOp::WrapI16 => plain(encode::LOAD_I16),
            UnaryOp::WrapU16 => plain(encode::LOAD_U16),
            UnaryOp::Truncate | UnaryOp::ZeroExtend => plain(encode::LOAD),
            UnaryOp::SignExtend => plain(encode::LOAD_I32),
            UnaryOp::I64ToF32 | UnaryOp::I64ToF64 => {
                merging(encode::FROM_INTEGER.scalar(wide).wide(true))
            }
            UnaryOp::U64ToF32 | UnaryOp::U64ToF64 => {
                Inst::UnsignedToFloat { double: wide, dst, src: lhs }
            }
            UnaryOp::F32ToF64 | UnaryOp::F64ToF32 => {
                merging(encode::CHANGE_PRECISION.scalar(!wide))
            }
            UnaryOp::F64ToI32 | UnaryOp::F64ToI64 | UnaryOp::F64ToU64 => {
                Inst::DoubleToInteger { signed: op != UnaryOp::F64ToU64, wide, dst, src: lhs }
            }
        };
        self.push(inst);
    }

    /// The first operand is overwritten, so it had better be one that nothing else needs.
    fn destructible_first(&self, op: BinaryOp, lhs: Value, rhs: Value) -> (Value, Value) {
        let is_last_use =
            |value: Value| self.uses[value.index()] == 1 && !self.function[value].is_floating();
        if op.is_commutative() && !is_last_use(lhs) && is_last_use(rhs) {
            (rhs, lhs)
        } else {
            (lhs, rhs)
        }
    }

    pub fn float_binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value, value: Value) -> Inst {
        let double = is_wide(self.function.class(value));
        let (lhs, rhs) = self.destructible_first(op, lhs, rhs);
        let (lhs, dst) = (self.reg(lhs), self.output(value));
        let opcode = match op {
            BinaryOp::Add => encode::FADD,
            BinaryOp::Sub => encode::FSUB,
            BinaryOp::Mul => encode::FMUL,
            BinaryOp::Div => encode::FDIV,
            _ => {
                return Inst::FloatExtreme {
                    is_max: op == BinaryOp::Max,
                    double,
                    dst,
                    lhs,
                    rhs: self.reg(rhs),
                };
            }
        };
        Inst::Binary { opcode: opcode.scalar(double), dst, lhs, rhs: self.source(rhs) }
    }

    pub fn integer_binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value, value: Value) -> Inst {
        let wide = is_wide(self.function.class(value));
        let (lhs, rhs) = self.destructible_first(op, lhs, rhs);
        let (lhs, dst) = (self.reg(lhs), self.output(value));
        let alu = |this: &mut Self, op: Alu| match this.immediate(rhs) {
            Some(imm) => Inst::AluImm { op, wide, dst, lhs, imm },
            None => {
                Inst::Binary { opcode: op.opcode().wide(wide), dst, lhs, rhs: this.source(rhs) }
            }
        };
        let shift =
            |this: &mut Self, op| Inst::Shift { op, wide, dst, lhs, count: this.reg_or_imm(rhs) };
        let divide = |this: &mut Self, signed, remainder| Inst::Divide {
            signed,
            wide,
            remainder,
            dst,
            lhs,
            rhs: this.reg(rhs),
        };
        let replace_if = |this: &mut Self, cond| {
            let chosen = this.reg(rhs);
            let compare = Compare::Integers { wide, lhs, rhs: RegOrImm::Reg(chosen) };
            Inst::Select { test: Test { compare, flags: flags(cond) }, dst, lhs, chosen }
        };
        match op {
            BinaryOp::Add => Inst::Add { wide, dst, lhs, rhs: self.reg_or_imm(rhs) },
            BinaryOp::Sub => alu(self, Alu::Sub),
            BinaryOp::And => alu(self, Alu::And),
            BinaryOp::Or => alu(self, Alu::Or),
            BinaryOp::Xor => alu(self, Alu::Xor),
            BinaryOp::Mul => match self.immediate(rhs) {
                Some(factor @ (3 | 5 | 9)) => {
                    let sum = Mem {
                        base: Base::Reg(lhs),
                        index: Some((lhs, factor.ilog2() as u8)),
                        offset: 0,
                    };
                    Inst::Unary { opcode: encode::LEA.wide(wide), dst, src: Source::Mem(sum) }
                }
                Some(imm) => Inst::MulImm { wide, dst, lhs, imm },
                None => Inst::Binary {
                    opcode: encode::IMUL.wide(wide),
                    dst,
                    lhs,
                    rhs: self.source(rhs),
                },
            },
            BinaryOp::Shl => shift(self, Shift::Left),
            BinaryOp::Shr => shift(self, Shift::RightSigned),
            BinaryOp::ShrU => shift(self, Shift::RightUnsigned),
            BinaryOp::Div => divide(self, true, false),
            BinaryOp::DivU => divide(self, false, false),
            BinaryOp::Rem => divide(self, true, true),
            BinaryOp::RemU => divide(self, false, true),
            BinaryOp::Min => replace_if(self, Cond::Gt),
            BinaryOp::Max => replace_if(self, Cond::Lt),
            BinaryOp::MinU => replace_if(self, Cond::GtU),
            BinaryOp::MaxU => replace_if(self, Cond::LtU),
        }
    }
}
