use strum::{Display, EnumString, FromRepr, IntoStaticStr, VariantArray};

macro_rules! math_functions {
    ($($name:ident($x:ident $(, $y:ident)?) = $result:expr;)*) => {
        /// A function of one or two doubles that every tier computes by calling the same code.
        /// It never uses the platform's C library, whose last bit differs between systems.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[derive(Display, EnumString, FromRepr, IntoStaticStr, VariantArray)]
        #[strum(serialize_all = "lowercase")]
        #[repr(u8)]
        pub enum MathFn {
            $(#[doc = concat!("`", stringify!($result), "`")] $name),*
        }

        impl MathFn {
            /// Whether it reads its second argument.
            pub const fn takes_two(self) -> bool {
                match self { $(MathFn::$name => !stringify!($($y)?).is_empty()),* }
            }

            /// The code, callable from machine code.
            #[inline]
            pub const fn code(self) -> extern "C" fn(f64, f64) -> f64 {
                match self {
                    $(MathFn::$name => {
                        extern "C" fn code($x: f64, _second: f64) -> f64 {
                            $(let $y = _second;)?
                            $result
                        }
                        code
                    })*
                }
            }
        }
    };
}

math_functions! {
    Exp(x) = dsvm_math::exp(x);
    Exp2(x) = libm::exp2(x);
    Expm1(x) = libm::expm1(x);
    Log(x) = dsvm_math::log(x);
    Log2(x) = libm::log2(x);
    Log10(x) = libm::log10(x);
    Log1p(x) = dsvm_math::log1p(x);
    Pow(x, y) = dsvm_math::pow(x, y);
    Cbrt(x) = libm::cbrt(x);
    Hypot(x, y) = libm::hypot(x, y);
    Sin(x) = libm::sin(x);
    Cos(x) = libm::cos(x);
    Tan(x) = libm::tan(x);
    Asin(x) = libm::asin(x);
    Acos(x) = libm::acos(x);
    Atan(x) = libm::atan(x);
    Atan2(x, y) = libm::atan2(x, y);
    Sinh(x) = libm::sinh(x);
    Cosh(x) = libm::cosh(x);
    Tanh(x) = libm::tanh(x);
    Asinh(x) = libm::asinh(x);
    Acosh(x) = libm::acosh(x);
    Atanh(x) = libm::atanh(x);
    Erf(x) = libm::erf(x);
    Erfc(x) = libm::erfc(x);
    Tgamma(x) = libm::tgamma(x);
    Lgamma(x) = libm::lgamma(x);
    Floor(x) = libm::floor(x);
    Ceil(x) = libm::ceil(x);
    Trunc(x) = libm::trunc(x);
    Round(x) = libm::round(x);
    Rint(x) = libm::rint(x);
    Fmod(x, y) = libm::fmod(x, y);
    Remainder(x, y) = libm::remainder(x, y);
    Ldexp(x, y) = libm::ldexp(x, y as i32);
    Fdim(x, y) = libm::fdim(x, y);
    Fmin(x, y) = libm::fminimum_num(x, y);
    Fmax(x, y) = libm::fmaximum_num(x, y);
    // A NaN's sign may differ between tiers, so nothing is allowed to reveal it.
    Copysign(x, y) = if y.is_nan() { x.abs() } else { x.copysign(y) };
}

impl MathFn {
    /// The result, for values of class `F64`.
    #[inline]
    pub fn eval(self, first: u64, second: u64) -> u64 {
        self.code()(f64::from_bits(first), f64::from_bits(second)).to_bits()
    }
}
