//! What a draft does, before anyone else sees it.

mod analysing;
mod check;
mod comparison;
mod graph;
mod samples;
mod scoring;
mod script;

use self::analysing::analyse;
pub use self::check::check;
pub use self::comparison::first_worse;
pub use self::samples::{open_samples, parse_formulas};
pub use self::scoring::{Try, score};
pub use self::script::{Run, run};

/// A number as the page gets it: JSON has none for NaN and the infinities.
fn number(value: Option<f64>) -> serde_json::Value {
    match value {
        Some(value) if !value.is_finite() => value.to_string().into(),
        _ => value.into(),
    }
}
