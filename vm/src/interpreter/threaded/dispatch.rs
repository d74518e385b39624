//! Going from one operation to the next.
//!
//! Each operation has a [`Handler`], which takes the whole [`Cursor`] in machine registers and ends
//! by calling the next one. An optimising compiler makes those calls jumps, but Rust does not
//! promise that, so nothing relies on it: every call, return and back edge, and at least every
//! [`LONGEST_RUN`]th operation, looks at the stack pointer. If that has sunk, the cursor is
//! *parked*, the handlers all return, and [`Dispatcher::run`] starts afresh.

use std::cell::Cell;
use std::ops::ControlFlow::{self, Break};

use dsvm_compiler::abi::Context;

use super::cursor::Cursor;
use crate::interpreter::stack::Record;
use crate::machine::Failed;

/// Whether a handler calls the next. Where the stack pointer cannot be read, each parks instead.
const CHAINS: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));

/// The most operations that may run with no look at the stack pointer. A debug build's handlers
/// really do call each other, and their frames are large.
pub const LONGEST_RUN: u8 = if cfg!(debug_assertions) { 12 } else { 48 };

/// How far the stack pointer may sink before the handlers return.
const SLACK_BYTES: usize = 4096;

/// Performs the operation at its position, and goes on. The arguments are a cursor's fields.
pub type Handler = unsafe fn(Position, *mut u64, *mut Context, *mut Record, u64, f64, f32);

/// The address of an operation in threaded code.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Position(pub(super) *const Handler);

impl Position {
    /// No place at all.
    pub const NONE: Position = Position(std::ptr::null());
}

/// An operation as it lies in threaded code.
#[repr(C, align(8))]
pub struct Threaded<O> {
    handler: Handler,
    pub operation: O,
}

impl<O: Operation> Threaded<O> {
    pub const fn new(operation: O) -> Threaded<O> {
        Threaded { handler: handle::<O>, operation }
    }

    pub const fn position(&'static self) -> Position {
        Position(std::ptr::from_ref(self).cast())
    }
}

/// Control has gone elsewhere and come back, so the handler must return at once.
pub struct Diverted;

/// `Continue` leads to the operation that follows.
pub type Flow<T = ()> = ControlFlow<Diverted, T>;

pub trait Operation: Copy + 'static {
    /// # Safety
    /// `cursor` must have been valid at this operation, and now be just past it.
    unsafe fn execute(&self, cursor: &mut Cursor) -> Flow;
}

/// The [`Handler`] of `O`.
///
/// # Safety
/// The arguments must make a valid cursor, at an `O`.
unsafe fn handle<O: Operation>(
    position: Position,
    registers: *mut u64,
    context: *mut Context,
    record: *mut Record,
    integer: u64,
    double: f64,
    single: f32,
) {
    let threaded = position.0.cast::<Threaded<O>>();
    // SAFETY: the caller vouches for the cursor, the program keeps the code, and an operation that
    // continues leaves the cursor valid.
    unsafe {
        let position = Position(threaded.add(1).cast());
        let mut cursor = Cursor { position, registers, context, record, integer, double, single };
        if (*threaded).operation.execute(&mut cursor).is_continue() {
            let _ = cursor.go_on();
        }
    }
}

/// The rare part of an operation, which is kept out of its handler.
pub trait Detour {
    /// Says where to go on. The cursor has no position, and no last results.
    ///
    /// # Safety
    /// `cursor` must be otherwise valid at the operation of which this is a part.
    unsafe fn take(&self, cursor: Cursor, values: [u64; 2]) -> Next;
}

/// Takes the cursor in pieces, so that a handler can jump here and needs no frame of its own.
#[cold]
#[inline(never)]
unsafe fn take_detour<D: Detour>(
    detour: &D,
    registers: *mut u64,
    context: *mut Context,
    record: *mut Record,
    first: u64,
    second: u64,
) {
    let cursor = Cursor::new(Position::NONE, registers, context, record);
    // SAFETY: `Cursor::detour`, the only caller, has the same promise made to it.
    unsafe { cursor.machine().dispatcher.next.set(detour.take(cursor, [first, second])) };
}

