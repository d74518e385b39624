//! Ranking formulas, and experiments on them.

mod batch;
mod experiments;
mod formulas;
mod schema;
mod scorer;
mod traffic;
mod types;
