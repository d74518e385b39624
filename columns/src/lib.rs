//! Arrow columns, lent to formulas. The command, the workbench and Python all score through it.
//!
//! A [`Loader`] loads formulas for the types of some arrays, and gives [`Columns`], which score any range of
//! their rows. Numbers are read where they lie.
//!
//! This crate is a part of those tools, and its interface may change with any release.

#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "only dsvm's own tools use it")]

pub mod arrays;
mod cells;
mod declared;
mod lending;
mod loader;
mod requests;
mod scoring;
mod suggest;
mod typed;
mod workers;

use dsvm_formula::ScoreError;

pub use self::cells::{Cell, Seen, may_be_long_integer};
pub use self::declared::{Conformed, Declared};
pub use self::lending::Lent;
pub use self::loader::{Columns, Input, Loader, check_settings};
pub use self::requests::{Grouping, Ids, RequestId, USUAL_ID_COLUMNS};
pub use self::scoring::{Irregular, Irregularities, batches, spell};
pub use self::suggest::{near_miss, suggestion};
pub use self::typed::{holds_text, is_text, numbers, texts};
pub use self::workers::Workers;

/// What messages call the row at a position, such as `row 7 (line 9)`.
pub type Places<'a> = &'a (dyn Fn(usize) -> String + Sync);

/// Why items cannot be scored.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The fault is in the data or in a setting.
    #[error("{0}")]
    Refused(String),
    /// The formulas do not load for these items.
    #[error(transparent)]
    Diagnosed(#[from] dsvm::Diagnostics),
    /// They have failed on these items.
    #[error("{0}")]
    Scoring(String),
}

impl Failure {
    /// The library counts items within the batch, which starts at the row `start`.
    pub fn of_batch(error: &ScoreError, start: usize, places: Places<'_>) -> Failure {
        Failure::Scoring(error.naming_item(|item| places(start + item)))
    }

    /// Says in which file a fault of the data is.
    #[must_use]
    pub fn within(self, file: &str) -> Failure {
        match self {
            Failure::Refused(problem) => Failure::Refused(format!("{file}: {problem}")),
            other => other,
        }
    }
}
