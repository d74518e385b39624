//! Failing, and finding who catches that.

use dsvm_compiler::abi::{Status, TrapKind};
use dsvm_compiler::bytecode::Pc;

use super::inputs::Slot;
use crate::interpreter::stack::Footprint;
use crate::interpreter::threaded::cursor::Cursor;
use crate::interpreter::threaded::dispatch::{Detour, Flow, Next, Operation};
use crate::machine::Failed;

/// What it means if a check does not hold. The detour's values must be as `kind` describes them.
#[derive(Clone, Copy)]
pub struct Check {
    pub kind: TrapKind,
    pub pc: Pc,
}

impl Detour for Check {
    unsafe fn take(&self, cursor: Cursor, [first, second]: [u64; 2]) -> Next {
        // SAFETY: see `operations`. The translation chose the kind that suits the operation.
        unsafe {
            cursor.machine().trap(self.kind, [first, second, 0]);
            cursor.unwind(self.pc)
        }
    }
}

#[derive(Clone, Copy)]
pub struct Fail {
    pub message: Slot,
    pub check: Check,
}

impl Operation for Fail {
    #[inline(always)]
    unsafe fn execute(&self, cursor: &mut Cursor) -> Flow {
        // SAFETY: see `operations`.
        unsafe { cursor.detour(&self.check, self.message.read_pair(cursor)) }
    }
}

impl Cursor {
    /// Leaves calls, adding each to the failure's trace, up to a handler that catches it. The
    /// innermost has failed at `pc`.
    #[cold]
    pub unsafe fn unwind(mut self, mut pc: Pc) -> Next {
        // SAFETY: the cursor is in a call in progress, as is each of its callers.
        unsafe {
            let machine = self.machine();
            let program = &machine.program;
            loop {
                let id = self.frame().function().id;
                if machine.status() == Status::Catchable
                    && let Some(handler) = program.module.function(id).handler_at(pc)
                {
                    self.position = program.translation(id).entry_at(handler);
                    return Next::Resume(self);
                }
                machine.leave_frame(id, pc);
                self.exit(Footprint::of(program.module.function(id)));
                let Some(call) = self.position.call_before() else {
                    return Next::Finish(Err(Failed));
                };
                pc = call;
            }
        }
    }
}
