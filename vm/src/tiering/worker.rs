//! The one background thread that compiles for every program. It starts when first needed.

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, LazyLock, Weak};
use std::thread;

use dsvm_jit::Unit;

use crate::program::Linked;

/// The queue does not keep a program alive.
type Job = (Weak<Linked>, Unit);

static QUEUE: LazyLock<Sender<Job>> = LazyLock::new(|| {
    let (sender, jobs) = mpsc::channel::<Job>();
    let work = move || {
        for (program, unit) in jobs {
            if let Some(program) = program.upgrade() {
                program.compile([unit]);
            }
        }
    };
    // If there is no thread, the receiver is dropped and `submit` says so.
    let _ = thread::Builder::new().name("dsvm-jit".to_owned()).spawn(work);
    sender
});

/// Queues `unit`. Returns false if there is no thread to compile it.
pub fn submit(program: &Arc<Linked>, unit: Unit) -> bool {
    QUEUE.send((Arc::downgrade(program), unit)).is_ok()
}
