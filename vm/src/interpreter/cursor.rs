//! Where the interpreter is, and how that changes at calls and returns.

use std::mem::MaybeUninit;

use dsvm_compiler::bytecode::Pc;
use dsvm_compiler::scalar::{Class, as_f32, from_f32};
use dsvm_jit::abi::Context;

use super::dispatch::Position;
use super::stack::{Footprint, Free, Record};
use crate::machine::{Failed, FunctionState, Machine};

/// All of the interpreter's state, which stays in machine registers.
///
/// A cursor is *valid* when `context` is a live machine's, `position` is at an operation of the
/// function that `record` names, `registers` has room for that function's, and they and the last
/// results hold what the translation expects there.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub position: Position,
    pub registers: *mut u64,
    pub context: *mut Context,
    pub record: *mut Record,
    /// The last result of each sort. Its register has it too, but reading that would have to wait
    /// for the store.
    pub integer: u64,
    pub double: f64,
    pub single: f32,
}

impl Cursor {
    /// A cursor with no last results.
    #[inline(always)]
    pub fn new(
        position: Position,
        registers: *mut u64,
        context: *mut Context,
        record: *mut Record,
    ) -> Cursor {
        Cursor { position, registers, context, record, integer: 0, double: 0.0, single: 0.0 }
    }

    #[inline(always)]
    pub fn last(&self, class: Class) -> u64 {
        match class {
            Class::I32 | Class::I64 | Class::Ptr => self.integer,
            Class::F64 => self.double.to_bits(),
            Class::F32 => from_f32(self.single),
        }
    }

    #[inline(always)]
    pub fn set_last(&mut self, class: Class, bits: u64) {
        match class {
            Class::I32 | Class::I64 | Class::Ptr => self.integer = bits,
            Class::F64 => self.double = f64::from_bits(bits),
            Class::F32 => self.single = as_f32(bits),
        }
    }

    /// Makes `bits` the last result, whatever its class.
    #[inline(always)]
    pub fn set_every_last(&mut self, bits: u64) {
        (self.integer, self.double, self.single) = (bits, f64::from_bits(bits), as_f32(bits));
    }

    /// Spares a handler that calls out of the interpreter from saving the last results.
    #[inline(always)]
    pub fn forget_last(&mut self) {
        self.set_every_last(0);
    }

    #[inline(always)]
    pub fn frame_memory(&self) -> *mut u8 {
        self.record.wrapping_add(1).cast()
    }

    /// # Safety
    /// The cursor's context must be that of a machine which outlives `'a`.
    #[inline(always)]
    pub unsafe fn machine<'a>(&self) -> &'a Machine {
        // SAFETY: the caller's promise is the same.
        unsafe { Machine::from_context(self.context) }
    }

    /// # Safety
    /// The cursor's record must be that of a call in progress.
    #[inline(always)]
    pub unsafe fn function<'a>(&self) -> &'a FunctionState {
        // SAFETY: `enter` put there a reference into the machine, which outlives its calls.
        unsafe { &*(*self.record).function }
    }

    /// Lets whatever runs next use the stack above this call, and the collector find its roots.
    ///
    /// # Safety
    /// The cursor must be valid.
    #[inline(always)]
    pub unsafe fn publish(&self, waits_at: Option<Pc>) {
        // SAFETY: the caller vouches for it, and `may_enter` found room for these registers.
        unsafe {
            (*self.record).waits_at.write(waits_at);
            let registers = self.registers.add(self.function().register_count);
            self.machine().stack.set_free(Free { registers, records: self.record });
        }
    }

    /// Whether the stack has room for a call at `window`, and no stop is requested.
    ///
    /// # Safety
    /// As for [`Self::machine`].
    #[inline(always)]
    pub unsafe fn may_enter(&self, window: *mut u64, footprint: Footprint) -> bool {
        // SAFETY: the caller's promise is the same.
        let machine = unsafe { self.machine() };
        // The caller's registers above the window are dead, but must not meet the record either.
        // They lay below the caller's own record, so they are safe again once this call returns.
        self.record.addr() - window.addr() >= footprint.whole() + machine.stack.withheld()
            && !machine.is_asked_to_stop()
    }

    /// Grows the stack for a call that [`Self::may_enter`] has refused, or begins a failure.
    ///
    /// # Safety
    /// As for [`Self::machine`].
    #[cold]
    pub unsafe fn make_room(&self, window: *mut u64, footprint: Footprint) -> Result<(), Failed> {
        // SAFETY: the caller's promise is the same.
        let machine = unsafe { self.machine() };
        let needed =
            machine.stack.used_with(self.record.addr() - window.addr()) + footprint.whole();
        machine.grow_stack(needed, || machine.stack.commit(needed))
    }

    /// Moves to the start of a new call of `callee`, which will return to the current position.
    ///
    /// # Safety
    /// `footprint` must be the callee's, and [`Self::may_enter`] or [`Self::make_room`] have agreed.
    #[inline(always)]
    pub unsafe fn enter(&mut self, callee: &FunctionState, window: *mut u64, footprint: Footprint) {
        let record = Record {
            function: callee,
            return_to: self.position,
            caller_registers: self.registers,
            waits_at: MaybeUninit::uninit(),
        };
        // SAFETY: that test leaves the record inside the stack, and frames keep it aligned.
        unsafe {
            self.record = self.record.byte_sub(footprint.below());
            self.record.write(record);
        }
        (self.position, self.registers) = (callee.start.get(), window);
    }

    /// Moves to the caller, just after its call.
    ///
    /// # Safety
    /// The cursor's record must be that of a call in progress, and `footprint` its function's.
    #[inline(always)]
    pub unsafe fn exit(&mut self, footprint: Footprint) {
        // SAFETY: `enter` wrote the record this far below the caller's.
        unsafe {
            let Record { return_to, caller_registers, .. } = self.record.read();
            (self.position, self.registers) = (return_to, caller_registers);
            self.record = self.record.byte_add(footprint.below());
        }
    }
}
