//! Passes over loops.

mod accesses;
pub mod addressing;
mod affine;
pub mod carry;
mod copying;
mod counter;
mod exits;
pub mod hoist;
pub mod interchange;
pub mod polls;
mod prologue;
pub mod promote;
pub mod reuse;
pub mod unroll;
pub mod vectorize;
pub mod version;

pub use counter::Counter;
