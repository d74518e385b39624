//! Ranking formulas: named equations that score a batch of items, in vectors, on dsvm.
//!
//! ```
//! use dsvm_formula::{Batch, Formulas, Schema, Scorer, Type};
//!
//! let schema = Schema::new().item("ctr", Type::F64).item("stock", Type::I32).request("hour", Type::I32);
//! let formulas = Formulas::new(&dsvm::Engine::new(), &schema, "feed.dsf", "
//!     evening = if(hour >= 19, 2, 1)
//!     score = if(stock > 0, ctr * evening, 0)
//! ")?;
//!
//! let (ctr, stock) = ([0.25, 0.5, 0.125], [3, 0, 1]);
//! let inputs = [("ctr", ctr[..].into()), ("stock", stock[..].into()), ("hour", 20.into())];
//! let mut scorer = Scorer::new();
//! let scores = scorer.score(&formulas, &Batch::new(3, &inputs))?;
//! assert_eq!(scores.first().values(), [0.5, 0.0, 0.25]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Schema`] says what the host supplies. [`Formulas`] are compiled code, shared between threads.
//! A [`Scorer`] has the working memory of one thread. [`Experiments`] put [`Overlay`]s on a base,
//! and fall back to it.

mod batch;
mod bucket;
mod error;
mod experiments;
#[cfg(feature = "follow")]
mod followed;
mod formulas;
mod graph;
mod limits;
mod plan;
mod run;
mod schema;
mod sharing;
mod source;
mod stages;
#[allow(missing_docs, reason = "public only to dsvm's own tools")]
mod syntax;
mod time;
#[doc(hidden)]
pub mod tooling;
mod understand;

pub use batch::{Batch, Element, MapKey, Value};
pub use error::{SchemaError, ScoreError};
pub use experiments::{
    Alert, Counters, Experiments, Fallback, Overlay, Scored, Settings, Traffic, TrafficError,
    UserId, VersionCounters,
};
#[cfg(feature = "follow")]
pub use followed::Followed;
pub use formulas::Formulas;
pub use run::{Output, Scorer, Scores, Standing, Stop};
pub use schema::{Input, Schema, Scope, Shape, Type};
pub use source::{Definition, Need, Param, Source, Usage};
pub use stages::{Invariants, Stages};
#[doc(hidden)]
pub use time::seconds_since_1970;
pub use understand::{Change, Effect, Explained, Explanation, RankMove, Step};

#[cfg(doctest)]
#[doc = include_str!("../../docs/experiments.md")]
struct ExperimentsPage;
