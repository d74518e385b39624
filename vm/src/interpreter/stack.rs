//! The interpreter's stack, which never moves.
//!
//! ```text
//! registers of each call ->   (free)   <- [record | frame memory] of each call
//! ```
//!
//! Registers grow up, and a callee's start where its caller put the arguments. Records and frame
//! memory grow down, so one comparison finds that the stack is full.

use std::cell::Cell;
use std::io;

use memmap2::MmapMut;

use crate::machine::FunctionState;

/// What a call needs to return. Its function's frame memory follows it.
#[repr(C, align(16))]
pub struct Record {
    pub function: *const FunctionState,
    /// Null if the call came from outside the interpreter.
    pub return_to: *const u32,
    pub caller_registers: *mut u64,
}

/// The part of the stack that no call uses.
#[derive(Clone, Copy)]
pub struct Free {
    pub registers: *mut u64,
    pub records: *mut Record,
}

pub struct Stack {
    /// Brought up to date only when control leaves the interpreter.
    free: Cell<Free>,
    _mapping: MmapMut,
}

impl Stack {
    pub fn new(bytes: usize) -> io::Result<Stack> {
        let mut mapping = MmapMut::map_anon(bytes.next_multiple_of(align_of::<Record>()))?;
        let whole = mapping.as_mut_ptr_range();
        let free = Free { registers: whole.start.cast(), records: whole.end.cast() };
        Ok(Stack { free: Cell::new(free), _mapping: mapping })
    }

    #[inline]
    pub fn free(&self) -> Free {
        self.free.get()
    }

    #[inline]
    pub fn set_free(&self, free: Free) {
        self.free.set(free);
    }
}
