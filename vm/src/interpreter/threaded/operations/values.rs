//! Operations that give a register a value. What arithmetic means is left to `scalar`.

use std::ops::ControlFlow::Continue;

use dsvm_compiler::scalar::{BinaryOp, Class, Cond, UnaryOp};

use super::failure::Check;
use super::inputs::{Input, Slot};
use super::known::Known;
use crate::interpreter::threaded::cursor::Cursor;
use crate::interpreter::threaded::dispatch::{Flow, Operation};

pub trait Value: Copy + 'static {
    const CLASS: Class;

    unsafe fn evaluate(&self, cursor: &mut Cursor) -> Flow<u64>;
}

/// Puts a value in a register, and makes it the last result.
#[derive(Clone, Copy)]
pub struct Set<V> {
    pub dst: Slot,
    pub value: V,
}

impl<V: Value> Operation for Set<V> {
    #[inline(always)]
    unsafe fn execute(&self, cursor: &mut Cursor) -> Flow {
        // SAFETY: see `operations`.
        unsafe {
            let bits = self.value.evaluate(cursor)?;
            self.dst.write(cursor, bits);
            cursor.set_last(V::CLASS, bits);
        }
        Continue(())
    }
}

/// Copies bits to a register, and leaves the last results as they are.
#[derive(Clone, Copy)]
pub struct Move<I> {
    pub dst: Slot,
    pub src: I,
}

impl<I: Input> Operation for Move<I> {
    #[inline(always)]
    unsafe fn execute(&self, cursor: &mut Cursor) -> Flow {
        // SAFETY: see `operations`.
        unsafe { self.dst.write(cursor, self.src.read(cursor, Class::I64)) };
        Continue(())
    }
}

#[derive(Clone, Copy)]
pub struct Unary<O, I> {
    pub _op: O,
    pub src: I,
}

impl<O: Known<UnaryOp>, I: Input> Value for Unary<O, I> {
    const CLASS: Class = O::VALUE.output();

    #[inline(always)]
    unsafe fn evaluate(&self, cursor: &mut Cursor) -> Flow<u64> {
        // SAFETY: see `operations`.
        Continue(O::VALUE.eval(unsafe { self.src.read(cursor, const { O::VALUE.input() }) }))
    }
}

#[derive(Clone, Copy)]
pub struct Binary<O, C, L, R> {
    pub _op: (O, C),
    pub lhs: L,
    pub rhs: R,
    /// For a division by zero.
    pub check: Check,
}

impl<O: Known<BinaryOp>, C: Known<Class>, L: Input, R: Input> Value for Binary<O, C, L, R> {
    const CLASS: Class = C::VALUE;

    #[inline(always)]
    unsafe fn evaluate(&self, cursor: &mut Cursor) -> Flow<u64> {
        // SAFETY: see `operations`. The verifier checked that the operation applies to its class,
        // so only a division can fail, and its trap takes the dividend.
        unsafe {
            let (lhs, rhs) = (self.lhs.read(cursor, C::VALUE), self.rhs.read(cursor, C::VALUE));
            match (O::VALUE.eval(C::VALUE, lhs, rhs), O::VALUE, C::VALUE) {
                (Some(result), ..) => Continue(result),
                (None, BinaryOp::DivU | BinaryOp::RemU, Class::I32) => {
                    cursor.detour(&self.check, [(lhs as u32).into(), 0])
                }
                (None, ..) => cursor.detour(&self.check, [lhs, 0]),
            }
        }
    }
}

/// A call of a maths function, after which it is the only last result.
#[derive(Clone, Copy)]
pub struct Math<I> {
    pub code: extern "C" fn(f64, f64) -> f64,
    pub first: I,
    pub second: Slot,
}

impl<I: Input> Value for Math<I> {
    const CLASS: Class = Class::F64;

    #[inline(always)]
    unsafe fn evaluate(&self, cursor: &mut Cursor) -> Flow<u64> {
        // SAFETY: see `operations`.
        let (first, second) =
            unsafe { (self.first.read(cursor, Class::F64), self.second.read(cursor, Class::F64)) };
        cursor.forget_last();
        Continue((self.code)(f64::from_bits(first), f64::from_bits(second)).to_bits())
    }
}

pub trait Test: Copy + 'static {
    unsafe fn holds(&self, cursor: &Cursor) -> bool;
}

#[derive(Clone, Copy)]
pub struct Always;

impl Test for Always {
    #[inline(always)]
    unsafe fn holds(&self, _: &Cursor) -> bool {
        true
    }
}

/// As a value, it is 1 or 0.
#[derive(Clone, Copy)]
pub struct Compare<O, C, L, R> {
    pub _cond: (O, C),
    pub lhs: L,
    pub rhs: R,
}

impl<O: Known<Cond>, C: Known<Class>, L: Input, R: Input> Test for Compare<O, C, L, R> {
    #[inline(always)]
    unsafe fn holds(&self, cursor: &Cursor) -> bool {
        let class = C::VALUE;
        // SAFETY: see `operations`.
        unsafe { O::VALUE.eval(class, self.lhs.read(cursor, class), self.rhs.read(cursor, class)) }
    }
}

impl<T: Test> Value for T {
    const CLASS: Class = Class::I32;

    #[inline(always)]
    unsafe fn evaluate(&self, cursor: &mut Cursor) -> Flow<u64> {
        // SAFETY: see `operations`.
        Continue(unsafe { self.holds(cursor) }.into())
    }
}
