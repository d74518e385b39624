//! Where the interpreter is, and how that changes at calls and returns.

use dsvm_compiler::abi::Context;
use dsvm_compiler::scalar::{Class, as_f32, from_f32};

use super::dispatch::Position;
use crate::interpreter::frame::Frame;
use crate::interpreter::stack::{Footprint, Record};
use crate::machine::Machine;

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
    pub fn frame(&self) -> Frame {
        Frame { registers: self.registers, record: self.record }
    }

    #[inline(always)]
    pub fn frame_memory(&self) -> *mut u8 {
        self.frame().memory()
    }

    /// # Safety
    /// The cursor's context must be that of a machine which outlives `'a`.
    #[inline(always)]
    pub unsafe fn machine<'a>(&self) -> &'a Machine {
        // SAFETY: the caller's promise is the same.
        unsafe { Machine::from_context(self.context) }
    }

    #[inline(always)]
    pub fn move_to(&mut self, frame: Frame, position: Position) {
        (self.registers, self.record, self.position) = (frame.registers, frame.record, position);
    }

    /// Moves to the caller, just after its call.
    ///
    /// # Safety
    /// The cursor's frame must be live, and `footprint` its function's.
    #[inline(always)]
    pub unsafe fn exit(&mut self, footprint: Footprint) {
        // SAFETY: the caller's promise is the same.
        let (caller, position) = unsafe { self.frame().caller(footprint) };
        self.move_to(caller, position);
    }
}
