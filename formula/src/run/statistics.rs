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
