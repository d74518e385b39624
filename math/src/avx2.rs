//! Lanes in AVX2 registers.
//!
//! Invariant: a [`Vector`] is used only beneath a function that enables AVX2 and FMA. `columns`,
//! its only user, sees to that.

use std::arch::x86_64::*;
use std::array;
use std::ops::{Add, Div, Mul, Sub};

use crate::lanes::Lanes;

/// A kernel is one long chain of steps, so it takes several registers to keep a processor busy.
const REGISTERS: usize = 4;

#[derive(Clone, Copy)]
pub struct Vector([__m256d; REGISTERS]);

impl Vector {
    pub const LANES: usize = 4 * REGISTERS;

    #[inline(always)]
    pub fn new(values: [f64; Vector::LANES]) -> Vector {
        // SAFETY: both are that many doubles, of which any bits are valid.
        Vector(unsafe { std::mem::transmute::<[f64; Vector::LANES], [__m256d; REGISTERS]>(values) })
    }

    #[inline(always)]
    pub fn values(self) -> [f64; Vector::LANES] {
        // SAFETY: as in `new`.
        unsafe { std::mem::transmute::<[__m256d; REGISTERS], [f64; Vector::LANES]>(self.0) }
    }
}

/// Applies `$body` to each register of the named vectors.
macro_rules! each {
    (|$($vector:ident),*| $body:expr) => {{
        let mut result = Vector::new([0.0; Vector::LANES]);
        for at in 0..REGISTERS {
            $(let $vector = $vector.0[at];)*
            // SAFETY: the module's invariant provides the instructions, which touch no memory.
            result.0[at] = unsafe { $body };
        }
        result
    }};
}

macro_rules! binary {
    ($($name:ident = |$a:ident, $b:ident| $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $b: Vector) -> Vector {
            let $a = self;
            each!(|$a, $b| $body)
        }
    )*};
}

macro_rules! operators {
    ($($operator:ident $name:ident $instruction:ident;)*) => {$(
        impl $operator for Vector {
            type Output = Vector;

            binary! { $name = |a, b| $instruction(a, b); }
        }
    )*};
}

operators! {
    Add add _mm256_add_pd;
    Sub sub _mm256_sub_pd;
    Mul mul _mm256_mul_pd;
    Div div _mm256_div_pd;
}

impl Lanes for Vector {
    type Mask = Vector;

    #[inline(always)]
    fn splat(value: f64) -> Vector {
        Vector::new(array::repeat(value))
    }

    #[inline(always)]
    fn mul_add(self, factor: Vector, addend: Vector) -> Vector {
        let value = self;
        each!(|value, factor, addend| _mm256_fmadd_pd(value, factor, addend))
    }

    #[inline(always)]
    fn mul_sub(self, factor: Vector, subtrahend: Vector) -> Vector {
        let value = self;
        each!(|value, factor, subtrahend| _mm256_fmsub_pd(value, factor, subtrahend))
    }

    #[inline(always)]
    fn select(mask: Vector, then: Vector, otherwise: Vector) -> Vector {
        each!(|mask, then, otherwise| _mm256_blendv_pd(otherwise, then, mask))
    }

    #[inline(always)]
    fn all(mask: Vector) -> bool {
        let mut signs = 0b1111;
        for register in mask.0 {
            // SAFETY: as in `each`.
            signs &= unsafe { _mm256_movemask_pd(register) };
        }
        signs == 0b1111
    }

    #[inline(always)]
    fn both(first: Vector, second: Vector) -> Vector {
        first.and(second)
    }

    binary! {
        is_less = |a, b| _mm256_cmp_pd::<_CMP_LT_OQ>(a, b);
        is_equal = |a, b| _mm256_cmp_pd::<_CMP_EQ_OQ>(a, b);
        lesser = |a, b| _mm256_min_pd(a, b);
        greater = |a, b| _mm256_max_pd(a, b);
        and = |a, b| _mm256_and_pd(a, b);
        or = |a, b| _mm256_or_pd(a, b);
        add_bits = |a, b| _mm256_castsi256_pd(_mm256_add_epi64(_mm256_castpd_si256(a), _mm256_castpd_si256(b)));
        sub_bits = |a, b| _mm256_castsi256_pd(_mm256_sub_epi64(_mm256_castpd_si256(a), _mm256_castpd_si256(b)));
    }

    #[inline(always)]
    fn shift_left<const COUNT: i32>(self) -> Vector {
        let value = self;
        each!(|value| _mm256_castsi256_pd(_mm256_slli_epi64::<COUNT>(_mm256_castpd_si256(value))))
    }

    #[inline(always)]
    fn shift_right<const COUNT: i32>(self) -> Vector {
        let value = self;
        each!(|value| _mm256_castsi256_pd(_mm256_srli_epi64::<COUNT>(_mm256_castpd_si256(value))))
    }
}
