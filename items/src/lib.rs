//! CSV and JSON Lines files of items, as people really save them, fed to formulas.
//!
//! This crate is a part of the `dsvm` command, and its interface may change with any release.

#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "only the command and the workbench use it")]

mod batches;
mod collections;
mod column;
mod file;
mod inputs;
mod requests;
pub mod settings;
mod spelling;
mod suggest;

use dsvm_formula::ScoreError;

pub use self::batches::{Batches, Rows, Split};
pub use self::file::{
    Cell, Decimal, Dialect, Header, Items, Place, Quotes, Row, Selection, Totals, decoded,
};
pub use self::inputs::{Inputs, Reading};
pub use self::requests::Requests;
pub use self::suggest::near_miss;

/// Why items cannot be scored.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The fault is in the file or in a setting.
    #[error("{0}")]
    Refused(String),
    /// The formulas do not load for these items.
    #[error(transparent)]
    Diagnosed(dsvm::Diagnostics),
}

/// The library counts items within the batch, and the user counts rows within the file.
pub fn describe(error: &ScoreError, rows: &[Row]) -> String {
    error.naming_item(|item| rows[item].place)
}
