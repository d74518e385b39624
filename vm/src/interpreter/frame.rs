//! One call on the interpreters' stack.

use std::mem::MaybeUninit;

use dsvm_compiler::bytecode::Pc;

use super::Position;
use super::stack::{Footprint, Free, Record};
use crate::machine::{Failed, FunctionState, Machine};

/// A frame is *live* while its call is in progress on the machine that is passed with it. The two
/// ends of the stack's free part also serve as a frame, on which to push the next.
#[derive(Clone, Copy)]
pub struct Frame {
    pub registers: *mut u64,
    pub record: *mut Record,
}

impl Frame {
    /// Where its arrays and structs lie.
    #[inline(always)]
    pub fn memory(self) -> *mut u8 {
        self.record.wrapping_add(1).cast()
    }

    /// # Safety
    /// The frame must be live.
    #[inline(always)]
    pub unsafe fn function<'a>(self) -> &'a FunctionState {
        // SAFETY: `push` put there a reference into the machine, which outlives its calls.
        unsafe { &*(*self.record).function }
    }

    /// Lets whatever runs next use the stack above this call, and the collector find its roots.
    ///
    /// # Safety
    /// The frame must be live, and the innermost.
    #[inline(always)]
    pub unsafe fn publish(self, machine: &Machine, waits_at: Option<Pc>) {
        // SAFETY: the caller vouches for it, and `may_push` found room for these registers.
        unsafe {
            (*self.record).waits_at.write(waits_at);
            let registers = self.registers.add(self.function().register_count);
            machine.stack.set_free(Free { registers, records: self.record });
        }
    }

    /// Whether the stack has room for a call at `window`, and no stop is requested.
    #[inline(always)]
    pub fn may_push(self, machine: &Machine, window: *mut u64, footprint: Footprint) -> bool {
        // The caller's registers above the window are dead, but must not meet the record either.
        // They lay below the caller's own record, so they are safe again once this call returns.
        self.record.addr() - window.addr() >= footprint.whole() + machine.stack.withheld()
            && !machine.is_asked_to_stop()
    }

    /// The frame of a new call of `callee`, whose registers start at `window`.
    ///
    /// # Safety
    /// `footprint` must be the callee's, and [`Self::may_push`] have agreed.
    #[inline(always)]
    pub unsafe fn push(
        self,
        callee: &FunctionState,
        window: *mut u64,
        footprint: Footprint,
        return_to: Position,
    ) -> Frame {
        let (caller_registers, waits_at) = (self.registers, MaybeUninit::uninit());
        // SAFETY: that test leaves the record inside the stack, and frames keep it aligned.
        unsafe {
            let record = self.record.byte_sub(footprint.below());
            record.write(Record { function: callee, return_to, caller_registers, waits_at });
            Frame { registers: window, record }
        }
    }

    /// The same, after growing the stack if need be. Begins a failure if it cannot, or on a request to stop.
    ///
    /// # Safety
    /// The frame must be the innermost, and `window` lie among its registers or just above them.
    pub unsafe fn push_checked(
        self,
        machine: &Machine,
        callee: &FunctionState,
        window: *mut u64,
        return_to: Position,
    ) -> Result<Frame, Failed> {
        let footprint = Footprint::of(machine.program.module.function(callee.id));
        if !self.may_push(machine, window, footprint) {
            let used = machine.stack.used_with(self.record.addr() - window.addr());
            let needed = used + footprint.whole();
            machine.grow_stack(needed, || machine.stack.commit(needed))?;
        }
        // SAFETY: there is room now.
        Ok(unsafe { self.push(callee, window, footprint, return_to) })
    }

    /// The caller's frame, and where that goes on.
    ///
    /// # Safety
    /// The frame must be live or have only just ended, and `footprint` be its function's.
    #[inline(always)]
    pub unsafe fn caller(self, footprint: Footprint) -> (Frame, Position) {
        // SAFETY: `push` wrote the record this far below the caller's.
        unsafe {
            let Record { return_to, caller_registers, .. } = self.record.read();
            let record = self.record.byte_add(footprint.below());
            (Frame { registers: caller_registers, record }, return_to)
        }
    }
}
