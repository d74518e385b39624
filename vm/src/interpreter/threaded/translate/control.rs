//! Choosing the operation for jumps, calls and returns.
//!
//! Where paths join, nothing is owed and no last result is known.

use dsvm_compiler::abi::{HostEntry, TrapKind};
use dsvm_compiler::bytecode::{Failure, FunctionId, ImportId, Instr, Operand, Pc, Reg};
use dsvm_compiler::bytecode::{Signature, decode};
use dsvm_compiler::scalar::{Class, Cond};

use super::Translator;
use super::arithmetic::with_comparison;
use super::liveness::Temporaries;
use super::operands::{Number, Variable, unpack};
use crate::interpreter::stack::Footprint;
use crate::interpreter::threaded::operations::calls::{Call, CallHost, Nothing, One, Return, Two};
use crate::interpreter::threaded::operations::failure::{Check, Fail};
use crate::interpreter::threaded::operations::inputs::Slot;
use crate::interpreter::threaded::operations::jumps::{Jump, Loop, Switch, Target};
use crate::interpreter::threaded::operations::known::specialize;
use crate::interpreter::threaded::operations::values::Always;

impl Translator<'_> {
    /// Lets other paths in before `instr`, which the previous instruction perhaps `falls_through` to.
    pub(super) fn join(&mut self, instr: &Instr, falls_through: bool) {
        match *instr {
            _ if !falls_through => {}
            Instr::Return { src, count } => self.return_values(src, count),
            _ => self.pay(self.liveness.before(self.pc)),
        }
        self.contents.keep_only(Temporaries::NONE);
        self.contents.forget_last();
        self.code.bind(self.pc);
    }

    /// The check that a jump to `target` makes, if it is a loop's back edge.
    fn poll(&self, target: Pc) -> Option<Check> {
        (target <= self.pc).then(|| self.check(TrapKind::Polled))
    }

    pub(super) fn jump(&mut self, target: Pc) {
        if let Some(poll) = self.poll(target) {
            self.code.push(Loop { target: Target::UNSET, poll, test: Always });
        } else if let Ok((Instr::Return { src, count }, _)) = decode(&self.function.code, target) {
            return self.return_values(src, count);
        } else {
            self.pay(self.live);
            self.code.push(Jump { target: Target::UNSET, test: Always });
        }
        self.code.aim_last_at(target);
    }

    pub(super) fn branch(&mut self, cond: Cond, class: Class, lhs: Reg, rhs: Operand, target: Pc) {
        let test = self.comparison(cond, class, lhs, rhs);
        self.pay(self.liveness.before(target));
        match self.poll(target) {
            Some(poll) => {
                with_comparison!(test => self.code.push(Loop { target: Target::UNSET, poll, test }))
            }
            None => with_comparison!(test => self.code.push(Jump { target: Target::UNSET, test })),
        }
        self.code.aim_last_at(target);
    }

    pub(super) fn switch(&mut self, index: Reg, targets: &[Pc], next: Pc) {
        let (index, count) = (self.variable(index, Class::I64), targets.len() as u32);
        self.pay(self.live);
        unpack!(index: Variable { Slot, Last } => {
            self.code.push(Switch { otherwise: Target::UNSET, index, count })
        });
        self.code.aim_last_at(next);
        self.code.push_table(targets);
    }

    pub(super) fn call(&mut self, callee: FunctionId, window: Reg) {
        let function = self.program.module.function(callee);
        self.open_window(window, &function.signature);
        self.code.push(Call::new(callee, Footprint::of(function), Slot::of(window), self.pc));
        self.code.note_stack_check();
    }

    pub(super) fn call_host(&mut self, import: ImportId, window: Reg) {
        let HostEntry { through_window: code, data, .. } = self.program.imports[import.index()];
        self.open_window(window, &self.program.module.imports[import.index()].signature());
        let check = self.check(TrapKind::Propagated);
        self.code.push(CallHost { code, data, window: Slot::of(window), check });
    }

    /// Prepares for a call, which may change every register from `window` on.
    fn open_window(&mut self, window: Reg, signature: &Signature) {
        let kept = self.live - self.contents.range(window, Temporaries::CAPACITY);
        // The collector reads every live register.
        self.pay(kept);
        self.pay(self.contents.range(window, signature.params.len()));
        self.contents.keep_only(kept);
        self.contents.forget_last();
        if let [class] = signature.results[..] {
            self.contents.set_last(window, class);
        }
    }

    pub(super) fn return_values(&mut self, src: Reg, count: u8) {
        let footprint = Footprint::of(self.function);
        match count {
            0 => self.code.push(Return { results: Nothing, footprint }),
            1 => {
                let class = self.function.signature.results[0];
                let src = self.number(Operand::Reg(src), class);
                unpack!(src: Number { Slot, Last, Constant } =>
                specialize!(class: Class { I64 | I32 | Ptr, F32, F64 } => {
                    self.code.push(Return { results: One(class, src), footprint })
                }))
            }
            _ => {
                let results = Two(self.pair(src));
                self.code.push(Return { results, footprint });
            }
        }
        self.code.note_stack_check();
    }

    pub(super) fn fail(&mut self, failure: Failure, message: Reg) {
        let message = self.pair(message);
        self.code.push(Fail { message, check: self.check(failure.into()) });
    }
}
