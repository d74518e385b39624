//! The same functions over whole slices, in AVX2 where the processor has it.
//!
//! Each fills `results`, and panics if an argument is shorter than that.

#[cfg(target_arch = "x86_64")]
use crate::{avx2::Vector, kernels, lanes::Lanes};

/// The last few values, and then a number that is ordinary to every kernel.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn padded(values: &[f64]) -> Vector {
    let mut lanes = [1.0; Vector::LANES];
    lanes[..values.len()].copy_from_slice(values);
    Vector::new(lanes)
}

macro_rules! column_functions {
    ($($(#[$doc:meta])* $name:ident = $kernel:ident($($column:ident),* $(; $fixed:ident)?);)*) => {$(
        $(#[$doc])*
        pub fn $name(results: &mut [f64], $($column: &[f64]),* $(, $fixed: f64)?) {
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
                #[target_feature(enable = "avx2,fma")]
                fn in_vectors(results: &mut [f64], $($column: &[f64]),* $(, $fixed: f64)?) {
                    let (whole, tail) = results.as_chunks_mut::<{ Vector::LANES }>();
                    let done = whole.len() * Vector::LANES;
                    for (at, results) in whole.iter_mut().enumerate() {
                        $(let $column = Vector::new($column.as_chunks().0[at]);)*
                        *results = kernels::$kernel($($column),* $(, Vector::splat($fixed))?).values();
                    }
                    if !tail.is_empty() {
                        $(let $column = padded(&$column[done..][..tail.len()]);)*
                        let results = kernels::$kernel($($column),* $(, Vector::splat($fixed))?).values();
                        tail.copy_from_slice(&results[..tail.len()]);
                    }
                }
                // SAFETY: the test above found the features that it needs.
                return unsafe { in_vectors(results, $($column),* $(, $fixed)?) };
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
