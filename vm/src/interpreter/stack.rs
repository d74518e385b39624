//! The interpreters' stack, which never moves.
//!
//! ```text
//! registers of each call ->   (free)   <- [record | frame memory] of each call
//! ```
//!
//! Registers grow up, and a callee's start where its caller put the arguments. Records and frame
//! memory grow down, so one comparison finds that the stack is full.

use std::cell::Cell;
use std::io;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;

use dsvm_compiler::bytecode::{Function, Pc};

use super::Position;
use crate::machine::FunctionState;
use crate::process::Reservation;

/// What a call needs to return. Its function's frame memory follows it.
#[repr(C, align(16))]
pub struct Record {
    pub function: *const FunctionState,
    /// In the caller's threaded code, or else [`Position::outside`] or [`Position::switch`].
    pub return_to: Position,
    pub caller_registers: *mut u64,
    /// Where this call waits, unless machine code has taken it over. It is not written for a call
    /// within threaded code, where the callee's `return_to` tells.
    pub waits_at: MaybeUninit<Option<Pc>>,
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
    /// How many bytes must stay free: all but those that are both allowed and committed.
    withheld: Cell<usize>,
    /// How many bytes calls may use, at both ends together.
    allowed: Cell<usize>,
    /// How many bytes are committed at each end.
    committed: Cell<[usize; 2]>,
    reservation: Reservation,
}

impl Stack {
    /// One in which calls may be allowed up to `bytes`, a multiple of [`Reservation::UNIT`].
    pub fn new(bytes: usize) -> io::Result<Stack> {
        let reservation = Reservation::new(2 * bytes)?;
        let Range { start, end } = reservation.addresses();
        let free = Free {
            registers: with_exposed_provenance_mut(start),
            records: with_exposed_provenance_mut(end),
        };
        let stack = Stack {
            free: Cell::new(free),
            whole: free,
            withheld: Cell::new(2 * bytes),
            allowed: Cell::new(0),
            committed: Cell::new([0, 0]),
            reservation,
        };
        stack.commit(Reservation::UNIT).map(|()| stack)
    }

    /// Lets calls use only `bytes` of it.
    pub fn allow(&self, bytes: usize) {
        self.allowed.set(bytes);
        let usable = self.committed.get().into_iter().fold(bytes, usize::min);
        self.withheld.set(self.reservation.addresses().len() - usable);
    }

    pub fn allowed(&self) -> usize {
        self.allowed.get()
    }

    #[inline]
    pub fn withheld(&self) -> usize {
        self.withheld.get()
    }

    /// How many bytes would be in use with only `free` left.
    pub fn used_with(&self, free: usize) -> usize {
        self.reservation.addresses().len() - free
    }

    /// Makes sure that calls can use `bytes`, which must be allowed.
    pub fn commit(&self, bytes: usize) -> io::Result<()> {
        let whole = self.reservation.addresses();
        let new = bytes.next_power_of_two().min(whole.len() / 2);
        let [registers, records] = self.committed.get();
        if registers < new {
            self.reservation.commit(whole.start + registers..whole.start + new)?;
            self.committed.set([new, records]);
        }
        if records < new {
            self.reservation.commit(whole.end - new..whole.end - records)?;
            self.committed.set([registers.max(new), new]);
        }
        self.allow(self.allowed());
        Ok(())
    }

    /// The committed addresses that no call uses.
    pub fn unused(&self) -> [Range<usize>; 2] {
        let ([registers, records], [low, high]) = (self.in_use(), self.committed.get());
        [registers.end..registers.start + low, records.end - high..records.start]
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
