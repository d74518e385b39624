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
use std::ops::Range;

use dsvm_compiler::bytecode::Function;
use memmap2::MmapMut;

use super::dispatch::Position;
use crate::machine::FunctionState;

/// What a call needs to return. Its function's frame memory follows it.
#[repr(C, align(16))]
pub struct Record {
    pub function: *const FunctionState,
    pub return_to: Position,
    pub caller_registers: *mut u64,
}

/// How much of the stack one call of a function takes. The verifier's limits keep it in 32 bits.
#[derive(Clone, Copy)]
pub struct Footprint {
    whole: u32,
    below: u32,
}

impl Footprint {
    #[inline]
    pub fn of(function: &Function) -> Footprint {
        let below = size_of::<Record>() as u32 + function.frame_bytes;
        Footprint { whole: below + function.register_count * size_of::<u64>() as u32, below }
    }

    /// The bytes at both ends.
    #[inline(always)]
    pub fn whole(self) -> usize {
        self.whole as usize
    }

    /// The bytes of its record and its frame memory.
    #[inline(always)]
    pub fn below(self) -> usize {
        self.below as usize
    }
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
    whole: Free,
    /// How many bytes must stay free, because the memory limit has given them to others.
    withheld: Cell<usize>,
    mapping: MmapMut,
}

impl Stack {
    pub fn new(bytes: usize) -> io::Result<Stack> {
        let mut mapping = MmapMut::map_anon(bytes.next_multiple_of(align_of::<Record>()))?;
        let whole = mapping.as_mut_ptr_range();
        let free = Free { registers: whole.start.cast(), records: whole.end.cast() };
        Ok(Stack { free: Cell::new(free), whole: free, withheld: Cell::new(0), mapping })
    }

    /// Lets calls use only `bytes` of it.
    pub fn allow(&self, bytes: usize) {
        self.withheld.set(self.mapping.len().saturating_sub(bytes));
    }

    pub fn allowed(&self) -> usize {
        self.mapping.len() - self.withheld()
    }

    #[inline]
    pub fn withheld(&self) -> usize {
        self.withheld.get()
    }

    /// The addresses of the registers, and of the records with their frame memory.
    pub fn in_use(&self) -> [Range<usize>; 2] {
        let free = self.free();
        [
            self.whole.registers.expose_provenance()..free.registers.addr(),
            free.records.addr()..self.whole.records.addr(),
        ]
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
