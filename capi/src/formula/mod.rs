//! Ranking formulas, and experiments on them.

mod batch;
mod experiments;
#[cfg(feature = "follow")]
mod followed;
mod formulas;
mod schema;
mod scorer;
mod traffic;
mod types;
