//! Running without the GIL, and stopping for Ctrl-C.
//!
//! Only the main thread can run Python's signal handlers, and it cannot while it runs a script. So work that may be
//! long goes to another thread, while the caller waits and looks for signals.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use pyo3::prelude::*;

const WAIT: Duration = Duration::from_millis(20);

/// Work that `is_short` is spared the thread. If a handler raises, `stop` is called until the work has ended.
pub fn interruptibly<T: Send>(
    py: Python<'_>,
    is_short: bool,
    stop: impl Fn() + Sync,
    work: impl FnOnce() -> T + Send,
) -> PyResult<T> {
    if is_short {
        return Ok(py.detach(work));
    }
    py.detach(|| {
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel::<()>();
            let worker = thread::Builder::new().spawn_scoped(scope, move || {
                let _dropped_at_the_end = sender;
                work()
            })?;
            let mut signalled = Ok(());
            while receiver.recv_timeout(WAIT) == Err(RecvTimeoutError::Timeout) {
                signalled = signalled.and_then(|()| Python::attach(|py| py.check_signals()));
                if signalled.is_err() {
                    stop();
                }
            }
            let outcome = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            signalled.map(|()| outcome)
        })
    })
}
