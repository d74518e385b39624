//! Jumps, calls, returns and unwinding. This is also where hot code leaves for a faster tier.

use dsvm_compiler::abi::{Status, TrapKind};
use dsvm_compiler::bytecode::{Form, FunctionId, ImportId, Op, Pc, Reg, Word};

use super::{Interpreter, Interruption, Step};
use crate::interpreter::stack::Footprint;
use crate::interpreter::{Position, threaded};
use crate::machine::Failed;
use crate::tiering::{Entry, LoopEntry};

impl Interpreter<'_> {
    #[inline(always)]
    pub(super) fn poll(&self) -> Step {
        match self.machine.is_asked_to_stop() {
            true => Err(self.trap(TrapKind::Polled, [0; 3])),
            false => Ok(()),
        }
    }

    /// A backward jump ends an iteration of a loop.
    #[inline(always)]
    pub(super) fn jump(&mut self, target: Pc) -> Step {
        self.next = target.index();
        if target > self.pc {
            return Ok(());
        }
        self.poll()?;
        match self.function.heat.count_iteration() {
            true => self.replace_on_stack(target),
            false => Ok(()),
        }
    }

    /// On-stack replacement: if there is faster code for the loop at `header`, that finishes this call.
    #[cold]
    fn replace_on_stack(&mut self, header: Pc) -> Step {
        let Interpreter { machine, frame, function, .. } = *self;
        // SAFETY: both kinds of code expect this call's registers and frame memory just as the
        // bytecode has them at the header, and leave the results in the first registers.
        let outcome = unsafe {
            match function.heat.at_iteration_mark(&machine.program, function.id, header) {
                None => return Ok(()),
                Some(LoopEntry::Jit(code)) => {
                    frame.publish(machine, None);
                    machine.enter_native(code, frame.registers, frame.memory())
                }
                Some(LoopEntry::Threaded) => {
                    let position = machine.program.translation(function.id).entry_at(header);
                    threaded::run(machine, frame, position)
                }
            }
        };
        self.resume_caller(outcome)
    }

    pub(super) fn call(&mut self, callee: FunctionId, window: Reg) -> Step {
        let Interpreter { machine, frame, .. } = *self;
        let (callee, window) = (&machine.functions[callee.index()], self.register(window));
        // SAFETY: see the invariant. The verifier checked that the window holds the arguments.
        unsafe {
            frame.publish(machine, Some(self.pc));
            let push = || frame.push_checked(machine, callee, window, Position::switch());
            match callee.count_call(machine) {
                None => *self = Interpreter::at_start(machine, push()?),
                Some(Entry::Threaded) => threaded::run(machine, push()?, callee.threaded.get())?,
                Some(Entry::Native(code)) => machine.call_native(code, window)?,
            }
        }
        Ok(())
    }

    pub(super) fn call_host(&mut self, import: ImportId, window: Reg) -> Step {
        let Interpreter { machine, frame, .. } = *self;
        let host = machine.program.imports[import.index()];
        let data = std::ptr::with_exposed_provenance(host.data);
        // SAFETY: the verifier checked that the window fits the import, which the program linked to
        // code of the same signature.
        unsafe {
            frame.publish(machine, Some(self.pc));
            (host.through_window)(machine.context(), data, self.register(window));
        }
        if machine.status() == Status::Running { Ok(()) } else { Err(Interruption::Failed) }
    }

    pub(super) fn return_values(&mut self, first: Reg, count: usize) -> Step {
        for at in 0..count {
            self.set(Reg(0).plus(at), self.get(first.plus(at)));
        }
        self.resume_caller(Ok(()))
    }

    /// Goes to the handler that catches the failure of the current instruction, or else fails the caller.
    pub(super) fn unwind(&mut self) -> Step {
        let (machine, id) = (self.machine, self.function.id);
        if machine.status() == Status::Catchable
            && let Some(handler) = machine.program.module.function(id).handler_at(self.pc)
        {
            self.next = handler.index();
            return Ok(());
        }
        machine.leave_frame(id, self.pc);
        self.resume_caller(Err(Failed))
    }

    /// Pops the current call, whose `outcome` becomes that of the caller's instruction.
    fn resume_caller(&mut self, outcome: Result<(), Failed>) -> Step {
        let machine = self.machine;
        let footprint = Footprint::of(machine.program.module.function(self.function.id));
        // SAFETY: this call has only just ended. If this interpreter made it, then the caller's frame
        // is now the innermost, and `call` has noted where that waits.
        let waits_at = unsafe {
            let (caller, return_to) = self.frame.caller(footprint);
            if return_to == Position::outside() {
                return Err(Interruption::Finished(outcome));
            }
            *self = Interpreter::at_start(machine, caller);
            (*caller.record).waits_at.assume_init()
        };
        self.pc = waits_at.expect("a caller waits at its call");
        let has_prefix = Word(self.code[self.pc.index()]).opcode() == Op::Wide as u8;
        self.next = self.pc.index() + usize::from(has_prefix) + 1 + Form::Call.extension_words();
        Ok(outcome?)
    }
}
