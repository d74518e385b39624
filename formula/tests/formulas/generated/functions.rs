//! The reference's arithmetic: of one item, and over a batch.

use dsvm_compiler::scalar::MathFn;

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

/// The items from the greatest down, then NaN, then the missing. The sort is stable.
pub fn ranking(column: &[Option<f64>]) -> Vec<usize> {
    let key = |item: usize| match column[item] {
        None => (2, 0.0),
        Some(value) if value.is_nan() => (1, 0.0),
        Some(value) => (0, -value),
    };
    let mut items: Vec<_> = (0..column.len()).collect();
    items.sort_by(|&a, &b| key(a).partial_cmp(&key(b)).unwrap());
    items
}

/// A batch function's value for each item.
pub fn over_batch(name: &str, column: &[Option<f64>]) -> Vec<Option<f64>> {
    let numbers: Vec<f64> = column.iter().flatten().copied().filter(|it| !it.is_nan()).collect();
    let has_any = column.iter().any(Option::is_some);
    let summary = match name {
        "sum" => Some(sum(&numbers)),
        "mean" => has_any.then(|| mean(&numbers)),
        "minimum" => has_any.then(|| extreme(&numbers, least)),
        "maximum" => has_any.then(|| extreme(&numbers, greatest)),
        "minmax" | "zscore" => return normalised(name, column),
        _ => {
            let mut ranks = vec![None; column.len()];
            (1..).zip(ranking(column)).for_each(|(rank, item)| ranks[item] = Some(f64::from(rank)));
            return ranks;
        }
    };
    vec![summary; column.len()]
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
