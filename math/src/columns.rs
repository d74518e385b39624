//! The same functions over whole slices, in AVX-512 or AVX2 where the processor has them.
//!
//! Each fills `results`, and panics if an argument is shorter than that.

#[cfg(target_arch = "x86_64")]
use crate::{kernels, lanes::Lanes, x86::Avx2, x86::Avx512};

/// Processors with AVX-512 but no VBMI2 slow their clocks for it.
#[cfg(target_arch = "x86_64")]
fn has_fast_avx512() -> bool {
    is_x86_feature_detected!("avx512dq") && is_x86_feature_detected!("avx512vbmi2")
}

/// The last few values, and then a number that is ordinary to every kernel.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn padded(values: &[f64]) -> Avx2 {
    let mut lanes = [1.0; Avx2::LANES];
    lanes[..values.len()].copy_from_slice(values);
    Avx2::new(lanes)
}

macro_rules! column_functions {
    ($($(#[$doc:meta])* $name:ident = $kernel:ident($($column:ident),* $(; $fixed:ident)?);)*) => {$(
        $(#[$doc])*
        pub fn $name(results: &mut [f64], $($column: &[f64]),* $(, $fixed: f64)?) {
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
                #[target_feature(enable = "avx2,fma")]
                fn in_vectors(results: &mut [f64], $($column: &[f64]),* $(, $fixed: f64)?) {
                    let (whole, tail) = results.as_chunks_mut::<{ Avx2::LANES }>();
                    let done = whole.len() * Avx2::LANES;
                    for (at, results) in whole.iter_mut().enumerate() {
                        $(let $column = Avx2::new($column.as_chunks().0[at]);)*
                        *results = kernels::$kernel($($column),* $(, Avx2::splat($fixed))?).values();
                    }
                    if !tail.is_empty() {
                        $(let $column = padded(&$column[done..][..tail.len()]);)*
                        let results = kernels::$kernel($($column),* $(, Avx2::splat($fixed))?).values();
                        tail.copy_from_slice(&results[..tail.len()]);
                    }
                }
                /// Gives how many results it has written: all that fill whole vectors.
                #[target_feature(enable = "avx512dq")]
                fn in_wide_vectors(results: &mut [f64], $($column: &[f64]),* $(, $fixed: f64)?) -> usize {
                    let whole = results.as_chunks_mut::<{ Avx512::LANES }>().0;
                    for (at, results) in whole.iter_mut().enumerate() {
                        $(let $column = Avx512::new($column.as_chunks().0[at]);)*
                        *results = kernels::$kernel($($column),* $(, Avx512::splat($fixed))?).values();
                    }
                    whole.len() * Avx512::LANES
                }
                let done = match has_fast_avx512() {
                    // SAFETY: that test found the feature that it needs.
                    true => unsafe { in_wide_vectors(results, $($column),* $(, $fixed)?) },
                    false => 0,
                };
                // SAFETY: the first test found the features that it needs.
                return unsafe { in_vectors(&mut results[done..], $(&$column[done..]),* $(, $fixed)?) };
            }
            for (at, result) in results.iter_mut().enumerate() {
                *result = crate::$kernel($($column[at]),* $(, $fixed)?);
            }
        }
    )*};
}

column_functions! {
    /// [`crate::exp`] of each.
    exp = exp(x);
    /// [`crate::log`] of each.
    log = log(x);
    /// [`crate::log1p`] of each.
    log1p = log1p(x);
    /// [`crate::pow`] of each pair.
    pow = pow(x, y);
    /// [`crate::pow`] of each, with one exponent.
    pow_by = pow(x; y);
}
