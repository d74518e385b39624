//! Passes over pure values and tests.

pub mod dead_code;
pub mod division;
mod facts;
mod interval;
pub mod numbering;
pub mod ranges;
mod reason;
pub mod scheduling;
mod simplify;
pub mod sinking;

pub use interval::Interval;
