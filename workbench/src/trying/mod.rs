//! What a draft does, before anyone else sees it.

mod analysing;
mod assisting;
mod check;
mod comparison;
mod evaluation;
mod graph;
mod listing;
mod samples;
mod scoring;
mod script;

use self::analysing::analyse;
pub use self::assisting::{Assist, assist};
pub use self::check::check;
pub use self::comparison::{TOP, compared_outputs, first_worse};
pub use self::samples::{fitting_setup, open_samples, parse_formulas};
pub use self::scoring::{Try, score};
pub use self::script::{Run, run};

/// A number as the page gets it: JSON has none for NaN and the infinities.
fn number(value: Option<f64>) -> serde_json::Value {
    match value {
        Some(value) if !value.is_finite() => value.to_string().into(),
        _ => value.into(),
    }
}
