//! What may end a batch early: a deadline, or another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use dsvm::background::Lock;
use dsvm::{Instance, StopHandle};

use crate::ScoreError;

/// Stops the [`Scorer`](crate::Scorer)s that it has made, for good. For the Python package's Ctrl-C.
#[doc(hidden)]
#[derive(Clone, Default)]
pub struct Stop(Arc<Shared>);

#[derive(Default)]
struct Shared {
    is_requested: AtomicBool,
    /// Of the instances that may be in a user's function.
    handles: Lock<Vec<Arc<StopHandle>>>,
}

impl Stop {
    /// A function that is just being called may miss a request, so repeat it until the work has ended.
    pub fn request(&self) {
        self.0.is_requested.store(true, Ordering::Relaxed);
        self.0.handles.lock().iter().for_each(|handle| handle.stop());
    }

    /// Fails once it has been requested.
    pub fn check(&self) -> Result<(), ScoreError> {
        if self.0.is_requested.load(Ordering::Relaxed) { Err(ScoreError::Stopped) } else { Ok(()) }
    }

    /// Lets requests reach `instance` until they are [detached](Stop::detach).
    pub(crate) fn attach(&self, instance: &Instance) -> Arc<StopHandle> {
        let handle = Arc::new(instance.stop_handle());
        self.0.handles.lock().push(Arc::clone(&handle));
        handle
    }

    pub(crate) fn detach(&self, handle: &Arc<StopHandle>) {
        self.0.handles.lock().retain(|other| !Arc::ptr_eq(other, handle));
        handle.withdraw();
    }
}

#[derive(Clone, Copy)]
pub struct Cutoff<'a> {
    pub deadline: Option<Instant>,
    pub stop: Option<&'a Stop>,
}

impl Cutoff<'_> {
    #[inline]
    pub fn check(self) -> Result<(), ScoreError> {
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(ScoreError::Timeout);
        }
        self.stop.map_or(Ok(()), Stop::check)
    }
}
