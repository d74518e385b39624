//! Files of items as people really save them, read for formulas, and files of scores.
//!
//! A [`Log`] is one file or many, of any format. It gives [`Table`]s, which [`Pieces`] cuts between requests.
//! [`Inputs`] make a table into columns that formulas can score, and a [`Writer`] saves the result.
//!
//! This crate is a part of the `dsvm` command, and its interface may change with any release.

#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "only the command and the workbench use it")]

mod columnar;
mod files;
mod header;
mod inputs;
mod log;
mod output;
mod pieces;
mod samples;
mod table;
mod text;

pub use self::files::{Advance, files_in};
pub use self::header::Header;
pub use self::inputs::{Inputs, Reading, settings};
pub use self::log::{Log, Opening};
pub use self::output::{Format, Unwritten, Writer};
pub use self::pieces::{Piece, Pieces, Split};
pub use self::samples::{SampleOptions, Samples, ScoredRequest};
pub use self::table::{Cells, Table};
pub use self::text::{Decimal, Dialect, Quotes, Totals, decoded};
