use std::cell::Cell;
use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle, ThreadId};

use super::fork::{self, Generation};
use super::isolation::spawn_isolated;
use crate::process::float_mode::in_default_float_mode;

thread_local! {
    /// Set on dsvm's own threads. Asking any thread would leave an allocation on a C host's.
    static OWN_ID: Cell<Option<ThreadId>> = const { Cell::new(None) };
}

/// Dropping this hangs up on the thread, and waits for it to end.
#[derive(Debug)]
pub struct Thread<Job = ()> {
    running: Option<(Sender<Job>, JoinHandle<()>)>,
    generation: Generation,
}

impl<Job: Send + 'static> Thread<Job> {
    pub fn spawn(
        name: &str,
        work: impl FnOnce(Receiver<Job>) + Send + 'static,
    ) -> io::Result<Self> {
        fork::watch_for_forks();
        let (sender, jobs) = mpsc::channel();
        let run = move || {
            OWN_ID.set(Some(thread::current().id()));
            in_default_float_mode(|| work(jobs));
        };
        let handle = spawn_isolated(|| thread::Builder::new().name(name.to_owned()).spawn(run))?;
        Ok(Thread { running: Some((sender, handle)), generation: Generation::current() })
    }
}

impl<Job> Thread<Job> {
    /// Whether it was started in this process, and not in a parent.
    pub fn is_here(&self) -> bool {
        self.generation == Generation::current()
    }

    /// Returns false if the thread is gone.
    pub fn send(&self, job: Job) -> bool {
        self.is_here() && self.running.as_ref().is_some_and(|(jobs, _)| jobs.send(job).is_ok())
    }

    pub fn unpark(&self) {
        self.running.iter().for_each(|(_, handle)| handle.thread().unpark());
    }
}

impl<Job> Drop for Thread<Job> {
    fn drop(&mut self) {
        let Some((sender, handle)) = self.running.take() else { return };
        if !self.is_here() {
            // The channel may be locked for good, and the handle may now name another thread.
            return std::mem::forget((sender, handle));
        }
        drop(sender);
        // The thread itself may be what drops the last of its users.
        if OWN_ID.get() != Some(handle.thread().id()) {
            handle.thread().unpark();
            // A panic there has been reported by its hook.
            _ = handle.join();
        }
    }
}
