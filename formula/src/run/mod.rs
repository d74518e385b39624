//! Running a plan on a batch.

mod binding;
mod compiled;
mod execution;
mod ranking;
mod scorer;
mod scores;
mod scratch;
mod statistics;
mod text;

pub use self::binding::Bound;
pub use self::compiled::{Compiled, Kernel};
pub use self::ranking::Standing;
pub use self::scorer::{Scorer, Work};
pub use self::scores::{Output, Scores};
pub use self::scratch::Scratch;
