//! What a request and an operator are told.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use dsvm::Diagnostics;

use super::Overlay;
use crate::{Formulas, ScoreError, Scores};

/// The scores of one request, and where they came from.
#[derive(Debug)]
#[non_exhaustive]
pub struct Scored<'a> {
    /// The scores, all of them by one version.
    pub scores: Scores<'a>,
    /// Why that is the base, if the request had an overlay.
    pub fallback: Option<Fallback>,
}

impl Scored<'_> {
    /// The name of the overlay, or of the base, that scored the request.
    pub fn version(&self) -> &str {
        self.scores.formulas().name()
    }
}

/// Why the base scored a request that had an overlay.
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

/// Totals since [`Experiments::new`](super::Experiments::new). The first seven count the
/// requests that were scored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Those that had no overlay.
    pub without_overlay: u64,
    /// Those that their overlay scored.
    pub by_overlay: u64,
    /// Those that fell back because it was not loaded yet.
    pub not_loaded: u64,
    /// Because it was invalid.
    pub invalid: u64,
    /// Because it failed or panicked.
    pub failed: u64,
    /// Because it ran out of time.
    pub timed_out: u64,
    /// Because of a score that was not finite.
    pub non_finite: u64,
    /// The overlays that have left the cache. If this keeps rising, the cache is too small.
    pub evicted: u64,
    /// The overlays in the cache now, invalid ones included.
    pub cached: u64,
}

#[derive(Default)]
pub(super) struct Tally([AtomicU64; 7]);

impl Tally {
    pub fn count(&self, attempt: Option<&Result<Formulas, Fallback>>) {
        let position = match attempt {
            None => 0,
            Some(Ok(_)) => 1,
            Some(Err(Fallback::NotLoaded)) => 2,
            Some(Err(Fallback::Invalid(_))) => 3,
            Some(Err(Fallback::Failed(ScoreError::Timeout))) => 5,
            Some(Err(Fallback::Failed(_) | Fallback::Panicked)) => 4,
            Some(Err(Fallback::NonFinite { .. })) => 6,
        };
        self.0[position].fetch_add(1, Relaxed);
    }

    pub fn counters(&self) -> Counters {
        let [without_overlay, by_overlay, not_loaded, invalid, failed, timed_out, non_finite] =
            self.0.each_ref().map(|count| count.load(Relaxed));
        Counters {
            without_overlay,
            by_overlay,
            not_loaded,
            invalid,
            failed,
            timed_out,
            non_finite,
            ..Counters::default()
        }
    }
}
