//! Finding, reading and writing values in memory.

use std::ops::ControlFlow::Continue;

use dsvm_compiler::abi::TrapKind;
use dsvm_compiler::bytecode::{MemKind, Pc};
use dsvm_compiler::scalar::Class;

use super::failure::Check;
use super::inputs::{Global, Input, Local, Slot};
use super::known::Known;
use super::values::Value;
use crate::interpreter::memory::{address, load, store};
use crate::interpreter::threaded::cursor::Cursor;
use crate::interpreter::threaded::dispatch::{Detour, Flow, Next, Operation};

pub trait Place: Copy + 'static {
    /// The checked address of a value of `size` bytes.
    unsafe fn locate(&self, cursor: &Cursor, size: u32) -> Flow<u64>;
}

impl Place for Global {
    #[inline(always)]
    unsafe fn locate(&self, cursor: &Cursor, _: u32) -> Flow<u64> {
        // SAFETY: see `operations`.
        Continue(unsafe { self.read(cursor, Class::Ptr) })
    }
}

impl Place for Local {
    #[inline(always)]
    unsafe fn locate(&self, cursor: &Cursor, _: u32) -> Flow<u64> {
        // SAFETY: see `operations`.
        Continue(unsafe { self.read(cursor, Class::Ptr) })
    }
}

#[derive(Clone, Copy)]
pub struct Field<I> {
    pub base: I,
    pub offset: u32,
    pub check: Check,
}

impl<I: Input> Place for Field<I> {
    #[inline(always)]
    unsafe fn locate(&self, cursor: &Cursor, _: u32) -> Flow<u64> {
        // SAFETY: see `operations`.
        unsafe {
            match self.base.read(cursor, Class::Ptr) {
                0 => cursor.detour(&self.check, [0, 0]),
                base => Continue(base + u64::from(self.offset)),
            }
        }
    }
}

pub trait Elements: Copy + 'static {
    /// The address of the first, and how many there are.
    unsafe fn extent(&self, cursor: &Cursor) -> [u64; 2];
}

#[derive(Clone, Copy)]
pub struct Array<I> {
    pub start: I,
    pub length: u32,
}

impl<I: Input> Elements for Array<I> {
    #[inline(always)]
    unsafe fn extent(&self, cursor: &Cursor) -> [u64; 2] {
        // SAFETY: see `operations`.
        [unsafe { self.start.read(cursor, Class::Ptr) }, self.length.into()]
    }
}

#[derive(Clone, Copy)]
pub struct Span(pub Slot);

impl Elements for Span {
    #[inline(always)]
    unsafe fn extent(&self, cursor: &Cursor) -> [u64; 2] {
        // SAFETY: see `operations`.
        unsafe { self.0.read_pair(cursor) }
    }
}

#[derive(Clone, Copy)]
pub struct Element<E, I> {
    pub of: E,
    pub index: I,
    pub check: Check,
}

impl<E: Elements, I: Input> Place for Element<E, I> {
    #[inline(always)]
    unsafe fn locate(&self, cursor: &Cursor, size: u32) -> Flow<u64> {
        // SAFETY: see `operations`.
        unsafe {
            let ([start, length], index) =
                (self.of.extent(cursor), self.index.read(cursor, Class::I64));
            if index >= length {
                return cursor.detour(&self.check, [index, length]);
            }
            Continue(start + index * u64::from(size))
        }
    }
}

#[derive(Clone, Copy)]
pub struct AddressOf<P> {
    pub place: P,
    pub size: u32,
}

impl<P: Place> Value for AddressOf<P> {
    const CLASS: Class = Class::Ptr;

    #[inline(always)]
    unsafe fn evaluate(&self, cursor: &mut Cursor) -> Flow<u64> {
        // SAFETY: see `operations`.
        unsafe { self.place.locate(cursor, self.size) }
    }
}

#[derive(Clone, Copy)]
pub struct Load<K, P> {
    pub _kind: K,
    pub place: P,
}

impl<K: Known<MemKind>, P: Place> Value for Load<K, P> {
    const CLASS: Class = K::VALUE.class();

    #[inline(always)]
    unsafe fn evaluate(&self, cursor: &mut Cursor) -> Flow<u64> {
        // SAFETY: see `operations`.
        unsafe {
            let from = self.place.locate(cursor, const { K::VALUE.size() })?;
            Continue(load(K::VALUE, address(from)))
        }
    }
}

#[derive(Clone, Copy)]
pub struct Store<K, P, I> {
    pub _kind: K,
    pub place: P,
    pub src: I,
}

impl<K: Known<MemKind>, P: Place, I: Input> Operation for Store<K, P, I> {
    #[inline(always)]
    unsafe fn execute(&self, cursor: &mut Cursor) -> Flow {
        // SAFETY: see `operations`.
        unsafe {
            let to = self.place.locate(cursor, const { K::VALUE.size() })?;
            store(K::VALUE, address(to), self.src.read(cursor, const { K::VALUE.class() }));
        }
        Continue(())
    }
}

#[derive(Clone, Copy)]
pub struct Slice {
    pub dst: Slot,
    pub span: Slot,
    pub range: Slot,
    pub stride: u32,
    pub pc: Pc,
}

impl Operation for Slice {
    #[inline(always)]
    unsafe fn execute(&self, cursor: &mut Cursor) -> Flow {
        // SAFETY: see `operations`.
        unsafe {
            let ([base, length], [start, end]) =
                (self.span.read_pair(cursor), self.range.read_pair(cursor));
            if end > length || start > end {
                return cursor.detour(self, [start, end]);
            }
            let part = [base + start * u64::from(self.stride), end - start];
            self.dst.address(cursor).cast::<[u64; 2]>().write(part);
        }
        Continue(())
    }
}

impl Detour for Slice {
    unsafe fn take(&self, cursor: Cursor, [start, end]: [u64; 2]) -> Next {
        // SAFETY: see `operations`. These are the values that this trap takes.
        unsafe {
            let [_, length] = self.span.read_pair(&cursor);
            cursor.machine().trap(TrapKind::Slice, [start, end, length]);
            cursor.unwind(self.pc)
        }
    }
}
