//! What the kernels need of a number, or of several side by side.

use std::ops::{Add, Div, Mul, Sub};

pub trait Lanes:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// The outcome of a comparison, in each lane.
    type Mask: Copy;

    fn splat(value: f64) -> Self;

    /// `self * factor + addend`, rounded once.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// `self * factor - subtrahend`, rounded once.
    fn mul_sub(self, factor: Self, subtrahend: Self) -> Self;

    fn is_less(self, other: Self) -> Self::Mask;
    fn is_equal(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, then: Self, otherwise: Self) -> Self;
    /// Whether `mask` holds in every lane.
    fn all(mask: Self::Mask) -> bool;
    fn both(first: Self::Mask, second: Self::Mask) -> Self::Mask;

    /// `self < other ? self : other`, so `other` if either is NaN.
    fn lesser(self, other: Self) -> Self;
    /// `self > other ? self : other`
    fn greater(self, other: Self) -> Self;

    // These read the bits as an unsigned integer.
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn add_bits(self, other: Self) -> Self;
    fn sub_bits(self, other: Self) -> Self;
    fn shift_left<const COUNT: i32>(self) -> Self;
    fn shift_right<const COUNT: i32>(self) -> Self;
}

macro_rules! on_bits {
    ($($name:ident = $operation:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, other: f64) -> f64 {
            f64::from_bits($operation(self.to_bits(), other.to_bits()))
        }
    )*};
}

impl Lanes for f64 {
    type Mask = bool;

    #[inline(always)]
    fn splat(value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn mul_add(self, factor: f64, addend: f64) -> f64 {
        f64::mul_add(self, factor, addend)
    }

    #[inline(always)]
    fn mul_sub(self, factor: f64, subtrahend: f64) -> f64 {
        f64::mul_add(self, factor, -subtrahend)
    }

    #[inline(always)]
    fn is_less(self, other: f64) -> bool {
        self < other
    }

    #[inline(always)]
    fn is_equal(self, other: f64) -> bool {
        self == other
    }

    #[inline(always)]
    fn select(mask: bool, then: f64, otherwise: f64) -> f64 {
        if mask { then } else { otherwise }
    }

    #[inline(always)]
    fn all(mask: bool) -> bool {
        mask
    }

    #[inline(always)]
    fn both(first: bool, second: bool) -> bool {
        first && second
    }

    #[inline(always)]
    fn lesser(self, other: f64) -> f64 {
        if self < other { self } else { other }
    }

    #[inline(always)]
    fn greater(self, other: f64) -> f64 {
        if self > other { self } else { other }
    }

    on_bits! {
        and = std::ops::BitAnd::bitand;
        or = std::ops::BitOr::bitor;
        add_bits = u64::wrapping_add;
        sub_bits = u64::wrapping_sub;
    }

    #[inline(always)]
    fn shift_left<const COUNT: i32>(self) -> f64 {
        f64::from_bits(self.to_bits() << COUNT)
    }

    #[inline(always)]
    fn shift_right<const COUNT: i32>(self) -> f64 {
        f64::from_bits(self.to_bits() >> COUNT)
    }
}
