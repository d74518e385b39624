//! One bytecode instruction to SSA instructions. Every check becomes an explicit guard.

use dsvm_compiler::abi::TrapKind;
use dsvm_compiler::bytecode::{ImportId, Instr, MemKind, Operand, Reg, Region, Signature};
use dsvm_compiler::scalar::{BinaryOp, Class, Cond, UnaryOp};

use super::Builder;
use crate::ir::{Address, Call, Callee, Inst, Proof, Terminator, Test, Value, Values};

impl Builder<'_> {
    pub fn translate(&mut self, instr: &Instr) {
        match *instr {
            Instr::Move { dst, src } => self.write(dst, self.held(src)),
            Instr::Const { dst, class, bits } => self.define(dst, Inst::Const(class, bits)),
            Instr::Address { dst, region, offset } => {
                let start = if region == Region::Frame { self.frame_start } else { 0 };
                self.define(dst, Inst::Region(region, start + offset));
            }
            Instr::Unary { op, dst, src } => {
                let operand = self.read(src, op.input());
                self.define(dst, Inst::Unary(op, operand));
            }
            Instr::Binary { op, class, dst, lhs, rhs } => {
                let (lhs, rhs) = (self.read(lhs, class), self.operand(rhs, class));
                if !op.traps_on_zero(class) {
                    return self.define(dst, Inst::Binary(op, class, lhs, rhs));
                }
                let proof = match instr.can_fail() {
                    true => self.guard_divisor(op, lhs, rhs),
                    false => Proof::ALWAYS,
                };
                self.define(dst, Inst::Divide(op, class, [lhs, rhs], proof));
            }
            Instr::Math { function, dst, first, second } => {
                self.define(dst, Inst::Math(function, self.held(first), self.held(second)));
            }
            Instr::Compare { cond, class, dst, lhs, rhs } => {
                let test = self.test(cond, class, lhs, Operand::Reg(rhs));
                self.define(dst, Inst::Compare(test));
            }

            Instr::Jump { target } => self.leave_for(target),
            Instr::Branch { cond, class, lhs, rhs, target } => {
                let test = self.test(cond, class, lhs, rhs);
                self.branch(test, target);
            }
            Instr::Switch { index, ref targets } => {
                let index = self.read(index, Class::I64);
                self.switch(index, targets);
            }

            Instr::Load { kind, alias, dst, base, offset } => {
                let at = Address { alias, ..self.field(base, offset) };
                self.define(dst, Inst::Load(kind, at));
            }
            Instr::Store { kind, alias, src, base, offset } => {
                let at = Address { alias, ..self.field(base, offset) };
                self.store(kind, at, src);
            }
            Instr::Field { dst, base, offset } => {
                let at = self.field(base, offset);
                self.define(dst, Inst::Offset(at));
            }
            Instr::LoadAt { kind, dst, base, index, length } => {
                let at = self.scalar_element(base, index, length, kind);
                self.define(dst, Inst::Load(kind, at));
            }
            Instr::StoreAt { kind, src, base, index, length } => {
                let at = self.scalar_element(base, index, length, kind);
                self.store(kind, at, src);
            }
            Instr::Element { dst, base, index, length, stride } => {
                let at = self.element(base, index, length, stride);
                self.define(dst, Inst::Offset(at));
            }
            Instr::Slice { dst, span, range, stride } => self.slice(dst, span, range, stride),
            Instr::Copy { to, from, size } => self.copy(self.held(to), self.held(from), size),
            Instr::Zero { to, size } => self.clear(self.held(to), size),

            Instr::Call { function, window } => match self.body_to_inline(function) {
                Some(body) => self.inline(function, body, window),
                None => {
                    let signature = &self.module.function(function).signature;
                    self.call(Callee::Script(function), signature, window);
                }
            },
            Instr::CallHost { import, window } => {
                match self.imports.get(import.index()).and_then(|entry| entry.inline) {
                    Some(access) => self.read_host_list(access, import, window),
                    None => self.call_import(import, window),
                }
            }
            Instr::Poll => _ = self.add(Inst::Poll(self.site())),
            Instr::Return { src, .. } => self.return_from(src),
            Instr::Fail { failure, message } => {
                self.fail(failure.into(), &[self.held(message), self.held(message.plus(1))])
            }
        }
    }

    pub fn define(&mut self, dst: Reg, inst: Inst) {
        let value = self.add(inst);
        self.write(dst, value);
    }

    fn operand(&mut self, operand: Operand, class: Class) -> Value {
        match operand {
            Operand::Reg(reg) => self.read(reg, class),
            Operand::Imm(imm) => self.function.constant(class, imm as u64),
        }
    }

    fn test(&mut self, cond: Cond, class: Class, lhs: Reg, rhs: Operand) -> Test {
        Test { cond, class, lhs: self.read(lhs, class), rhs: self.operand(rhs, class) }
    }

    fn guard_divisor(&mut self, op: BinaryOp, mut dividend: Value, divisor: Value) -> Proof {
        if matches!(op, BinaryOp::Div | BinaryOp::Rem) {
            return self.guard_not_zero(divisor, TrapKind::DivisionByZero, &[dividend]);
        }
        if self.function.class(dividend) == Class::I32 {
            dividend = self.add(Inst::Unary(UnaryOp::ZeroExtend, dividend));
        }
        self.guard_not_zero(divisor, TrapKind::UnsignedDivisionByZero, &[dividend])
    }

    pub fn read_all(&mut self, first: Reg, classes: &[Class]) -> Values {
        classes.iter().enumerate().map(|(at, &class)| self.read(first.plus(at), class)).collect()
    }

    pub fn call_import(&mut self, import: ImportId, window: Reg) {
        if self.imports.get(import.index()).is_some_and(|entry| entry.is_rare) {
            let block = self.current_block();
            self.function[block].is_cold = true;
        }
        self.call(Callee::Import(import), &self.module.imports[import.index()].signature(), window);
    }

    fn call(&mut self, callee: Callee, signature: &Signature, window: Reg) {
        let arguments = self.read_all(window, &signature.params);
        self.add(Inst::Call(Box::new(Call {
            callee,
            arguments,
            site: self.site(),
            is_caught: self.is_caught(),
        })));
        self.registers.clobber_from(window);
        for (at, &class) in signature.results.iter().enumerate() {
            self.define(window.plus(at), Inst::Result(class));
        }
        if self.is_caught() {
            self.check_call();
        }
    }

    fn return_from(&mut self, src: Reg) {
        let mut results = self.read_all(src, &self.source.signature.results);
        if let Some(inlined) = &mut self.inlined {
            return inlined.returns.extend(self.block.take().map(|block| (block, results)));
        }
        if let Some(window) = self.window {
            // The interpreter finishes the call, with the results in its first registers.
            for (offset, result) in (0..).step_by(8).zip(results.drain(..)) {
                let class = match self.function.class(result) {
                    Class::I32 => Class::I64,
                    class => class,
                };
                let value = self.widen(self.current_block(), result, class);
                let at = Address::new(window, offset, Proof::ALWAYS);
                self.add(Inst::Store(MemKind::of(class), at, value));
            }
        }
        self.terminate(Terminator::Return(results));
    }
}
