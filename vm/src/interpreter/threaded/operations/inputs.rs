//! Where an operation finds an operand.

use dsvm_compiler::abi::Context;
use dsvm_compiler::bytecode::Reg;
use dsvm_compiler::scalar::Class;

use crate::interpreter::memory::bits;
use crate::interpreter::threaded::cursor::Cursor;

pub trait Input: Copy + 'static {
    /// The value, which is of `class`.
    unsafe fn read(&self, cursor: &Cursor, class: Class) -> u64;
}

/// A register, as its distance in bytes from the first.
#[derive(Clone, Copy)]
pub struct Slot(u32);

impl Slot {
    pub const fn of(reg: Reg) -> Slot {
        Slot(reg.0 * size_of::<u64>() as u32)
    }

    #[inline(always)]
    pub unsafe fn address(self, cursor: &Cursor) -> *mut u64 {
        // SAFETY: the verifier refused registers outside the frame, for which the call has room.
        unsafe { cursor.registers.byte_add(self.0 as usize) }
    }

    /// This register and the next.
    #[inline(always)]
    pub unsafe fn read_pair(self, cursor: &Cursor) -> [u64; 2] {
        // SAFETY: the verifier checked both. They were written apart, so one wide load would stall.
        unsafe { [self.address(cursor).read(), self.address(cursor).add(1).read_volatile()] }
    }

    #[inline(always)]
    pub unsafe fn write(self, cursor: &Cursor, bits: u64) {
        // SAFETY: as in `address`.
        unsafe { self.address(cursor).write(bits) }
    }
}

impl Input for Slot {
    #[inline(always)]
    unsafe fn read(&self, cursor: &Cursor, _: Class) -> u64 {
        // SAFETY: as in `address`.
        unsafe { self.address(cursor).read() }
    }
}

/// The last result of its class.
#[derive(Clone, Copy)]
pub struct Last;

impl Input for Last {
    #[inline(always)]
    unsafe fn read(&self, cursor: &Cursor, class: Class) -> u64 {
        cursor.last(class)
    }
}

#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Constant(pub u64);

impl Input for Constant {
    #[inline(always)]
    unsafe fn read(&self, _: &Cursor, _: Class) -> u64 {
        self.0
    }
}

/// The address of this offset among the globals.
#[derive(Clone, Copy)]
pub struct Global(pub u32);

impl Input for Global {
    #[inline(always)]
    unsafe fn read(&self, cursor: &Cursor, _: Class) -> u64 {
        bits(cursor.context.cast()) + Context::GLOBALS_OFFSET as u64 + u64::from(self.0)
    }
}

/// The address of this offset in the call's frame memory.
#[derive(Clone, Copy)]
pub struct Local(pub u32);

impl Input for Local {
    #[inline(always)]
    unsafe fn read(&self, cursor: &Cursor, _: Class) -> u64 {
        bits(cursor.frame_memory()) + u64::from(self.0)
    }
}
