//! Copying values between the host's memory and a script's.
//!
//! A script's copy of a value has the layout that the type checker gives its type: fields in order
//! and aligned as in C, an optional's flag after its value, a variant's tag before its fields.
//! [`CopyLayout`] works out the same, for Rust's types at compile time.

mod layout;
mod transfer;

pub use self::layout::{CopyLayout, Fields};
pub use self::transfer::{KeyLayout, Transfer};

/// What most of the runtime's own functions give.
pub type Fallible<T> = Result<T, crate::RuntimeError>;
