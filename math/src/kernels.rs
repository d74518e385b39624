//! The algorithms. They use no tables, as looking up is slow in vectors.
//!
//! Each has a short way for when every lane is ordinary. For an ordinary lane the long way does the
//! same arithmetic, so a result does not depend on its neighbours.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use crate::lanes::Lanes;

/// What `LN_2` lacks.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
/// ln 2 again, as a part whose product with any exponent is exact, and the rest.
const LN_2_SHORT: f64 = 0.693_147_180_559_890_3;
const LN_2_SHORT_REST: f64 = 5.497_923_018_708_371e-14;
/// What `2.0 / 3.0` lacks.
const TWO_THIRDS_REST: f64 = 3.700_743_415_417_188e-17;

/// From here to its double, the doubles are the integers, so adding it rounds to one.
const TWO_TO_52: f64 = (1_u64 << 52) as f64;
const SIGN: u64 = 1 << 63;
const FRACTION: u64 = (1 << 52) - 1;
const EXPONENT_BIAS: f64 = 1023.0;

// Chebyshev fits, lowest power first.

/// `(exp(r) - 1 - r) / r^2`, for `|r|` up to `ln(2) / 2`.
const EXP_TAIL: [f64; 10] = [
    0.500_000_000_000_000_1,
    0.166_666_666_666_666_69,
    0.041_666_666_666_623_824,
    0.008_333_333_333_330_039,
    0.001_388_888_891_736_708_1,
    0.000_198_412_698_631_715_57,
    2.480_152_105_786_820_4e-5,
    2.755_726_827_690_569_6e-6,
    2.762_020_159_103_154_7e-7,
    2.510_047_250_569_499_6e-8,
];

/// With `z = s^2` and `|s|` up to 0.172, `(2 atanh(s) / s - 2) / z`.
const LOG_TAIL: [f64; 7] = [
    0.666_666_666_666_667,
    0.399_999_999_998_988_9,
    0.285_714_286_262_539_1,
    0.222_222_110_893_681_24,
    0.181_828_924_333_645_64,
    0.153_316_116_945_700_85,
    0.146_178_074_928_038_47,
];

/// That again, less 2/3, over `z`.
const PRECISE_LOG_TAIL: [f64; 8] = [
    0.4,
    0.285_714_285_714_293_7,
    0.222_222_222_216_527_65,
    0.181_818_183_361_000_42,
    0.153_845_948_869_861_75,
    0.133_348_087_999_536_98,
    0.117_061_264_340_270_62,
    0.117_243_273_798_758_05,
];

#[inline(always)]
fn number<L: Lanes>(value: f64) -> L {
    L::splat(value)
}

#[inline(always)]
fn bits<L: Lanes>(bits: u64) -> L {
    L::splat(f64::from_bits(bits))
}

#[inline(always)]
fn is_between<L: Lanes>(low: f64, x: L, high: f64) -> L::Mask {
    L::both(number::<L>(low).is_less(x), x.is_less(number(high)))
}

/// The even and the odd powers are two chains, which run side by side.
#[inline(always)]
fn polynomial<L: Lanes, const N: usize>(x: L, square: L, coefficients: &[f64; N]) -> L {
    let mut chains = [number::<L>(0.0); 2];
    chains[(N - 1) % 2] = number(coefficients[N - 1]);
    chains[(N - 2) % 2] = number(coefficients[N - 2]);
    for power in (0..N - 2).rev() {
        chains[power % 2] = chains[power % 2].mul_add(square, number(coefficients[power]));
    }
    chains[1].mul_add(x, chains[0])
}

/// Within this, the power of two in `exp` is one normal double.
const ORDINARY_EXPONENT: f64 = 700.0;

