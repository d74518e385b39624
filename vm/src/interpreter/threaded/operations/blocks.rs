//! Copying and clearing structs and arrays.

use std::mem::MaybeUninit;
use std::ops::ControlFlow::Continue;

use dsvm_compiler::bytecode::MemKind;
use dsvm_compiler::scalar::Class;

use super::inputs::{Input, Slot};
use super::known::Known;
use crate::interpreter::memory::address;
use crate::interpreter::threaded::cursor::Cursor;
use crate::interpreter::threaded::dispatch::{Flow, Operation};

/// Copies a whole number of units, one by one. Fields were most likely just written one by one,
/// and a wider load would have to wait for those stores.
#[derive(Clone, Copy)]
pub struct CopySmall<K, To, From> {
    pub _unit: K,
    pub to: To,
    pub from: From,
    pub size: u32,
}

impl<K: Known<MemKind>, To: Input, From: Input> Operation for CopySmall<K, To, From> {
    #[inline(always)]
    unsafe fn execute(&self, cursor: &mut Cursor) -> Flow {
        let unit = const { K::VALUE.size() } as usize;
        // SAFETY: see `operations`. The translation saw that the size is a multiple of the unit.
        unsafe {
            let to = address(self.to.read(cursor, Class::Ptr));
            let from = address(self.from.read(cursor, Class::Ptr));
            let mut left = self.size as usize;
            for _ in 0..MOST_UNITS {
                left -= unit;
                let mut held = MaybeUninit::<u64>::uninit();
                held.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(from.add(left), unit);
                to.add(left).copy_from_nonoverlapping(held.as_ptr().cast(), unit);
                if left == 0 {
                    break;
                }
            }
        }
        Continue(())
    }
}

/// The most units that a [`CopySmall`] takes.
pub const MOST_UNITS: u32 = 8;

/// Copies any number of bytes, and forgets the last results.
#[derive(Clone, Copy)]
pub struct CopyLarge {
    pub to: Slot,
    pub from: Slot,
    pub size: u32,
}

impl Operation for CopyLarge {
    #[inline(always)]
    unsafe fn execute(&self, cursor: &mut Cursor) -> Flow {
        cursor.forget_last();
        // SAFETY: see `operations`.
        unsafe {
            let from = address(self.from.read(cursor, Class::Ptr));
            address(self.to.read(cursor, Class::Ptr)).copy_from(from, self.size as usize);
        }
        Continue(())
    }
}

/// Clears bytes, and forgets the last results.
#[derive(Clone, Copy)]
pub struct Zero<To> {
    pub to: To,
    pub size: u32,
}

impl<To: Input> Operation for Zero<To> {
    #[inline(always)]
    unsafe fn execute(&self, cursor: &mut Cursor) -> Flow {
        // SAFETY: see `operations`.
        unsafe { address(self.to.read(cursor, Class::Ptr)).write_bytes(0, self.size as usize) };
        cursor.forget_last();
        Continue(())
    }
}
