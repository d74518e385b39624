//! The reference's arithmetic: of one item, and over a batch.

use dsvm_compiler::scalar::MathFn;
use sha2::{Digest, Sha256};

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
        ("sign", &[x]) => {
            if x == 0.0 {
                x
            } else {
                x.signum()
            }
        }
        ("round", &[x, digits]) => {
            let scale = 10_f64.powi(digits as i32);
            if (x * scale).abs() < 2_f64.powi(53) { (x * scale).round() / scale } else { x }
        }
        ("geo_distance", _) => {
            let [north, east, other_north, other_east] =
                [0, 1, 2, 3].map(|at| arguments[at].to_radians());
            let haversine = |angle: f64| of_item("sin", &[angle / 2.0]).powi(2);
            let narrowing = of_item("cos", &[north]) * of_item("cos", &[other_north]);
            let sum = haversine(other_north - north) + narrowing * haversine(other_east - east);
            2.0 * 6371.0088 * of_item("asin", &[least(sum, 1.0).sqrt()])
        }
        _ => name.parse::<MathFn>().unwrap().code()(arguments[0], arguments[arguments.len() - 1]),
    }
}

/// The functions that take or give more than doubles, if `name` is one.
pub fn of_values(name: &str, arguments: &[Datum]) -> Option<Datum> {
    Some(match (name, arguments) {
        ("lower", [Datum::Text(text)]) => Datum::Text(if *text == "A" { "a" } else { text }),
        ("contains", [Datum::Text(text), Datum::Text(part)]) => Datum::truth(text.contains(part)),
        ("starts_with", [Datum::Text(text), Datum::Text(part)]) => {
            Datum::truth(text.starts_with(part))
        }
        ("bucket", [id, count, Datum::Text(salt)])
            if id.exact().is_none_or(integers::has_64_bits) =>
        {
            let hash = Sha256::digest(format!("{salt}:{}", id.key()?));
            let digits: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
            Datum::integer(i128::from_str_radix(&digits[..15], 16).unwrap() % count.exact()?)
        }
        ("bucket", _) => return None,
        (_, [time, offset @ ..]) => {
            let seconds =
                offset.iter().fold(time.double(), |time, hours| time + hours.double() * 3600.0);
            let whole = |unit: f64| (seconds / unit).floor() as i128;
            match name {
                _ if seconds.is_nan() || seconds.abs() >= 1e11 => Datum::real(f64::NAN),
                "hour_of_day" => Datum::integer(whole(3600.0).rem_euclid(24)),
                _ => Datum::integer((whole(86400.0) + 3).rem_euclid(7) + 1),
            }
        }
        _ => unreachable!("{name} has no arguments"),
    })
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
        ("count", _) => {
            let count = column.iter().flatten().filter(|it| it.holds()).count();
            return vec![Some(Datum::integer(count as i128)); column.len()];
        }
        ("minmax" | "zscore", Class::Integer) => normalised(name, &doubles(&shifted(column))),
        ("minmax" | "zscore", _) => normalised(name, &doubles(column)),
        ("rank" | "reciprocal_rank" | "row_number", _) => ranks(column, name != "row_number"),
        _ => vec![summary(name, &doubles(column)); column.len()],
    };
    values.into_iter().map(|it| it.map(Datum::real)).collect()
}

pub fn quantile(column: &[Option<Datum>], fraction: f64) -> Option<Datum> {
    let mut numbers: Vec<f64> = column.iter().flatten().map(|it| it.double()).collect();
    numbers.first()?;
    numbers.retain(|it| !it.is_nan());
    numbers.sort_by(f64::total_cmp);
    let place = fraction * numbers.len().saturating_sub(1) as f64;
    Some(Datum::real(match [place.floor(), place.ceil()].map(|at| numbers.get(at as usize)) {
        [Some(below), Some(above)] if below != above => below + (above - below) * place.fract(),
        [below, _] => below.copied().unwrap_or(f64::NAN),
    }))
}

/// For each item, the value of the one that `order` ranks just below it, or just above.
pub fn neighbours(
    name: &str,
    values: &[Option<Datum>],
    order: &[Option<Datum>],
) -> Vec<Option<Datum>> {
    let (mut ranked, mut found) = (ranking(order), vec![None; values.len()]);
    ranked.retain(|&item| order[item].is_some());
    if name == "previous" {
        ranked.reverse();
    }
    ranked.windows(2).for_each(|pair| found[pair[0]] = values[pair[1]]);
    found
}

fn summary(name: &str, column: &[Option<f64>]) -> Option<f64> {
    let numbers: Vec<f64> = column.iter().flatten().copied().filter(|it| !it.is_nan()).collect();
    let has_any = column.iter().any(Option::is_some);
    match name {
        "sum" => Some(sum(&numbers)),
        "mean" => has_any.then(|| mean(&numbers)),
        "stddev" => {
            let squares: Vec<_> = numbers.iter().map(|it| (it - mean(&numbers)).powi(2)).collect();
            has_any.then(|| mean(&squares).sqrt())
        }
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
