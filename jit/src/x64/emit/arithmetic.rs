//! Arithmetic that takes more than one fixed opcode.

use dynasmrt::{DynasmApi, DynasmLabelApi};
use regalloc2::PReg;

use super::cold::ColdPath;
use super::{Emitter, asm, number, real};
use crate::x64::encode::{self, Alu, Group3, Opcode, Shift, Target};
use crate::x64::inst::{Flags, Reg, RegOrImm};
use crate::x64::registers::{FLOAT_SCRATCH, RAX, SCRATCH};

/// A case that the plain instruction gets wrong. Its code stands among the cold paths.
#[derive(Clone, Copy)]
pub enum Fixup {
    DivideByMinusOne { wide: bool },
    EqualOrNan { is_max: bool, double: bool, dst: PReg, rhs: PReg },
    Saturate { wide: bool, dst: PReg, src: PReg },
    SaturateUnsigned { dst: PReg, src: PReg },
    LargeUnsigned { double: bool, dst: PReg, src: PReg },
}

impl Emitter<'_> {
    pub fn constant(&mut self, dst: PReg, bits: u64) {
        match (u32::try_from(bits), i32::try_from(bits as i64)) {
            (Ok(0), _) => self.op(Alu::Xor.opcode(), dst, Target::Register(dst)),
            (Ok(low), _) => asm!(self; mov Rd(number(dst)), low as i32),
            (_, Ok(negative)) => self.store_imm(8, Target::Register(dst), negative),
            _ => asm!(self; mov Rq(number(dst)), QWORD bits as i64),
        }
    }

    pub fn merging(&mut self, opcode: Opcode, dst: PReg, src: Target) {
        if src != Target::Register(dst) {
            self.op(encode::XORPS, dst, Target::Register(dst));
        }
        self.op(opcode, dst, src);
    }

    pub fn alu_imm(&mut self, op: Alu, wide: bool, target: Target, imm: i32) {
        match i8::try_from(imm) {
            Ok(small) => {
                self.encode(encode::ALU_IMM_8.wide(wide), op as u8, target, &small.to_le_bytes())
            }
            Err(_) => self.encode(encode::ALU_IMM.wide(wide), op as u8, target, &imm.to_le_bytes()),
        }
    }

    pub fn group3(&mut self, op: Group3, wide: bool, operand: PReg) {
        self.encode(encode::GROUP_3.wide(wide), op as u8, Target::Register(operand), &[]);
    }

    pub fn add(&mut self, wide: bool, dst: Reg, lhs: Reg, rhs: RegOrImm) {
        let (add, lea) = (Alu::Add.opcode().wide(wide), encode::LEA.wide(wide));
        match rhs {
            RegOrImm::Imm(imm) if dst == lhs => {
                self.alu_imm(Alu::Add, wide, self.location(dst), imm)
            }
            RegOrImm::Imm(imm) => self.op(lea, real(dst), Target::at(real(lhs), imm)),
            RegOrImm::Reg(rhs) if dst == lhs => self.op(add, real(dst), self.location(rhs)),
            RegOrImm::Reg(rhs) if dst == rhs => self.op(add, real(dst), self.location(lhs)),
            RegOrImm::Reg(rhs) => {
                self.op(
                    lea,
                    real(dst),
                    Target::Memory { base: real(lhs), index: Some((real(rhs), 0)), offset: 0 },
                );
            }
        }
    }

    pub fn shift(&mut self, op: Shift, wide: bool, dst: Reg, count: RegOrImm) {
        match count {
            RegOrImm::Imm(count) => self.encode(
                encode::SHIFT_IMM.wide(wide),
                op as u8,
                self.location(dst),
                &[count as u8],
            ),
            RegOrImm::Reg(_) => {
                self.encode(encode::SHIFT_CL.wide(wide), op as u8, self.location(dst), &[])
            }
        }
    }

    /// Takes `fixup` in place of `usual` when `flags` hold.
    fn unless(&mut self, flags: Flags, fixup: Fixup, usual: impl FnOnce(&mut Self)) {
        let resume = self.asm.new_dynamic_label();
        let special = self.cold(ColdPath::Fixup(fixup, resume));
        self.jump(Some(flags), special);
        usual(self);
        asm!(self; =>resume);
    }

    /// Leaves the quotient in `rax` and the remainder in `rdx`.
    pub fn divide(&mut self, signed: bool, wide: bool, divisor: PReg) {
        if !signed {
            asm!(self; xor edx, edx);
            return self.group3(Group3::Div, wide, divisor);
        }
        // The smallest integer over -1 would raise a signal.
        self.alu_imm(Alu::Cmp, wide, Target::Register(divisor), -1);
        self.unless(Flags::EQUAL, Fixup::DivideByMinusOne { wide }, |this| {
            match wide {
                true => asm!(this; cqo),
                false => asm!(this; cdq),
            }
            this.group3(Group3::Idiv, wide, divisor);
        });
    }

    pub fn float_extreme(&mut self, is_max: bool, double: bool, dst: PReg, rhs: PReg) {
        self.op(Opcode::compare(double), dst, Target::Register(rhs));
        self.unless(Flags::EQUAL, Fixup::EqualOrNan { is_max, double, dst, rhs }, |this| {
            let opcode = if is_max { encode::FMAX } else { encode::FMIN };
            this.op(opcode.scalar(double), dst, Target::Register(rhs));
        });
    }

    /// What the instruction cannot convert, it turns into the smallest integer.
    pub fn double_to_integer(&mut self, signed: bool, wide: bool, dst: PReg, src: PReg) {
        self.op(encode::TO_INTEGER.scalar(true).wide(wide), dst, Target::Register(src));
        if signed {
            self.alu_imm(Alu::Cmp, wide, Target::Register(dst), 1);
            self.unless(Flags::OVERFLOW, Fixup::Saturate { wide, dst, src }, |_| {});
        } else {
            self.op(encode::TEST.wide(true), dst, Target::Register(dst));
            self.unless(Flags::SIGN, Fixup::SaturateUnsigned { dst, src }, |_| {});
        }
    }

    pub fn unsigned_to_float(&mut self, double: bool, dst: PReg, src: PReg) {
        self.op(encode::TEST.wide(true), src, Target::Register(src));
        self.unless(Flags::SIGN, Fixup::LargeUnsigned { double, dst, src }, |this| {
            this.merging(
                encode::FROM_INTEGER.scalar(double).wide(true),
                dst,
                Target::Register(src),
            );
        });
    }

    pub fn fixup(&mut self, fixup: Fixup) {
        const _: () = assert!(SCRATCH.hw_enc() == 11 && FLOAT_SCRATCH.hw_enc() == 15);
        match fixup {
            Fixup::DivideByMinusOne { wide } => {
                self.group3(Group3::Neg, wide, RAX);
                asm!(self; xor edx, edx);
            }
            Fixup::EqualOrNan { is_max, double, dst, rhs } => {
                // Equal operands differ at most in the sign of zero. A sum with NaN is NaN.
                asm!(self; jp BYTE >nan);
                self.op(
                    if is_max { encode::ANDPS } else { encode::ORPS },
                    dst,
                    Target::Register(rhs),
                );
                asm!(self; jmp BYTE >done; nan:);
                self.op(encode::FADD.scalar(double), dst, Target::Register(rhs));
                asm!(self; done:);
            }
            Fixup::Saturate { wide, dst, src } => {
                asm!(self; xorps xmm15, xmm15; ucomisd Rx(number(src)), xmm15; jp BYTE >nan; jb BYTE >done);
                self.alu_imm(Alu::Sub, wide, Target::Register(dst), 1);
                asm!(self; jmp BYTE >done; nan:; xor Rd(number(dst)), Rd(number(dst)); done:);
            }
            Fixup::SaturateUnsigned { dst, src } => asm!(self;
                xor Rd(number(dst)), Rd(number(dst));
                xorps xmm15, xmm15;
                ucomisd Rx(number(src)), xmm15;
                jbe BYTE >done;
                // It is at least 2^63: convert what is above that, or else give all ones.
                mov r11, QWORD (i64::MIN as f64).to_bits() as i64;
                movq xmm15, r11;
                addsd xmm15, Rx(number(src));
                cvttsd2si Rq(number(dst)), xmm15;
                mov r11, Rq(number(dst));
                sar r11, 63;
                or Rq(number(dst)), r11;
                bts Rq(number(dst)), 63;
                done:
            ),
            Fixup::LargeUnsigned { double, dst, src } => {
                // Halve it, keeping the lost bit so that it still rounds the right way.
                asm!(self; mov r11, Rq(number(src)); shr r11, 1; jnc BYTE >even; or r11, 1; even:);
                self.merging(
                    encode::FROM_INTEGER.scalar(double).wide(true),
                    dst,
                    Target::Register(SCRATCH),
                );
                self.op(encode::FADD.scalar(double), dst, Target::Register(dst));
            }
        }
    }
}
