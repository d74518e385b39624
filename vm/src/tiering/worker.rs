//! The one background thread that compiles for every program. It starts when first needed.

use std::sync::mpsc::Receiver;
use std::sync::{Arc, Weak};

use dsvm_jit::Unit;

use crate::background::{Shared, Thread};
use crate::program::Linked;

/// The queue does not keep a program alive.
type Job = (Weak<Linked>, Unit);

/// It ends when the last program that has used it is dropped.
pub type Worker = Thread<Job>;

/// The worker, unless no thread can be had.
pub fn shared() -> Option<Arc<Worker>> {
    static WORKER: Shared<Worker> = Shared::new();
    WORKER.get_or_start(Worker::is_here, || Thread::spawn("dsvm-jit", work).ok())
}

fn work(jobs: Receiver<Job>) {
    for (program, unit) in jobs {
        if let Some(program) = program.upgrade() {
            program.compile([unit]);
        }
    }
}
