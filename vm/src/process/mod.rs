//! What it takes to be a good guest in the host's process: its addresses, its floating-point mode
//! and its memory checkers.

pub mod float_mode;
mod reservation;
pub mod sanitizer;
pub mod valgrind;

pub use reservation::{Reservation, release};
