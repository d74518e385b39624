//! Formulas on logged requests: how a new version changes the ranking, whether it ranks better, and which
//! `param`s rank best. The command and Python share it, and so give the same figures.
//!
//! This crate is a part of those tools, and its interface may change with any release.

#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "only dsvm's own tools use it")]

mod comparing;
mod evaluating;
mod metrics;
mod tuning;

use std::ops::Range;

use dsvm_columns::{Failure, Ids, Places};
use dsvm_formula::Source;

pub use self::comparing::Comparison;
pub use self::evaluating::{Evaluation, Plan, Report, arm_names};
pub use self::metrics::{Conventions, Gain, Metric, NoPositives, Ties};
pub use self::tuning::{Progress, Search, Tuning, tune};

/// What is known of some whole requests, beside their inputs.
pub struct Judged<'a> {
    /// Which rows each has, in order.
    pub requests: &'a [Range<usize>],
    pub ids: &'a Ids,
    /// One for each row. NaN is missing.
    pub labels: Vec<f64>,
    pub places: Places<'a>,
}

/// The same formulas with only the output that ranks, so that no other is computed or needs inputs.
pub fn ranking_only(source: &Source, output: Option<&str>) -> Result<Source, Failure> {
    if let Some(output) = output {
        return Ok(source.with_outputs(&[output])?);
    }
    let Some(output) = source.ranked_by() else {
        let names: Vec<_> = source.outputs().take(2).collect();
        return Err(Failure::Refused(format!(
            "{} may rank by `{}` or by `{}`; name the output, or call that formula `score`",
            source.name(),
            names[0],
            names[1]
        )));
    };
    // An overlay that also changes another output does not load without that.
    Ok(source.with_outputs(&[output]).unwrap_or_else(|_| source.clone()))
}
