//! Failing, and finding who catches that.

use dsvm_compiler::bytecode::Pc;
use dsvm_jit::abi::{Status, TrapKind};

use super::calls::{Call, outside};
use super::inputs::Slot;
use crate::interpreter::cursor::Cursor;
use crate::interpreter::dispatch::{Detour, Flow, Next, Operation};
use crate::interpreter::stack::Footprint;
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
                let id = self.function().id;
                if machine.status() == Status::Catchable
                    && let Some(handler) = program.module.function(id).handler_at(pc)
                {
                    self.position = program.translation(id).handler(handler);
                    return Next::Resume(self);
                }
                machine.leave_frame(id, pc);
                let Some(call) = self.abandon() else { return Next::Finish(Err(Failed)) };
                pc = call;
            }
        }
    }

    /// Moves to the caller, and says where its call is, unless that is outside the interpreter.
    pub unsafe fn abandon(&mut self) -> Option<Pc> {
        // SAFETY: the cursor is in a call in progress, which a `Call` made if not the outside.
        unsafe {
            self.exit(self.footprint());
            (self.position != outside()).then(|| Call::before(self.position).pc)
        }
    }

    /// That of the current function.
    pub unsafe fn footprint(&self) -> Footprint {
        // SAFETY: the cursor is in a call in progress.
        unsafe { Footprint::of(self.machine().program.module.function(self.function().id)) }
    }
}