/// What to do once the handlers have returned.
#[derive(Clone, Copy)]
pub enum Next {
    Resume(Cursor),
    /// The call from outside has ended.
    Finish(Result<(), Failed>),
}

/// An instance's state between handlers.
pub struct Dispatcher {
    next: Cell<Next>,
    /// The stack pointer below which handlers park.
    floor: Cell<usize>,
}

impl Default for Dispatcher {
    fn default() -> Dispatcher {
        Dispatcher { next: Cell::new(Next::Finish(Ok(()))), floor: Cell::new(0) }
    }
}

impl Dispatcher {
    /// Runs until the call from outside has ended.
    ///
    /// # Safety
    /// `cursor` must be valid, and belong to the same machine.
    #[inline]
    pub(super) unsafe fn run(&self, mut cursor: Cursor) -> Result<(), Failed> {
        let outer_floor = self.floor.replace(stack_pointer().saturating_sub(SLACK_BYTES));
        let outcome = loop {
            // SAFETY: the cursor is valid at first, and only valid ones are parked.
            unsafe { cursor.call_handler() };
            match self.next.get() {
                Next::Resume(parked) => cursor = parked,
                Next::Finish(outcome) => break outcome,
            }
        };
        self.floor.set(outer_floor);
        outcome
    }
}

// Every function here needs a valid cursor.
impl Cursor {
    #[inline(always)]
    unsafe fn call_handler(&self) {
        let Cursor { position, registers, context, record, integer, double, single } = *self;
        // SAFETY: `Threaded::new` gave the operation the handler for its own type.
        unsafe { position.0.read()(position, registers, context, record, integer, double, single) }
    }

    /// Goes on at the cursor's position.
    #[inline(always)]
    pub unsafe fn go_on(&self) -> Flow {
        // SAFETY: see above.
        unsafe {
            if !CHAINS {
                return self.leave(Next::Resume(*self));
            }
            self.call_handler();
        }
        // Keeps that a real call, so that this crate's tests show the stack to be bounded anyway.
        #[cfg(test)]
        std::hint::black_box(self);
        Break(Diverted)
    }

    /// The same, after a look at the stack pointer.
    #[inline(always)]
    pub unsafe fn go_on_checked(&self) -> Flow {
        // SAFETY: see above.
        unsafe {
            if CHAINS && stack_pointer() < self.machine().dispatcher.floor.get() {
                let Cursor { position, registers, context, record, integer, double, single } =
                    *self;
                park(position, registers, context, record, integer, double, single);
                return Break(Diverted);
            }
            self.go_on()
        }
    }

    /// Returns from every handler, to do `next`.
    #[inline(always)]
    pub unsafe fn leave(&self, next: Next) -> Flow {
        // SAFETY: see above.
        unsafe { self.machine() }.dispatcher.next.set(next);
        Break(Diverted)
    }

    /// Goes on wherever `detour`, a part of the current operation, says.
    #[inline(always)]
    pub unsafe fn detour<T>(&self, detour: &impl Detour, [first, second]: [u64; 2]) -> Flow<T> {
        // SAFETY: see above.
        unsafe { take_detour(detour, self.registers, self.context, self.record, first, second) };
        Break(Diverted)
    }
}

#[cold]
#[inline(never)]
unsafe fn park(
    position: Position,
    registers: *mut u64,
    context: *mut Context,
    record: *mut Record,
    integer: u64,
    double: f64,
    single: f32,
) {
    let cursor = Cursor { position, registers, context, record, integer, double, single };
    // SAFETY: `go_on_checked`, the only caller, has a valid cursor.
    let _ = unsafe { cursor.leave(Next::Resume(cursor)) };
}

/// The address of a local would do, but taking one stops the compiler from making calls jumps.
#[inline(always)]
fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: it only copies a register.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags));
    }
    // SAFETY: likewise.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    {
        pointer = 0;
    }
    pointer
}