/// `exp(x + rest)`, where `rest` is tiny. It is kept until the last addition, so that a power which
/// is a double comes out exactly.
#[inline(always)]
fn exp_of_sum<L: Lanes>(mut x: L, mut rest: L) -> L {
    let is_ordinary = L::all(x.and(bits(!SIGN)).is_less(number(ORDINARY_EXPONENT)));
    if !is_ordinary {
        // Beyond these the result is zero or infinite, and `rest` may be anything. NaN stays in `x`.
        x = number::<L>(710.0).lesser(number::<L>(-746.0).greater(x));
        rest = rest.greater(number(-1e-6)).lesser(number(1e-6));
    }
    // The low bits of `rounded` are then the power of two, plus the bias twice.
    let shifter = number(1.5 * TWO_TO_52 + 2.0 * EXPONENT_BIAS);
    let rounded = x.mul_add(number(LOG2_E), shifter);
    let power = rounded - shifter;
    let (high, low) = (power.mul_add(number(-LN_2), x), power.mul_add(number(-LN_2_REST), rest));

    let (reduced, one) = (high + low, number::<L>(1.0));
    let (square, lead) = (reduced * reduced, one + high);
    let lost = (one - lead) + high + low;
    let significand = lead + square.mul_add(polynomial(reduced, square, &EXP_TAIL), lost);
    if is_ordinary {
        return significand * rounded.sub_bits(bits(EXPONENT_BIAS as u64)).shift_left::<52>();
    }
    let half = rounded.shift_right::<1>();
    significand * half.shift_left::<52>() * rounded.sub_bits(half).shift_left::<52>()
}

#[inline(always)]
pub fn exp<L: Lanes>(x: L) -> L {
    exp_of_sum(x, number(-0.0))
}

/// A positive, normal `x` as `2^power * significand`, with the significand near 1.
#[inline(always)]
fn split<L: Lanes>(x: L) -> (L, L) {
    let least = FRAC_1_SQRT_2.to_bits();
    let moved = x.add_bits(bits(1_f64.to_bits() - least));
    let power = moved.shift_right::<52>().or(number(TWO_TO_52)) - number(TWO_TO_52 + EXPONENT_BIAS);
    (power, moved.and(bits(FRACTION)).add_bits(bits(least)))
}

/// The same for any `x`. Where its logarithm is not finite, the power is that logarithm.
#[inline(always)]
fn split_any<L: Lanes>(x: L) -> (L, L) {
    let (is_subnormal, zero) = (x.is_less(number(f64::MIN_POSITIVE)), number::<L>(0.0));
    let (power, significand) = split(L::select(is_subnormal, x * number(TWO_TO_52), x));
    let power = power - L::select(is_subnormal, number(52.0), zero);
    let power = L::select(x.is_less(number(f64::INFINITY)), power, x);
    let not_positive = L::select(x.is_equal(zero), number(f64::NEG_INFINITY), number(f64::NAN));
    (L::select(zero.is_less(x), power, not_positive), significand)
}

#[inline(always)]
fn is_normal_and_positive<L: Lanes>(x: L) -> L::Mask {
    is_between(f64::MIN_POSITIVE, x, f64::INFINITY)
}

/// `log(x) + rest`, where `rest` is tiny. With `s = f / (2 + f)`, `log(1 + f)` is `2 atanh(s)`.
#[inline(always)]
fn log_plus<L: Lanes>(x: L, rest: L) -> L {
    let (power, significand) =
        if L::all(is_normal_and_positive(x)) { split(x) } else { split_any(x) };
    let f = significand - number(1.0);
    let s = f / (significand + number(1.0));
    let (z, half_square) = (s * s, number::<L>(0.5) * f * f);
    let tail = z.mul_add(polynomial(z, z * z, &LOG_TAIL), half_square);
    let small = s.mul_add(tail, power.mul_add(number(LN_2_SHORT_REST), rest));
    power.mul_add(number(LN_2_SHORT), f + (small - half_square))
}

#[inline(always)]
pub fn log<L: Lanes>(x: L) -> L {
    log_plus(x, number(-0.0))
}

