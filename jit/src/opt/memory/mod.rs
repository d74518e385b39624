//! Passes over loads and stores, and what they know of aliasing.

mod aliasing;
pub mod clearing;
mod linear;
pub mod loads;
mod place;
pub mod stores;

pub use aliasing::{Aliasing, Effect};
pub use place::Place;
