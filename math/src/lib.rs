//! `exp`, `log`, `log1p` and `pow`, each written once for one number and for vectors of them.
//!
//! This crate is a part of `dsvm`, and its interface may change with any release.
//!
//! They give the same bits on every processor, and are within 1 ULP of the true value. They always
//! fuse the same multiplications and additions: in software, slowly, where the processor cannot.
//!
//! ```
//! let mut powers = [0.0; 3];
//! dsvm_math::columns::pow_by(&mut powers, &[2.0, 10.0, 0.1], 3.0);
//! assert_eq!(powers, [8.0, 1000.0, dsvm_math::pow(0.1, 3.0)]);
//! ```

pub mod columns;
mod kernels;
mod lanes;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

macro_rules! scalar_functions {
    ($($(#[$doc:meta])* $name:ident($($argument:ident),*);)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name($($argument: f64),*) -> f64 {
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("fma") {
                #[target_feature(enable = "fma")]
                fn fused($($argument: f64),*) -> f64 {
                    kernels::$name($($argument),*)
                }
                // SAFETY: the test above found the feature that it needs.
                return unsafe { fused($($argument),*) };
            }
            #[inline(never)]
            fn anywhere($($argument: f64),*) -> f64 {
                kernels::$name($($argument),*)
            }
            anywhere($($argument),*)
        }
    )*};
}

scalar_functions! {
    /// e to the power `x`.
    exp(x);
    /// The natural logarithm.
    log(x);
    /// The natural logarithm of `1 + x`.
    log1p(x);
    /// `x` to the power `y`, with C's special cases. It is `x` for 1, and `x * x` for 2.
    pow(x, y);
}
