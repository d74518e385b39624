//! Arithmetic and conversions.

use dsvm_compiler::scalar::{BinaryOp, Class, Cond, UnaryOp};

use super::operands::flags;
use super::{Lowering, is_wide};
use crate::ir::Value;
use crate::x64::encode::{self, Alu, Opcode, Shift, vector};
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

    pub fn reinterpret(&mut self, class: Class, operand: Value, value: Value) {
        let (src, wide) = (self.reg(operand), is_wide(class));
        let inst = match (self.function.class(operand).is_float(), class.is_float()) {
            (true, false) => Inst::MoveOut {
                opcode: encode::FROM_FLOAT_BITS.wide(wide),
                dst: self.output(value),
                src,
            },
            (false, true) => {
                let opcode = encode::TO_FLOAT_BITS.wide(wide);
                Inst::Unary { opcode, dst: self.output(value), src: Source::Reg(src) }
            }
            _ => return self.name(value, src),
        };
        self.push(inst);
    }

    /// The first operand is overwritten, so it had better be one that nothing else needs. The
    /// second may be in memory.
    pub fn best_order(&self, op: BinaryOp, lhs: Value, rhs: Value) -> (Value, Value) {
        let merit_as_first = |value: Value| match self.function[value].is_floating()
            || self.pending_load(value).is_some()
        {
            true => 0,
            false => 1 + u8::from(self.is_last_use(value)),
        };
        if op.is_commutative() && merit_as_first(rhs) > merit_as_first(lhs) {
            (rhs, lhs)
        } else {
            (lhs, rhs)
        }
    }

    pub fn float_operation(
        &mut self,
        opcode: Opcode,
        lhs: Value,
        rhs: Value,
        value: Value,
    ) -> Inst {
        let (lhs, rhs, dst) = (self.reg(lhs), self.source(rhs), self.output(value));
        match self.has_avx2() {
            true => Inst::Vex { opcode: opcode.vex(), dst, lhs: Some(lhs), rhs, imm: None },
            false => Inst::Binary { opcode, dst, lhs, rhs },
        }
    }

    pub fn float_binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value, value: Value) -> Inst {
        let double = is_wide(self.function.class(value));
        let (lhs, rhs) = self.best_order(op, lhs, rhs);
        if !matches!(op, BinaryOp::Min | BinaryOp::Max) {
            return self.float_operation(float_opcode(op).scalar(double), lhs, rhs, value);
        }
        let (lhs, rhs, dst) = (self.reg(lhs), self.reg(rhs), self.output(value));
        Inst::FloatExtreme { is_max: op == BinaryOp::Max, double, dst, lhs, rhs }
    }

    /// `lhs + rhs` as one `lea`, if `lhs` is a product that an addressing mode can make.
    fn scaled_sum(&mut self, lhs: Value, rhs: Value) -> Option<Mem> {
        if let Some(((index, factor @ (3 | 5 | 9)), offset)) =
            self.pending(BinaryOp::Mul, lhs).zip(self.immediate(rhs))
        {
            let index = self.reg(index);
            return Some(Mem {
                base: Base::Reg(index),
                index: Some((index, factor.ilog2() as u8)),
                offset,
            });
        }
        let (index, shift @ 1..=3) = self.pending(BinaryOp::Shl, lhs)? else { return None };
        self.function.bits(rhs).is_none().then(|| Mem {
            base: Base::Reg(self.reg(rhs)),
            index: Some((self.reg(index), shift as u8)),
            offset: 0,
        })
    }

    /// The operand and the count, if `lhs | rhs` is a rotation to the left.
    fn rotation(&self, lhs: Value, rhs: Value) -> Option<(Value, i64)> {
        let ((operand, left), (same, right)) =
            self.pending(BinaryOp::Shl, lhs).zip(self.pending(BinaryOp::ShrU, rhs))?;
        (operand == same && left + right == self.function.class(lhs).bits().into())
            .then_some((operand, left))
    }

    /// One instruction for `lhs op rhs` together with what has been left to it, if there is one.
    fn combined(&mut self, op: BinaryOp, lhs: Value, rhs: Value, value: Value) -> Option<Inst> {
        let wide = is_wide(self.function.class(value));
        match op {
            BinaryOp::Add => {
                let sum = self.scaled_sum(lhs, rhs).or_else(|| self.scaled_sum(rhs, lhs))?;
                Some(Inst::Unary {
                    opcode: encode::LEA.wide(wide),
                    dst: self.output(value),
                    src: Source::Mem(sum),
                })
            }
            BinaryOp::Or => {
                let (operand, count) =
                    self.rotation(lhs, rhs).or_else(|| self.rotation(rhs, lhs))?;
                let (lhs, count) = (self.reg(operand), RegOrImm::Imm(count as i32));
                Some(Inst::Shift {
                    op: Shift::RotateLeft,
                    wide,
                    dst: self.output(value),
                    lhs,
                    count,
                })
            }
            BinaryOp::Shl | BinaryOp::Shr | BinaryOp::ShrU
                if self.has_avx2() && self.function.bits(rhs).is_none() =>
            {
                let opcode = match op {
                    BinaryOp::Shl => vector::SHLX,
                    BinaryOp::Shr => vector::SARX,
                    _ => vector::SHRX,
                };
                let (count, rhs) = (self.reg(rhs), self.source(lhs));
                Some(Inst::Vex {
                    opcode: opcode.wide(wide),
                    dst: self.output(value),
                    lhs: Some(count),
                    rhs,
                    imm: None,
                })
            }
            _ => None,
        }
    }

    pub fn integer_binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value, value: Value) -> Inst {
        if let Some(inst) = self.combined(op, lhs, rhs, value) {
            return inst;
        }
        let wide = is_wide(self.function.class(value));
        let (lhs, rhs) = match self.function.bits(rhs) {
            Some(_) => (lhs, rhs),
            None => self.best_order(op, lhs, rhs),
        };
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
            BinaryOp::Add if self.pending_load(rhs).is_some() => alu(self, Alu::Add),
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

pub fn float_opcode(op: BinaryOp) -> Opcode {
    match op {
        BinaryOp::Add => encode::FADD,
        BinaryOp::Sub => encode::FSUB,
        BinaryOp::Mul => encode::FMUL,
        _ => encode::FDIV,
    }
}
