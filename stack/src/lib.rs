//! Runs a closure on another stack, with unwind information that is right at every instruction.
//!
//! This crate is a part of `dsvm`, and its interface may change with any release.
//!
//! The stacks are corosensei's. Its own switch describes its first and last instructions wrongly,
//! and a sampling profiler that unwinds from one of those crashes the process.

#[cfg(not(all(unix, any(target_arch = "x86_64", target_arch = "aarch64"))))]
pub use corosensei::on_stack;
pub use corosensei::stack::valgrind::ValgrindStackRegistration;
pub use corosensei::stack::{DefaultStack, Stack, StackPointer};

#[cfg(all(unix, any(target_arch = "x86_64", target_arch = "aarch64")))]
pub use self::switch::on_stack;

#[cfg(all(unix, any(target_arch = "x86_64", target_arch = "aarch64")))]
mod switch;
