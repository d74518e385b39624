//! Passes over loops.

pub mod addressing;
mod affine;
pub mod carry;
mod copying;
mod counter;
mod exits;
pub mod hoist;
mod prologue;
pub mod vectorize;
pub mod version;

pub use counter::Counter;
