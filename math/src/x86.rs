//! Lanes in AVX2 and in AVX-512 registers.
//!
//! Invariant: an [`Avx2`] is used only beneath a function that enables AVX2 and FMA, and an
//! [`Avx512`] beneath one that enables AVX-512DQ. `columns`, their only user, sees to that.

use std::arch::x86_64::*;
use std::array;
use std::ops::{Add, Div, Mul, Sub};

use crate::lanes::Lanes;

/// A kernel is one long chain of steps, so it takes several registers to keep a processor busy.
const REGISTERS: usize = 4;

#[derive(Clone, Copy)]
pub struct Registers<T>([T; REGISTERS]);

pub type Avx2 = Registers<__m256d>;
pub type Avx512 = Registers<__m512d>;

/// Applies `$body` to each register of the named vectors.
macro_rules! each {
    (|$($vector:ident),*| $body:expr) => {{
        // SAFETY: the elements are vectors or masks, for which zero bits are valid.
        let mut result = Registers([unsafe { std::mem::zeroed() }; REGISTERS]);
        for at in 0..REGISTERS {
            $(let $vector = $vector.0[at];)*
            // SAFETY: the module's invariant provides the instructions, which touch no memory.
            result.0[at] = unsafe { $body };
        }
        result
    }};
}

/// Methods that work on each register alone.
macro_rules! methods {
    ($($name:ident $(<$count:ident>)? -> $result:ty = |$a:ident $(, $other:ident)*| $body:expr;)*) => {$(
        #[inline(always)]
        fn $name $(<const $count: i32>)? (self $(, $other: Self)*) -> $result {
            let $a = self;
            each!(|$a $(, $other)*| $body)
        }
    )*};
}

macro_rules! vector {
    ($vector:ty, $($operator:ident $name:ident $instruction:ident),*) => {
        impl $vector {
            pub const LANES: usize = size_of::<Self>() / size_of::<f64>();

            #[inline(always)]
            pub fn new(values: [f64; Self::LANES]) -> Self {
                // SAFETY: both are that many doubles, of which any bits are valid.
                unsafe { std::mem::transmute::<[f64; Self::LANES], Self>(values) }
            }

            #[inline(always)]
            pub fn values(self) -> [f64; Self::LANES] {
                // SAFETY: as in `new`.
                unsafe { std::mem::transmute::<Self, [f64; Self::LANES]>(self) }
            }
        }

        $(impl $operator for $vector {
            type Output = Self;

            methods! { $name -> Self = |a, b| $instruction(a, b); }
        })*
    };
}

vector!(Avx2, Add add _mm256_add_pd, Sub sub _mm256_sub_pd, Mul mul _mm256_mul_pd, Div div _mm256_div_pd);
vector!(Avx512, Add add _mm512_add_pd, Sub sub _mm512_sub_pd, Mul mul _mm512_mul_pd, Div div _mm512_div_pd);

impl Lanes for Avx2 {
    type Mask = Avx2;

    #[inline(always)]
    fn splat(value: f64) -> Avx2 {
        Avx2::new(array::repeat(value))
    }

    #[inline(always)]
    fn select(mask: Avx2, then: Avx2, otherwise: Avx2) -> Avx2 {
        each!(|mask, then, otherwise| _mm256_blendv_pd(otherwise, then, mask))
    }

    #[inline(always)]
    fn all(mask: Avx2) -> bool {
        let signs: Registers<i32> = each!(|mask| _mm256_movemask_pd(mask));
        signs.0.into_iter().fold(0b1111, |all, signs| all & signs) == 0b1111
    }

    #[inline(always)]
    fn both(first: Avx2, second: Avx2) -> Avx2 {
        first.and(second)
    }

    methods! {
        mul_add -> Self = |a, b, c| _mm256_fmadd_pd(a, b, c);
        mul_sub -> Self = |a, b, c| _mm256_fmsub_pd(a, b, c);
        is_less -> Self = |a, b| _mm256_cmp_pd::<_CMP_LT_OQ>(a, b);
        is_equal -> Self = |a, b| _mm256_cmp_pd::<_CMP_EQ_OQ>(a, b);
        lesser -> Self = |a, b| _mm256_min_pd(a, b);
        greater -> Self = |a, b| _mm256_max_pd(a, b);
        and -> Self = |a, b| _mm256_and_pd(a, b);
        or -> Self = |a, b| _mm256_or_pd(a, b);
        add_bits -> Self = |a, b| _mm256_castsi256_pd(_mm256_add_epi64(_mm256_castpd_si256(a), _mm256_castpd_si256(b)));
        sub_bits -> Self = |a, b| _mm256_castsi256_pd(_mm256_sub_epi64(_mm256_castpd_si256(a), _mm256_castpd_si256(b)));
        shift_left<COUNT> -> Self = |a| _mm256_castsi256_pd(_mm256_slli_epi64::<COUNT>(_mm256_castpd_si256(a)));
        shift_right<COUNT> -> Self = |a| _mm256_castsi256_pd(_mm256_srli_epi64::<COUNT>(_mm256_castpd_si256(a)));
    }
}

impl Lanes for Avx512 {
    type Mask = Registers<__mmask8>;

    #[inline(always)]
    fn splat(value: f64) -> Avx512 {
        Avx512::new(array::repeat(value))
    }

    #[inline(always)]
    fn select(mask: Self::Mask, then: Avx512, otherwise: Avx512) -> Avx512 {
        each!(|mask, then, otherwise| _mm512_mask_blend_pd(mask, otherwise, then))
    }

    #[inline(always)]
    fn all(mask: Self::Mask) -> bool {
        mask.0.into_iter().fold(u8::MAX, |all, lanes| all & lanes) == u8::MAX
    }

    #[inline(always)]
    fn both(first: Self::Mask, second: Self::Mask) -> Self::Mask {
        each!(|first, second| _kand_mask8(first, second))
    }

    methods! {
        mul_add -> Self = |a, b, c| _mm512_fmadd_pd(a, b, c);
        mul_sub -> Self = |a, b, c| _mm512_fmsub_pd(a, b, c);
        is_less -> Self::Mask = |a, b| _mm512_cmp_pd_mask::<_CMP_LT_OQ>(a, b);
        is_equal -> Self::Mask = |a, b| _mm512_cmp_pd_mask::<_CMP_EQ_OQ>(a, b);
        lesser -> Self = |a, b| _mm512_min_pd(a, b);
        greater -> Self = |a, b| _mm512_max_pd(a, b);
        and -> Self = |a, b| _mm512_and_pd(a, b);
        or -> Self = |a, b| _mm512_or_pd(a, b);
        add_bits -> Self = |a, b| _mm512_castsi512_pd(_mm512_add_epi64(_mm512_castpd_si512(a), _mm512_castpd_si512(b)));
        sub_bits -> Self = |a, b| _mm512_castsi512_pd(_mm512_sub_epi64(_mm512_castpd_si512(a), _mm512_castpd_si512(b)));
        shift_left<COUNT> -> Self = |a| _mm512_castsi512_pd(_mm512_sll_epi64(_mm512_castpd_si512(a), _mm_cvtsi32_si128(COUNT)));
        shift_right<COUNT> -> Self = |a| _mm512_castsi512_pd(_mm512_srl_epi64(_mm512_castpd_si512(a), _mm_cvtsi32_si128(COUNT)));
    }
}
