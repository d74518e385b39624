//! Jumps within a function. Each begins with its [`Target`], which is filled in last.

use std::ops::ControlFlow::Continue;

use dsvm_compiler::bytecode::Pc;
use dsvm_compiler::scalar::Class;
use dsvm_jit::abi::TrapKind;

use super::failure::Check;
use super::inputs::Input;
use super::values::Test;
use crate::interpreter::cursor::Cursor;
use crate::interpreter::dispatch::{Detour, Flow, Next, Operation, Position};
use crate::machine::Failed;

/// One word of threaded code that holds a position.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct Target(pub Position);

impl Target {
    pub const UNSET: Target = Target(Position(std::ptr::null()));

    /// The load is volatile so that it stays behind its branch. A conditional move would leave the
    /// choice to the next dispatch, where a wrong guess is found later.
    #[inline(always)]
    unsafe fn follow(target: *const Target, cursor: &mut Cursor) {
        // SAFETY: the caller takes it from the current operation.
        cursor.position = unsafe { target.read_volatile() }.0;
    }
}

/// Goes forwards if a test holds.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Jump<T> {
    pub target: Target,
    pub test: T,
}

impl<T: Test> Operation for Jump<T> {
    #[inline(always)]
    unsafe fn execute(&self, cursor: &mut Cursor) -> Flow {
        // SAFETY: see `operations`.
        unsafe {
            if !self.test.holds(cursor) {
                return Continue(());
            }
            Target::follow(&self.target, cursor);
            cursor.go_on()
        }
    }
}

/// Goes backwards if a test holds, which ends a turn of a loop.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Loop<T> {
    pub edge: BackEdge,
    pub test: T,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct BackEdge {
    pub target: Target,
    /// The same place in the bytecode.
    pub header: Pc,
    pub pc: Pc,
}

impl<T: Test> Operation for Loop<T> {
    #[inline(always)]
    unsafe fn execute(&self, cursor: &mut Cursor) -> Flow {
        // SAFETY: see `operations`.
        unsafe {
            if !self.test.holds(cursor) {
                return Continue(());
            }
            if cursor.function().heat.turns.count() || cursor.machine().is_asked_to_stop() {
                return cursor.detour(&self.edge, [0, 0]);
            }
            Target::follow(&self.edge.target, cursor);
            cursor.go_on_checked()
        }
    }
}

/// Stops, or goes on at the loop's header: in machine code, if there is any.
impl Detour for BackEdge {
    unsafe fn take(&self, mut cursor: Cursor, _: [u64; 2]) -> Next {
        cursor.position = self.target.0;
        // SAFETY: see `operations`. Code that was compiled for the header expects exactly this
        // call's registers and frame memory, and leaves its results in the first registers.
        unsafe {
            let (machine, function) = (cursor.machine(), cursor.function());
            let heat = &function.heat;
            if machine.is_asked_to_stop() {
                if heat.turns.is_at_mark() {
                    heat.turns.set_mark(0);
                }
                return Check { kind: TrapKind::Polled, pc: self.pc }.take(cursor, [0, 0]);
            }
            let Some(entry) = heat.at_turn_mark(&machine.program, function.id, self.header) else {
                return Next::Resume(cursor);
            };
            cursor.publish(None);
            if machine.enter_native(entry, cursor.registers, cursor.frame_memory()).is_err() {
                // Machine code has put this call into the trace, so the failure is the caller's.
                return match cursor.abandon() {
                    Some(call) => cursor.unwind(call),
                    None => Next::Finish(Err(Failed)),
                };
            }
            cursor.set_every_last(cursor.registers.read());
            cursor.exit(cursor.footprint());
            Next::Resume(cursor)
        }
    }
}

/// Jumps by the `count` targets that follow it, or else to `otherwise`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Switch<I> {
    pub otherwise: Target,
    pub index: I,
    pub count: u32,
}

impl<I: Input> Operation for Switch<I> {
    #[inline(always)]
    unsafe fn execute(&self, cursor: &mut Cursor) -> Flow {
        // SAFETY: see `operations`. The translation put the table where the cursor now is.
        unsafe {
            let index = self.index.read(cursor, Class::I64);
            if index < self.count.into() {
                Target::follow(cursor.position.0.cast::<Target>().add(index as usize), cursor);
            } else {
                std::hint::cold_path();
                Target::follow(&self.otherwise, cursor);
            }
            cursor.go_on()
        }
    }
}

/// Looks at the stack pointer, in a long run of operations that do not.
#[derive(Clone, Copy)]
pub struct Checkpoint;

impl Operation for Checkpoint {
    #[inline(always)]
    unsafe fn execute(&self, cursor: &mut Cursor) -> Flow {
        // SAFETY: see `operations`.
        unsafe { cursor.go_on_checked() }
    }
}

/// Fails if the instance has been asked to stop.
#[derive(Clone, Copy)]
pub struct Poll(pub Check);

impl Operation for Poll {
    #[inline(always)]
    unsafe fn execute(&self, cursor: &mut Cursor) -> Flow {
        // SAFETY: see `operations`.
        unsafe {
            if cursor.machine().is_asked_to_stop() {
                return cursor.detour(&self.0, [0, 0]);
            }
        }
        Continue(())
    }
}
