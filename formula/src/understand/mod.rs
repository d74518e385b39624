//! Seeing into formulas: one item's values, the graph, and what an overlay changes.

mod diff;
mod drawing;
mod effect;
mod explain;

pub use self::diff::Change;
pub use self::effect::{Effect, RankMove};
pub(crate) use self::explain::Explainer;
pub use self::explain::{Explained, Explanation, Step};
