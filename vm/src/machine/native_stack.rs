//! The stack on which an instance runs, in every tier, and on which it calls the host's functions.
//!
//! ```text
//! (reserved)   [headroom | what scripts may use]
//!                        ^ limit               ^ top
//! ```
//!
//! Scripts check their depth against the limit, which moves down as they need more.

use std::cell::Cell;
use std::io;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

use self::platform::Memory;
use crate::process::Reservation;
use crate::process::sanitizer::Sanitizer;

/// Below the limit: for host functions as much as a main thread usually has, and for dsvm's own
/// frames a little more.
const HEADROOM: usize = (8 << 20) + 4 * Reservation::UNIT;

pub struct NativeStack {
    memory: Memory,
    top: usize,
    /// How far below the top the limit may be, as that much and the headroom are committed.
    committed: Cell<usize>,
    most: usize,
    sanitizer: Option<Sanitizer>,
}

impl NativeStack {
    /// One in which scripts may use up to `bytes`, a multiple of [`Reservation::UNIT`].
    pub fn new(bytes: usize) -> io::Result<NativeStack> {
        let memory = Memory::new(bytes + HEADROOM)?;
        let top = memory.top();
        memory.commit(top - Reservation::UNIT - HEADROOM..top)?;
        let committed = Cell::new(Reservation::UNIT);
        Ok(NativeStack { memory, top, committed, most: bytes, sanitizer: Sanitizer::find() })
    }

    #[inline(always)]
    pub fn top(&self) -> usize {
        self.top
    }

    /// The lowest stack pointer for scripts that are `allowed` so many bytes, until it grows.
    pub fn limit(&self, allowed: usize) -> usize {
        self.top - allowed.min(self.committed.get())
    }

    fn addresses(&self) -> Range<usize> {
        self.top - self.most - HEADROOM..self.top
    }

    /// Whether only [`Self::run`] may switch to it.
    pub fn must_announce_switches(&self) -> bool {
        self.sanitizer.is_some()
    }

    /// Makes sure that scripts can use `bytes`, which must be allowed.
    pub fn commit(&self, bytes: usize) -> io::Result<()> {
        let (old, new) = (self.committed.get(), bytes.next_power_of_two().min(self.most));
        if new > old {
            self.memory.commit(self.top - HEADROOM - new..self.top - HEADROOM - old)?;
            self.committed.set(new);
        }
        Ok(())
    }

    /// How many bytes of it are in use, if the thread is on it.
    #[inline(always)]
    pub fn depth(&self) -> Option<usize> {
        let marker = 0_u8;
        let position = (&raw const marker).addr();
        self.addresses().contains(&position).then(|| self.top - position)
    }

    /// The committed addresses below the caller.
    pub fn unused(&self) -> Range<usize> {
        self.top - self.committed.get() - HEADROOM..self.top - self.depth().unwrap_or(0)
    }

    /// Runs `work` on this stack. Unless the thread is on it already, nothing else may be.
    #[inline]
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        match self.sanitizer {
            _ if self.depth().is_some() => work(),
            None => self.memory.switch(work),
            Some(sanitizer) => self.run_announced(sanitizer, work),
        }
    }

    #[cold]
    fn run_announced<T>(&self, sanitizer: Sanitizer, work: impl FnOnce() -> T) -> T {
        let (mut work, mut outcome) = (Some(work), None);
        let mut run =
            || outcome = work.take().map(|work| panic::catch_unwind(AssertUnwindSafe(work)));
        sanitizer.announce(self.addresses(), &mut run, |inside| self.memory.switch(inside));
        outcome.expect("it has run").unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}

#[cfg(unix)]
mod platform {
    use dsvm_stack::{Stack, StackPointer, ValgrindStackRegistration};

    use super::*;

    pub struct Memory {
        _registration: ValgrindStackRegistration,
        reservation: Reservation,
    }

    impl Memory {
        pub fn new(bytes: usize) -> io::Result<Memory> {
            // The lowest unit is never committed, and so is a guard.
            let reservation = Reservation::new(Reservation::UNIT + bytes)?;
            let addresses = reservation.addresses();
            let start = std::ptr::with_exposed_provenance_mut(addresses.start);
            let _registration = ValgrindStackRegistration::new(start, addresses.len());
            Ok(Memory { _registration, reservation })
        }

        pub fn top(&self) -> usize {
            self.reservation.addresses().end
        }

        pub fn commit(&self, piece: Range<usize>) -> io::Result<()> {
            self.reservation.commit(piece)
        }

        #[inline]
        pub fn switch<T>(&self, work: impl FnOnce() -> T) -> T {
            dsvm_stack::on_stack(self, work)
        }
    }

    // SAFETY: `NativeStack::new` commits the top, and what is not committed serves as a guard.
    unsafe impl Stack for &Memory {
        #[inline]
        fn base(&self) -> StackPointer {
            StackPointer::new(self.top()).unwrap_or(StackPointer::MAX)
        }

        #[inline]
        fn limit(&self) -> StackPointer {
            StackPointer::new(self.reservation.addresses().start).unwrap_or(StackPointer::MIN)
        }
    }
}

/// Windows grows a stack by itself, and has to know its layout.
#[cfg(not(unix))]
mod platform {
    use std::cell::RefCell;

    use dsvm_stack::{DefaultStack, Stack};

    use super::*;

    pub struct Memory(RefCell<DefaultStack>);

    impl Memory {
        pub fn new(bytes: usize) -> io::Result<Memory> {
            Ok(Memory(RefCell::new(DefaultStack::new(bytes)?)))
        }

        pub fn top(&self) -> usize {
            self.0.borrow().base().get()
        }

        pub fn commit(&self, _: Range<usize>) -> io::Result<()> {
            Ok(())
        }

        pub fn switch<T>(&self, work: impl FnOnce() -> T) -> T {
            dsvm_stack::on_stack(&mut *self.0.borrow_mut(), work)
        }
    }
}
