//! The C library. `include/dsvm.h` is generated from this crate, comments included.
//!
//! The rules at the top of that header are the safety contract of every function here, and
//! "the header's rules" in a comment means those.

mod bindings;
mod boundary;
mod callback;
mod calling;
mod engine;
mod error;
#[cfg(feature = "follow")]
mod follow;
mod formula;
mod function;
mod instance;
mod output;
mod program;
mod shipping;
mod types;
mod user_data;
mod value;
mod watcher;
