//! What a request and an operator are told.

use std::fmt;
use std::sync::Arc;

use dsvm::Diagnostics;

use super::Overlay;
use crate::{ScoreError, Scores};

/// The scores of one request, and where they came from.
#[derive(Debug)]
#[non_exhaustive]
pub struct Scored<'a> {
    /// The scores, all of them by the same versions.
    pub scores: Scores<'a>,
    /// Why an overlay was taken off, if one was. Among several, it is the reason for the first.
    pub fallback: Option<Fallback>,
    /// How many of the request's overlays were taken off, from the last.
    pub left_off: usize,
}

impl Scored<'_> {
    /// The name of the overlay, or of the base, that scored the request. Several have `+` between.
    pub fn version(&self) -> &str {
        self.scores.formulas().name()
    }

    /// The name of the base, and then that of each overlay that scored the request.
    pub fn versions(&self) -> impl ExactSizeIterator<Item = &str> {
        self.scores.formulas().source().versions()
    }
}

/// Why a request was scored without one of its overlays.
#[derive(Debug)]
#[non_exhaustive]
pub enum Fallback {
    /// The overlay is still to be compiled.
    NotLoaded,
    /// It does not compile.
    Invalid(Arc<Diagnostics>),
    /// It failed on this batch, or ran out of time.
    Failed(ScoreError),
    /// A function of the host panicked under it.
    Panicked,
    /// It gave no finite score for an item, and the base does.
    #[non_exhaustive]
    NonFinite {
        /// The first such output.
        output: String,
        /// The first such item.
        item: usize,
        /// Its score, unless that is missing.
        value: Option<f64>,
    },
}

impl fmt::Display for Fallback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Fallback::NotLoaded => f.write_str("it is not loaded yet"),
            Fallback::Invalid(errors) => {
                let first = errors.iter().find(|it| it.is_error());
                first.map_or(Ok(()), |it| {
                    write!(
                        f,
                        "it is invalid: {}:{}:{}: {}",
                        it.file(),
                        it.line(),
                        it.column(),
                        it.message()
                    )
                })
            }
            Fallback::Failed(error) => error.fmt(f),
            Fallback::Panicked => f.write_str("a function of the host panicked"),
            Fallback::NonFinite { output, item, value } => {
                let value = value.map_or("missing".to_owned(), |value| value.to_string());
                write!(f, "`{output}` is {value} for item {item}, and finite in the base")
            }
        }
    }
}

/// Something for an operator to look at. Displaying it gives one line.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Alert<'a> {
    /// The overlay at fault.
    pub overlay: &'a Overlay,
    /// [`Fallback::Invalid`] comes once, when it is compiled, and a failure with each batch.
    pub cause: &'a Fallback,
}

impl fmt::Display for Alert<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "overlay `{}`: {}", self.overlay.name(), self.cause)
    }
}
