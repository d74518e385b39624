//! `dot`, `cosine` and `distance`.
//!
//! Each sum is sixteen partial sums, of which element `i` goes to number `i % 16`. Those are then added
//! in halves: 8 apart, 4, 2 and 1. So the bits are the same at any width of vector.

use std::hint::black_box;
use std::ops::{Add, Mul, Sub};

use crate::Type;
use crate::batch::Elements;
use crate::graph::Metric;

const SUMS: usize = 16;

trait Real:
    Copy + Default + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Into<f64>
{
    /// Hides sums from the optimiser, which would otherwise give the loop the narrow vectors of the last additions.
    #[inline(always)]
    fn opaque(sums: [Self; 8]) -> [Self; 8] {
        black_box(sums)
    }
}

impl Real for f32 {
    /// This leaves them in registers.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn opaque(sums: [f32; 8]) -> [f32; 8] {
        use std::arch::{asm, x86_64::__m128};
        // SAFETY: both types are eight floats, and there is no instruction.
        unsafe {
            let [mut low, mut high] = std::mem::transmute::<[f32; 8], [__m128; 2]>(sums);
            asm!("/* {} {} */", inout(xmm_reg) low, inout(xmm_reg) high, options(pure, nomem, nostack));
            std::mem::transmute::<[__m128; 2], [f32; 8]>([low, high])
        }
    }
}

impl Real for f64 {}

#[inline(always)]
fn sum<A: Real + Into<T>, B: Real + Into<T>, T: Real>(
    a: &[A],
    b: &[B],
    term: impl Fn(T, T) -> T,
) -> f64 {
    let ((a, rest_of_a), (b, rest_of_b)) = (a.as_chunks::<SUMS>(), b.as_chunks::<SUMS>());
    let mut sums = [T::default(); SUMS];
    // Four chunks at a time leave a short embedding few branches.
    let ((long_a, a), (long_b, b)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    for (a, b) in long_a.iter().zip(long_b) {
        for (a, b) in a.iter().zip(b) {
            sums = std::array::from_fn(|at| sums[at] + term(a[at].into(), b[at].into()));
        }
    }
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|at| sums[at] + term(a[at].into(), b[at].into()));
    }
    if !rest_of_a.is_empty() {
        // No sum is ever minus zero, so adding zeros changes none.
        let terms = last_terms(rest_of_a, rest_of_b, term);
        sums = std::array::from_fn(|at| sums[at] + terms[at]);
    }
    let eight = T::opaque(std::array::from_fn(|at| sums[at] + sums[at + 8]));
    let four: [T; 4] = std::array::from_fn(|at| eight[at] + eight[at + 4]);
    ((four[0] + four[2]) + (four[1] + four[3])).into()
}

#[inline(never)]
fn last_terms<A: Real + Into<T>, B: Real + Into<T>, T: Real>(
    a: &[A],
    b: &[B],
    term: impl Fn(T, T) -> T,
) -> [T; SUMS] {
    let mut terms = [T::default(); SUMS];
    terms.iter_mut().zip(a).zip(b).for_each(|((place, &a), &b)| *place = term(a.into(), b.into()));
    terms
}

/// # Safety
/// As for [`measure_each`], where the lists are of `A` and of `B`.
unsafe fn measure_each_as<A: Real + Into<T>, B: Real + Into<T>, T: Real>(
    metric: Metric,
    results: &mut [f64],
    mut lists: impl FnMut(usize) -> Option<[Elements; 2]>,
) {
    // SAFETY: the caller's promise is the same.
    let slices = |[a, b]: [Elements; 2]| unsafe { (a.as_slice::<A>(), b.as_slice::<B>()) };
    // Each metric has a loop of its own.
    macro_rules! each {
        (|$a:ident, $b:ident| $measure:expr) => {
            at_full_width(
                #[inline(always)]
                move || {
                    for (at, result) in results.iter_mut().enumerate() {
                        *result = match lists(at).map(slices) {
                            Some(($a, $b)) => $measure,
                            None => f64::NAN,
                        };
                    }
                },
            )
        };
    }
    let product = |a: T, b: T| a * b;
    match metric {
        Metric::Dot => each!(|a, b| sum(a, b, product)),
        Metric::Cosine => each!(
            |a, b| sum(a, b, product) / (sum(a, a, product).sqrt() * sum(b, b, product).sqrt())
        ),
        Metric::Distance => each!(|a, b| sum(a, b, |a: T, b: T| (a - b) * (a - b)).sqrt()),
    }
}

/// Measures the two lists, of one length, that `lists` gives for each position. It is in `float` if both are.
///
/// # Safety
/// They must still be lent, and be of `types`.
pub unsafe fn measure_each(
    metric: Metric,
    types: [Type; 2],
    results: &mut [f64],
    lists: impl FnMut(usize) -> Option<[Elements; 2]>,
) {
    // SAFETY: the caller vouches for them, and each arm is that of their types.
    unsafe {
        match types {
            [Type::F32, Type::F32] => measure_each_as::<f32, f32, f32>(metric, results, lists),
            [Type::F32, Type::F64] => measure_each_as::<f32, f64, f64>(metric, results, lists),
            [Type::F64, Type::F32] => measure_each_as::<f64, f32, f64>(metric, results, lists),
            [Type::F64, Type::F64] => measure_each_as::<f64, f64, f64>(metric, results, lists),
            _ => results.fill(f64::NAN),
        }
    }
}

/// Runs `work`, which is inlined, with the widest instructions that it may use here.
#[inline(always)]
fn at_full_width<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the test above found the feature that it needs.
        return unsafe { with_avx2(work) };
    }
    work()
}
