//! Checks and what happens when they fail: a side exit or, inside `try`, a jump to the handler.

use std::mem::offset_of;

use dsvm_compiler::abi::{Context, Status, TrapKind};
use dsvm_compiler::bytecode::{MemKind, Reg, Region};
use dsvm_compiler::scalar::{Class, Cond};

use super::Builder;
use crate::ir::{Address, Call, Callee, Inst, Proof, Terminator, Test, Trap, Value};

impl Builder<'_> {
    /// Whether a failure here is caught, by this call or by one into which it is inlined.
    pub fn is_caught(&self) -> bool {
        self.source.handler_at(self.pc).is_some()
            || self.inlined.as_ref().is_some_and(|inlined| inlined.is_caught)
    }

    fn trap(&self, kind: TrapKind, values: &[Value]) -> Box<Trap> {
        Box::new(Trap { kind, site: self.site(), values: values.into() })
    }

    /// Fails unless `cond` holds of `operands`.
    pub fn guard(
        &mut self,
        cond: Cond,
        [lhs, rhs]: [Value; 2],
        kind: TrapKind,
        values: &[Value],
    ) -> Proof {
        let test = self.function.test(cond, lhs, rhs);
        let proof = if self.is_caught() {
            self.unless(test, |this| this.fail(kind, values));
            self.function.edge_proof(self.current_block())
        } else {
            Proof(self.add(Inst::Guard(test, self.trap(kind, values))))
        };
        let condition = self.function.audit.map(|_| Proof(self.add(Inst::Condition(test))));
        self.function.append_both(self.current_block(), proof, condition.unwrap_or(Proof::ALWAYS))
    }

    pub fn guard_not_zero(&mut self, value: Value, kind: TrapKind, values: &[Value]) -> Proof {
        let zero = self.function.constant(self.function.class(value), 0);
        self.guard(Cond::Ne, [value, zero], kind, values)
    }

    /// Ends the current block with a failure.
    pub fn fail(&mut self, kind: TrapKind, values: &[Value]) {
        if !self.is_caught() {
            return self.terminate(Terminator::Trap(self.trap(kind, values)));
        }
        let arguments = values.iter().map(|&value| match self.function.class(value) {
            Class::I32 => self.widen(self.current_block(), value, Class::I64),
            _ => value,
        });
        let call = Call {
            callee: Callee::Raise(kind),
            arguments: arguments.collect(),
            site: self.site(),
            is_caught: true,
        };
        self.add(Inst::Call(Box::new(call)));
        self.go_to_handler();
    }

    /// After a call inside `try`: goes to the handler if it failed in a way that can be caught.
    pub fn check_call(&mut self) {
        let offset = offset_of!(Context, status) as i32 - Context::GLOBALS_OFFSET as i32;
        let field = Address { offset, ..Address::of(self.function.region(Region::Globals, 0)) };
        let status = self.add(Inst::Load(MemKind::U8, field));
        let [is_running, is_catchable] = [Status::Running, Status::Catchable].map(|expected| {
            let expected = self.function.constant(Class::I32, expected as u64);
            self.function.test(Cond::Eq, status, expected)
        });
        self.unless(is_running, |this| {
            this.add(Inst::Guard(is_catchable, this.trap(TrapKind::Propagated, &[])));
            this.go_to_handler();
        });
    }

    /// Goes on if `test` holds. Otherwise, runs a cold block that `failure` fills and ends.
    pub fn unless(&mut self, test: Test, failure: impl FnOnce(&mut Self)) {
        let from = self.current_block();
        let [failed, next] = [(); 2].map(|()| self.function.append_block());
        self.function[from].terminator = Terminator::Branch(test, [next, failed]);
        self.function[failed].is_cold = true;
        self.block = Some(failed);
        failure(self);
        self.block = Some(next);
    }

    pub fn go_to_handler(&mut self) {
        let Some(handler) = self.source.handler_at(self.pc) else {
            let inlined =
                self.inlined.as_mut().expect("if this call has no handler, its caller has");
            return inlined.failures.extend(self.block.take());
        };
        let with_temporaries = self.registers.clone();
        self.registers.clobber_from(Reg(0));
        self.leave_for(handler);
        self.registers = with_temporaries;
    }
}
