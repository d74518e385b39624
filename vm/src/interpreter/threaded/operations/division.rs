//! Signed division by a constant above 1, with no division instruction.
//!
//! A 32-bit integer is kept sign-extended, so the 64-bit result serves both widths.

use std::ops::ControlFlow::Continue;

use dsvm_compiler::scalar::Class;

use super::inputs::Input;
use super::values::Value;
use crate::interpreter::threaded::cursor::Cursor;
use crate::interpreter::threaded::dispatch::Flow;

pub trait Divisor: Copy + 'static {
    fn quotient(&self, dividend: i64) -> i64;
    fn remainder(&self, dividend: i64) -> i64;
}

#[derive(Clone, Copy)]
pub struct PowerOfTwo {
    mask: u32,
    shift: u32,
}

impl PowerOfTwo {
    pub fn new(divisor: u32) -> Option<PowerOfTwo> {
        divisor.is_power_of_two().then(|| PowerOfTwo { mask: divisor - 1, shift: divisor.ilog2() })
    }

    /// What makes a negative dividend round towards zero.
    #[inline(always)]
    fn bias(&self, dividend: i64) -> i64 {
        (dividend >> 63) & i64::from(self.mask)
    }
}

impl Divisor for PowerOfTwo {
    #[inline(always)]
    fn quotient(&self, dividend: i64) -> i64 {
        (dividend + self.bias(dividend)) >> self.shift
    }

    #[inline(always)]
    fn remainder(&self, dividend: i64) -> i64 {
        let bias = self.bias(dividend);
        ((dividend + bias) & i64::from(self.mask)) - bias
    }
}

/// See Granlund and Montgomery, "Division by invariant integers using multiplication", section 5.
#[derive(Clone, Copy)]
pub struct Reciprocal {
    /// Less 2^64.
    multiplier: i64,
    shift: u32,
    divisor: u32,
}

impl Reciprocal {
    pub fn new(divisor: u32) -> Reciprocal {
        let shift = (divisor - 1).ilog2();
        let multiplier = ((1_u128 << (64 + shift)) / u128::from(divisor) + 1) as i64;
        Reciprocal { multiplier, shift, divisor }
    }
}

impl Divisor for Reciprocal {
    #[inline(always)]
    fn quotient(&self, dividend: i64) -> i64 {
        let high = ((i128::from(self.multiplier) * i128::from(dividend)) >> 64) as i64;
        (high.wrapping_add(dividend) >> self.shift) - (dividend >> 63)
    }

    #[inline(always)]
    fn remainder(&self, dividend: i64) -> i64 {
        dividend - self.quotient(dividend) * i64::from(self.divisor)
    }
}

#[derive(Clone, Copy)]
pub struct Quotient<I, D>(pub I, pub D);

impl<I: Input, D: Divisor> Value for Quotient<I, D> {
    const CLASS: Class = Class::I64;

    #[inline(always)]
    unsafe fn evaluate(&self, cursor: &mut Cursor) -> Flow<u64> {
        // SAFETY: see `operations`.
        Continue(self.1.quotient(unsafe { self.0.read(cursor, Class::I64) } as i64) as u64)
    }
}

#[derive(Clone, Copy)]
pub struct Remainder<I, D>(pub I, pub D);

impl<I: Input, D: Divisor> Value for Remainder<I, D> {
    const CLASS: Class = Class::I64;

    #[inline(always)]
    unsafe fn evaluate(&self, cursor: &mut Cursor) -> Flow<u64> {
        // SAFETY: see `operations`.
        Continue(self.1.remainder(unsafe { self.0.read(cursor, Class::I64) } as i64) as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_divides(by: impl Divisor, divisor: i64, random: &mut fastrand::Rng) {
        let anywhere = random.i64(..) >> random.u32(..64);
        for near in [0, i64::MIN, i64::MAX, i32::MIN.into(), i32::MAX.into(), anywhere] {
            let multiple = near / divisor * divisor;
            for dividend in [near, multiple, multiple.wrapping_sub(1), multiple.wrapping_add(1)] {
                let found = (by.quotient(dividend), by.remainder(dividend));
                assert_eq!(found, (dividend / divisor, dividend % divisor), "{dividend}/{divisor}");
            }
        }
    }

    #[test]
    fn both_ways_agree_with_division() {
        let mut random = fastrand::Rng::with_seed(1);
        let large: Vec<u32> = (0..10_000).map(|_| random.u32(2..1 << 31)).collect();
        let near_powers =
            (2..=31).flat_map(|shift| [(1 << shift) - 1, 1 << shift, (1 << shift) + 1]);
        for divisor in (2..2000).chain(near_powers).chain(large) {
            assert_divides(Reciprocal::new(divisor), divisor.into(), &mut random);
            if let Some(power) = PowerOfTwo::new(divisor) {
                assert_divides(power, divisor.into(), &mut random);
            }
        }
    }
}
