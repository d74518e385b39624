//! What is computed from a whole column.

use crate::graph::Statistic;

/// It passes over NaN, and adds in the order of the items. Only a quantile has a `fraction`, and uses `spare`.
pub fn statistic(
    statistic: Statistic,
    values: &[f64],
    fraction: Option<f64>,
    spare: &mut Vec<f64>,
) -> f64 {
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
        Statistic::Quantile => {
            spare.clear();
            spare.extend(present());
            quantile(spare, fraction.unwrap_or(f64::NAN))
        }
    }
}

/// Linear between the two nearest values, as in NumPy and SQL's `PERCENTILE_CONT`.
fn quantile(values: &mut [f64], fraction: f64) -> f64 {
    if values.is_empty() || !(0.0..=1.0).contains(&fraction) {
        return f64::NAN;
    }
    let place = fraction * (values.len() - 1) as f64;
    let (_, &mut below, greater) = values.select_nth_unstable_by(place as usize, f64::total_cmp);
    match greater.iter().copied().min_by(f64::total_cmp) {
        Some(above) if place.fract() > 0.0 && above != below => {
            below + (above - below) * place.fract()
        }
        _ => below,
    }
}