#[inline(always)]
pub fn log1p<L: Lanes>(x: L) -> L {
    let (one, zero) = (number::<L>(1.0), number::<L>(0.0));
    let sum = one + x;
    // What the sum has lost, times the slope of the logarithm there.
    let correction = L::select(is_normal_and_positive(sum), (x - (sum - one)) / sum, zero);
    L::select(x.is_equal(zero), x, log_plus(sum, correction))
}

/// A logarithm to about 64 bits, as a sum of two doubles. If the first is not finite, the second
/// may be anything.
#[inline(always)]
fn precise_log<L: Lanes>((power, significand): (L, L)) -> (L, L) {
    let one = number::<L>(1.0);
    let (f, divisor) = (significand - one, significand + one);
    let (inverse, divisor_low) = (one / divisor, significand - (divisor - one));
    let s = f * inverse;
    let s_excess = s.mul_add(divisor_low, s.mul_sub(divisor, f)) * inverse;

    let z = s * s;
    let (z_square, cube) = (z * z, z * s);
    let cube_low = s.mul_sub(s, z).mul_add(s, z.mul_sub(s, cube));
    let (tail, two_thirds) = (polynomial(z, z_square, &PRECISE_LOG_TAIL), number::<L>(2.0 / 3.0));
    let factor = z.mul_add(tail, two_thirds);
    let factor_low = z.mul_add(tail, two_thirds - factor) + number(TWO_THIRDS_REST);
    let curve = cube * factor;
    let curve_low = cube_low.mul_add(factor, cube.mul_add(factor_low, cube.mul_sub(factor, curve)));

    let linear = power.mul_add(number(LN_2_SHORT), s + s);
    let linear_low = power.mul_sub(number(LN_2_SHORT), linear) + (s + s);
    let high = linear + curve;
    let slope = (z + z_square).mul_add(number(-2.0), number(-2.0));
    let small = s_excess.mul_add(slope, power.mul_add(number(LN_2_SHORT_REST), curve_low));
    (high, ((linear - high) + curve) + (linear_low + small))
}

#[inline(always)]
fn power_of_split<L: Lanes>(x: (L, L), y: L) -> L {
    let (high, low) = precise_log(x);
    let product = y * high;
    exp_of_sum(product, y.mul_add(low, y.mul_sub(high, product)))
}

/// NaN counts as one.
#[inline(always)]
fn is_integer<L: Lanes>(x: L) -> L::Mask {
    let shifter = number::<L>(TWO_TO_52);
    let size = x.and(bits(!SIGN)).lesser(shifter);
    (size + shifter - shifter).is_equal(size)
}

#[inline(always)]
pub fn pow<L: Lanes>(x: L, y: L) -> L {
    let is_ordinary =
        L::both(is_normal_and_positive(x), y.and(bits(!SIGN)).is_less(number(f64::INFINITY)));
    let power = if L::all(is_ordinary) { power_of_split(split(x), y) } else { unusual_power(x, y) };
    L::select(y.is_equal(number(2.0)), x * x, power)
}

#[inline(always)]
fn unusual_power<L: Lanes>(x: L, y: L) -> L {
    let (zero, one) = (number::<L>(0.0), number::<L>(1.0));
    // A finite exponent of that size is even, and its product with `log(1)` is zero.
    let finite = number::<L>(f64::MAX).lesser(number::<L>(f64::MIN).greater(y));
    let size = power_of_split(split_any(x.and(bits(!SIGN))), finite);

    let odd_sign = L::select(is_integer(y * number(0.5)), zero, x.and(bits(SIGN)));
    let has_no_root = is_between(f64::NEG_INFINITY, x, 0.0);
    let power =
        L::select(is_integer(y), size.or(odd_sign), L::select(has_no_root, number(f64::NAN), size));
    L::select(y.is_equal(zero), one, L::select(x.is_equal(one), one, power))
}
