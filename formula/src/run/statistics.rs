//! What is computed from a whole column.

use crate::graph::Statistic;

/// It passes over NaN, and adds in the order of the items.
pub fn statistic(statistic: Statistic, values: &[f64]) -> f64 {
    let present = || values.iter().copied().filter(|value| !value.is_nan());
    let mean_of = |term: &dyn Fn(f64) -> f64| {
        let (sum, count) =
            present().fold((0.0, 0.0), |(sum, count), value| (sum + term(value), count + 1.0));
        sum / count
    };
    match statistic {
        Statistic::Sum => present().fold(0.0, |sum, value| sum + value),
        Statistic::Mean => mean_of(&|value| value),
        Statistic::Least => present().min_by(f64::total_cmp).unwrap_or(f64::NAN),
        Statistic::Greatest => present().max_by(f64::total_cmp).unwrap_or(f64::NAN),
        Statistic::Deviation => {
            let mean = mean_of(&|value| value);
            mean_of(&|value| (value - mean) * (value - mean)).sqrt()
        }
    }
}

/// Leaves in `order` the positions of the items, each after a key: the greatest value first, then
/// NaN, then the missing. Equal ones keep their order.
pub fn best_first(values: &[f64], missing: Option<&[bool]>, order: &mut Vec<(u64, u32)>) {
    let key = |item: usize| match (values[item] + 0.0).to_bits() {
        _ if missing.is_some_and(|missing| missing[item]) => u64::MAX,
        _ if values[item].is_nan() => u64::MAX - 1,
        negative if values[item] < 0.0 => negative,
        positive => i64::MAX as u64 - positive,
    };
    order.clear();
    order.extend((0..values.len()).map(|item| (key(item), item as u32)));
    order.sort_unstable();
}
