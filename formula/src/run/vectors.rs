//! `dot`, `cosine` and `distance`.
//!
//! Each sum is sixteen partial sums, of which element `i` goes to number `i % 16`. Those are then added
//! in halves: 8 apart, 4, 2 and 1. So the bits are the same at any width of vector.

use std::ops::{Add, Mul, Sub};

use crate::Type;
use crate::batch::Elements;
use crate::graph::Metric;

const SUMS: usize = 16;

trait Real:
    Copy + Default + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Into<f64>
{
}
impl Real for f32 {}
impl Real for f64 {}

#[inline(always)]
fn sum<A: Copy + Into<T>, B: Copy + Into<T>, T: Real>(
    a: &[A],
    b: &[B],
    term: impl Fn(T, T) -> T,
) -> f64 {
    let mut sums = [T::default(); SUMS];
    let ((a, rest_of_a), (b, rest_of_b)) = (a.as_chunks::<SUMS>(), b.as_chunks::<SUMS>());
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|at| sums[at] + term(a[at].into(), b[at].into()));
    }
    if !rest_of_a.is_empty() {
        sums = with_rest(sums, rest_of_a, rest_of_b, term);
    }
    let eight: [T; 8] = std::array::from_fn(|at| sums[at] + sums[at + 8]);
    let four: [T; 4] = std::array::from_fn(|at| eight[at] + eight[at + 4]);
    ((four[0] + four[2]) + (four[1] + four[3])).into()
}

/// Apart, it leaves the sums of the main loop in registers.
#[inline(never)]
fn with_rest<A: Copy + Into<T>, B: Copy + Into<T>, T: Real>(
    mut sums: [T; SUMS],
    a: &[A],
    b: &[B],
    term: impl Fn(T, T) -> T,
) -> [T; SUMS] {
    for ((sum, &a), &b) in sums.iter_mut().zip(a).zip(b) {
        *sum = *sum + term(a.into(), b.into());
    }
    sums
}

#[inline(always)]
fn measure_as<A: Copy + Into<T>, B: Copy + Into<T>, T: Real>(
    metric: Metric,
    a: &[A],
    b: &[B],
) -> f64 {
    let product = |a: T, b: T| a * b;
    match metric {
        Metric::Dot => sum(a, b, product),
        Metric::Cosine => {
            sum(a, b, product) / (sum(a, a, product).sqrt() * sum(b, b, product).sqrt())
        }
        Metric::Distance => sum(a, b, |a: T, b: T| (a - b) * (a - b)).sqrt(),
    }
}

/// It is in `float` if both lists are.
///
/// # Safety
/// Both must still be lent, and be of `f32` or `f64`.
#[inline(always)]
pub unsafe fn measure(metric: Metric, a: &Elements, b: &Elements) -> f64 {
    // SAFETY: the caller vouches for them, and each arm is that of their types.
    unsafe {
        match (a.ty, b.ty) {
            (Type::F32, Type::F32) => {
                measure_as::<f32, f32, f32>(metric, a.as_slice(), b.as_slice())
            }
            (Type::F32, _) => measure_as::<f32, f64, f64>(metric, a.as_slice(), b.as_slice()),
            (_, Type::F32) => measure_as::<f64, f32, f64>(metric, a.as_slice(), b.as_slice()),
            _ => measure_as::<f64, f64, f64>(metric, a.as_slice(), b.as_slice()),
        }
    }
}

/// Runs `work`, which is inlined, with the widest instructions that it may use here.
#[inline(always)]
pub fn at_full_width<T>(work: impl FnOnce() -> T) -> T {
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
