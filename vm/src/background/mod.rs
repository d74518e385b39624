//! The threads that dsvm starts for itself, and the locks that they share with the host's.
//!
//! A fork copies the process without these threads. So none of them holds a [`Lock`] at that
//! moment, and in the child nobody waits for one of them.

mod fork;
mod isolation;
mod lock;
mod shared;
mod thread;

pub use fork::{Delay, delay_forks, in_each_child};
pub use lock::{Lock, Locked};
pub use shared::Shared;
pub use thread::Thread;
