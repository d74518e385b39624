//! Running a plan on a batch.

mod binding;
mod compiled;
mod constant;
mod cutoff;
mod execution;
mod index;
mod lent;
mod models;
mod natives;
mod over_batch;
mod ranking;
mod scorer;
mod scores;
mod scratch;
mod statistics;
mod text;
mod texts;
mod vectors;

pub use self::binding::Bound;
pub use self::compiled::{Compiled, Route};
pub use self::constant::{Constant, Values};
pub use self::cutoff::Stop;
pub use self::models::Occasion;
pub use self::natives::register_natives;
pub use self::ranking::Standing;
pub use self::scorer::{Running, Scorer, Work};
pub use self::scores::{Output, Scores};
pub use self::scratch::Scratch;
