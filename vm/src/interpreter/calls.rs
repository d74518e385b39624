//! Calls, returns, the back edges of loops and failures: where the interpreter meets other tiers.

use std::ops::ControlFlow::{Break, Continue};

use dsvm_jit::abi::{CodeAddress, Status, TrapKind};

use super::cursor::Cursor;
use super::stack::Free;
use super::{Exit, Flow};
use crate::machine::{Failed, FunctionState, Machine};

/// Counts a call, unless there is machine code to take it.
#[inline(always)]
pub fn count_call(machine: &Machine, callee: &FunctionState) -> Option<CodeAddress> {
    let heat = &callee.heat;
    if heat.calls.get() >= heat.call_mark.get()
        && let Some(entry) = heat.at_call_mark(&machine.program, callee.id)
    {
        return Some(entry);
    }
    heat.calls.update(|calls| calls + 1);
    None
}

/// The length in words of both call instructions.
const CALL_WORDS: usize = 2;

// Every function here needs a valid cursor at the kind of instruction that it names.
impl Cursor {
    /// Lets whatever runs next use the stack above this call.
    #[inline(always)]
    unsafe fn publish(self, machine: &Machine) {
        // SAFETY: the cursor is valid.
        let registers = self.register(unsafe { self.function() }.register_count as u32);
        machine.stack.set_free(Free { registers, records: self.record });
    }

    #[inline(always)]
    pub unsafe fn call(&mut self, machine: &Machine, window: u32) -> Flow {
        // SAFETY: the verifier checked that the callee exists, and that the window holds its
        // arguments and has room for its results.
        unsafe {
            let callee = machine.functions.get_unchecked(self.extension(0) as usize);
            let (window, next) = (self.register(window), self.pc.add(CALL_WORDS));
            if let Some(entry) = count_call(machine, callee) {
                self.publish(machine);
                if machine.enter_native(entry, window, std::ptr::null_mut()).is_err() {
                    return Break(Exit::Failed);
                }
                self.pc = next;
            } else if let Some(inner) = self.pushed(machine, callee, window, next) {
                *self = inner;
            } else {
                return trap(machine, TrapKind::EntryCheck, 0, 0);
            }
        }
        Continue(())
    }

    #[inline(always)]
    pub unsafe fn call_host(&mut self, machine: &Machine, window: u32) -> Flow {
        // SAFETY: the verifier checked that the import exists and that the window fits it, and
        // the program linked each import to code of the same signature.
        unsafe {
            let import = machine.program.imports.get_unchecked(self.extension(0) as usize);
            self.publish(machine);
            (import.through_window)(
                machine.context(),
                std::ptr::with_exposed_provenance(import.data),
                self.register(window),
            );
            if machine.status() != Status::Running {
                return Break(Exit::Failed);
            }
            self.pc = self.pc.add(CALL_WORDS);
        }
        Continue(())
    }

    /// Leaves the current call, whose results are in its first registers.
    #[inline(always)]
    pub unsafe fn finish_call(&mut self) -> Flow {
        // SAFETY: the cursor is valid.
        let Some(caller) = (unsafe { self.popped() }) else { return Break(Exit::Returned) };
        *self = caller;
        Continue(())
    }

    /// Jumps by the distance in extension word number `index`.
    #[inline(always)]
    pub unsafe fn jump(&mut self, machine: &Machine, index: usize) -> Flow {
        // SAFETY: the verifier checked that the jump lands on an instruction.
        unsafe {
            let distance = self.extension(index) as i32 as isize;
            let target = self.pc.add(1 + index).offset(distance);
            if distance < 0 {
                let heat = &self.function().heat;
                let turns = heat.turns.get() + 1;
                heat.turns.set(turns);
                if turns >= heat.turn_mark.get() || machine.is_asked_to_stop() {
                    let flow;
                    (*self, flow) = self.at_turn_mark(machine, target);
                    return flow;
                }
            }
            self.pc = target;
        }
        Continue(())
    }

    /// Goes on at the loop `header`: in machine code, if there is any.
    #[cold]
    #[inline(never)]
    unsafe fn at_turn_mark(mut self, machine: &Machine, header: *const u32) -> (Cursor, Flow) {
        // SAFETY: the cursor is valid, and `header` is in its function. Code that was compiled
        // for that header expects exactly this call's registers and frame memory.
        unsafe {
            if machine.is_asked_to_stop() {
                return (self, trap(machine, TrapKind::LoopCheck, 0, 0));
            }
            let function = self.function();
            if function.heat.turns.get() < function.heat.turn_mark.get() {
                // The request to stop has been withdrawn.
                return (Cursor { pc: header, ..self }, Continue(()));
            }
            let Some(entry) =
                function.heat.at_turn_mark(&machine.program, function.id, self.position(header))
            else {
                return (Cursor { pc: header, ..self }, Continue(()));
            };
            self.publish(machine);
            let outcome = machine.enter_native(entry, self.registers, self.frame_memory());
            let flow = self.finish_call();
            match (outcome, flow) {
                (Ok(()), _) => (self, flow),
                // Machine code has put this call into the trace, so the failure is the caller's.
                (Err(Failed), Continue(())) => {
                    (Cursor { pc: self.pc.sub(1), ..self }, Break(Exit::Failed))
                }
                (Err(Failed), Break(_)) => (self, Break(Exit::FailedOutside)),
            }
        }
    }

    /// Leaves calls, adding each to the failure's trace, up to a handler that catches it.
    #[cold]
    #[inline(never)]
    pub unsafe fn unwind(mut self, machine: &Machine) -> Result<Cursor, Failed> {
        // SAFETY: the cursor is in a call in progress, as is each of its callers. The word before
        // a return address belongs to the call, and the verifier checked the handlers.
        unsafe {
            loop {
                let (function, pc) = (self.function(), self.position(self.pc));
                if machine.status() == Status::Catchable
                    && let Some(handler) =
                        machine.program.module.function(function.id).handler_at(pc)
                {
                    return Ok(Cursor { pc: function.code.add(handler.index()), ..self });
                }
                machine.leave_frame(function.id, pc);
                let caller = self.popped().ok_or(Failed)?;
                self = Cursor { pc: caller.pc.sub(1), ..caller };
            }
        }
    }
}

/// # Safety
/// The values must be as `kind` describes them.
#[inline(always)]
pub unsafe fn trap(machine: &Machine, kind: TrapKind, first: u64, second: u64) -> Flow {
    // SAFETY: the caller's promise is the same.
    unsafe { machine.trap(kind, [first, second, 0]) };
    Break(Exit::Failed)
}
