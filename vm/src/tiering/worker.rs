//! The one background thread that compiles for every program. It starts when first needed.

use std::cell::Cell;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};

use dsvm_jit::Unit;

use crate::program::Linked;
use crate::shared::Shared;

/// The queue does not keep a program alive.
type Job = (Weak<Linked>, Unit);

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// Its thread ends when the last program that has used it is dropped.
pub struct Worker(Option<(Sender<Job>, JoinHandle<()>)>);

impl Worker {
    /// The worker, unless no thread can be had.
    pub fn shared() -> Option<Arc<Worker>> {
        static WORKER: Shared<Worker> = Shared::new();
        WORKER.get_or_start(|| {
            let (queue, jobs) = mpsc::channel::<Job>();
            let work = move || {
                IS_WORKER.set(true);
                for (program, unit) in jobs {
                    if let Some(program) = program.upgrade() {
                        program.compile([unit]);
                    }
                }
            };
            Some(Worker(Some((
                queue,
                thread::Builder::new().name("dsvm-jit".to_owned()).spawn(work).ok()?,
            ))))
        })
    }

    /// Queues `unit`. Returns false if the thread is gone.
    pub fn submit(&self, program: &Arc<Linked>, unit: Unit) -> bool {
        self.0
            .as_ref()
            .is_some_and(|(queue, _)| queue.send((Arc::downgrade(program), unit)).is_ok())
    }
}

impl Drop for Worker {
    /// The thread is idle, or else it is this one: a program that it compiles keeps it.
    fn drop(&mut self) {
        if let Some((queue, thread)) = self.0.take().filter(|_| !IS_WORKER.get()) {
            drop(queue);
            // A panic while compiling has been caught and reported already.
            let _ = thread.join();
        }
    }
}
