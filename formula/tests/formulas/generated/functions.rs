//! The reference's arithmetic: of one item, and over a batch.

use dsvm_compiler::scalar::MathFn;

use super::integers;
use super::value::{Class, Datum};

fn least(a: f64, b: f64) -> f64 {
    if a.is_nan() || a < b || (a == b && a.is_sign_negative()) { a } else { b }
}

fn greatest(a: f64, b: f64) -> f64 {
    -least(-a, -b)
}

/// An operator or a built-in function, none of whose arguments is missing.
pub fn of_item(name: &str, arguments: &[f64]) -> f64 {
    match (name, arguments) {
        ("+", [a, b]) => a + b,
        ("-", [a, b]) => a - b,
        ("*", [a, b]) => a * b,
        ("/", [a, b]) => a / b,
        ("%", [a, b]) => a % b,
        ("^", _) => of_item("pow", arguments),
        ("ln", _) => of_item("log", arguments),
        ("abs", [x]) => x.abs(),
        ("sqrt", [x]) => x.sqrt(),
        ("min", _) => arguments.iter().copied().fold(f64::INFINITY, least),
        ("max", _) => arguments.iter().copied().fold(f64::NEG_INFINITY, greatest),
        ("clamp", &[x, low, high]) => least(greatest(x, low), high),
        ("sigmoid", [x]) => 1.0 / (1.0 + dsvm_math::exp(-x)),
        _ => name.parse::<MathFn>().unwrap().code()(arguments[0], arguments[arguments.len() - 1]),
    }
}

fn sum(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |sum, value| sum + value)
}

fn mean(values: &[f64]) -> f64 {
    sum(values) / values.len() as f64
}

fn extreme(values: &[f64], better: fn(f64, f64) -> f64) -> f64 {
    values.iter().copied().reduce(better).unwrap_or(f64::NAN)
}

/// The best is the least: the greatest number, then NaN, then the missing.
fn standing(value: Option<Datum>) -> (u8, f64, i128) {
    match value.map(Datum::nearest) {
        None => (2, 0.0, 0),
        Some(it) if it.double().is_nan() => (1, 0.0, 0),
        Some(it) => (0, -it.double(), it.exact().map_or(0, |exact| it.double() as i128 - exact)),
    }
}

/// The items, the best first. The sort is stable.
pub fn ranking(column: &[Option<Datum>]) -> Vec<usize> {
    let mut items: Vec<_> = (0..column.len()).collect();
    items.sort_by(|&a, &b| standing(column[a]).partial_cmp(&standing(column[b])).unwrap());
    items
}

fn ranks(column: &[Option<Datum>], shares_ties: bool) -> Vec<Option<f64>> {
    let (order, mut ranks) = (ranking(column), vec![None; column.len()]);
    let mut rank = 0;
    for (at, &item) in order.iter().enumerate() {
        if at == 0 || !shares_ties || standing(column[order[at - 1]]) != standing(column[item]) {
            rank = at + 1;
        }
        ranks[item] = column[item].map(|_| rank as f64);
    }
    ranks
}

fn extreme_integer(name: &str, column: &[Option<Datum>]) -> Option<Datum> {
    let present: Vec<_> = column.iter().flatten().map(|it| it.nearest()).collect();
    let numbers: Vec<_> = present.iter().map(|it| it.double()).filter(|it| !it.is_nan()).collect();
    let exact: Option<Vec<_>> = present.iter().map(|it| it.exact()).collect();
    let exact = exact.into_iter().flatten();
    (!present.is_empty()).then(|| match name {
        "minimum" => Datum::Number(extreme(&numbers, least), exact.min()),
        _ => Datum::Number(extreme(&numbers, greatest), exact.max()),
    })
}

/// Integers are normalised after the least is taken from them, if that is far from zero.
fn shifted(column: &[Option<Datum>]) -> Vec<Option<Datum>> {
    let is_far = |it: &Datum| it.exact().is_some() && it.double().abs() >= 2_f64.powi(53);
    let offset = extreme_integer("minimum", column).filter(is_far).unwrap_or(Datum::integer(0));
    column.iter().map(|it| Some(integers::calculate("-", &[(*it)?, offset]))).collect()
}

/// A batch function's value for each item of `column`, which is of this `class`.
pub fn over_batch(name: &str, class: Class, column: &[Option<Datum>]) -> Vec<Option<Datum>> {
    let doubles = |column: &[Option<Datum>]| -> Vec<_> {
        column.iter().map(|it| it.map(Datum::double)).collect()
    };
    let values = match (name, class) {
        ("minimum" | "maximum", Class::Integer) => {
            return vec![extreme_integer(name, column); column.len()];
        }
        ("minmax" | "zscore", Class::Integer) => normalised(name, &doubles(&shifted(column))),
        ("minmax" | "zscore", _) => normalised(name, &doubles(column)),
        ("rank" | "reciprocal_rank" | "row_number", _) => ranks(column, name != "row_number"),
        _ => vec![summary(name, &doubles(column)); column.len()],
    };
    values.into_iter().map(|it| it.map(Datum::real)).collect()
}

fn summary(name: &str, column: &[Option<f64>]) -> Option<f64> {
    let numbers: Vec<f64> = column.iter().flatten().copied().filter(|it| !it.is_nan()).collect();
    let has_any = column.iter().any(Option::is_some);
    match name {
        "sum" => Some(sum(&numbers)),
        "mean" => has_any.then(|| mean(&numbers)),
        "minimum" => has_any.then(|| extreme(&numbers, least)),
        _ => has_any.then(|| extreme(&numbers, greatest)),
    }
}

fn normalised(name: &str, column: &[Option<f64>]) -> Vec<Option<f64>> {
    let finite: Vec<f64> = column.iter().flatten().copied().filter(|it| it.is_finite()).collect();
    let factor = match extreme(&finite, least).abs() + extreme(&finite, greatest).abs() {
        size if size > 1e100 => 2_f64.powi(-600),
        size if size < 1e-100 => 2_f64.powi(600),
        _ => 1.0,
    };
    let finite: Vec<f64> = finite.iter().map(|it| it * factor).collect();
    let (low, high, centre) = (extreme(&finite, least), extreme(&finite, greatest), mean(&finite));
    let squares: Vec<f64> = finite.iter().map(|it| (it - centre) * (it - centre)).collect();
    let deviation = mean(&squares).sqrt();
    let normal = |value: f64| match name {
        _ if !value.is_finite() => value,
        "minmax" if low == high => 0.5,
        "minmax" => (value * factor - low) / (high - low),
        _ if low == high => 0.0,
        _ => (value * factor - centre) / deviation,
    };
    column.iter().map(|value| value.map(normal)).collect()
}
