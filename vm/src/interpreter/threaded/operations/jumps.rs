//! Jumps within a function. Each begins with its [`Target`], which is filled in last.

use std::ops::ControlFlow::Continue;

use dsvm_compiler::scalar::Class;

use super::failure::Check;
use super::inputs::Input;
use super::values::Test;
use crate::interpreter::threaded::cursor::Cursor;
use crate::interpreter::threaded::dispatch::{Flow, Operation, Position};

/// One word of threaded code that holds a position.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct Target(pub Position);

impl Target {
    pub const UNSET: Target = Target(Position::NONE);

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

/// Goes backwards if a test holds, unless the instance has been asked to stop.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Loop<T> {
    pub target: Target,
    pub poll: Check,
    pub test: T,
}

impl<T: Test> Operation for Loop<T> {
    #[inline(always)]
    unsafe fn execute(&self, cursor: &mut Cursor) -> Flow {
        // SAFETY: see `operations`.
        unsafe {
            if !self.test.holds(cursor) {
                return Continue(());
            }
            if cursor.machine().is_asked_to_stop() {
                return cursor.detour(&self.poll, [0, 0]);
            }
            Target::follow(&self.target, cursor);
            cursor.go_on_checked()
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
