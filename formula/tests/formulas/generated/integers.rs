//! The reference's arithmetic on integers, in `i128`. A result that is not exact has only a double.

use super::functions::of_item;
use super::value::Datum;

pub fn has_64_bits(value: i128) -> bool {
    value.unsigned_abs() <= u64::MAX.into()
}

pub fn constant_power(base: i128, exponent: i128) -> Option<i128> {
    base.checked_pow(exponent.try_into().ok()?).filter(|&it| has_64_bits(it))
}

/// An operator or a function whose result is an integer, but for a whole quotient.
pub fn calculate(name: &str, operands: &[Datum]) -> Datum {
    let doubles: Vec<_> = operands.iter().map(|it| it.double()).collect();
    let double = if name == "negate" { -doubles[0] } else { of_item(name, &doubles) };
    let exact: Option<Vec<_>> = operands.iter().map(|it| it.exact()).collect();
    let exact = exact.filter(|_| double.abs() <= 2_f64.powi(80));
    match (name, exact.as_deref()) {
        ("%" | "fmod", _) => match divisible(operands[0], operands[1]) {
            Some([a, b]) => Datum::integer(a % b),
            None => Datum::real(f64::NAN),
        },
        ("^" | "pow", _) if operands[1].exact() == Some(2) => calculate("*", &[operands[0]; 2]),
        (_, None) => Datum::real(double),
        ("^" | "pow", Some(&[a, b])) => Datum::integer(constant_power(a, b).unwrap()),
        ("+", Some([a, b])) => Datum::Number(double, Some(a + b)).nearest(),
        ("-", Some([a, b])) => Datum::Number(double, Some(a - b)).nearest(),
        ("*", Some([a, b])) => Datum::Number(double, Some(a * b)),
        ("negate", Some([a])) => Datum::Number(double, Some(-a)),
        ("abs", Some([a])) => Datum::Number(double, Some(a.abs())),
        ("min", Some(all)) => Datum::Number(double, all.iter().copied().min()),
        ("max", Some(all)) => Datum::Number(double, all.iter().copied().max()),
        ("clamp", Some(&[x, low, high])) => Datum::Number(double, Some(x.max(low).min(high))),
        _ => operands[0],
    }
}

/// `floor`, `ceil` or `trunc` of `dividend / divisor`, whose double is `quotient`.
pub fn whole_quotient(name: &str, quotient: f64, [dividend, divisor]: [Datum; 2]) -> Datum {
    let exact = divisible(dividend, divisor).map(|[a, b]| match name {
        "floor" => (a * b.signum()).div_euclid(b.abs()),
        "ceil" => -(-a * b.signum()).div_euclid(b.abs()),
        _ => a / b,
    });
    Datum::Number(of_item(name, &[quotient]), exact).nearest()
}

fn divisible(dividend: Datum, divisor: Datum) -> Option<[i128; 2]> {
    let [a, b] = [dividend.exact()?, divisor.exact()?];
    (has_64_bits(a) && has_64_bits(b) && b != 0).then_some([a, b])
}
