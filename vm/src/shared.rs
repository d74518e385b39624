//! Something that the whole process shares for as long as anything uses it.

use std::sync::{Arc, Mutex, PoisonError, Weak};

/// dsvm's threads are kept this way, so that none is left once a host has dropped all it made.
pub struct Shared<T>(Mutex<Weak<T>>);

impl<T> Shared<T> {
    pub const fn new() -> Shared<T> {
        Shared(Mutex::new(Weak::new()))
    }

    pub fn get_or_start(&self, start: impl FnOnce() -> Option<T>) -> Option<Arc<T>> {
        let mut current = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let shared = current.upgrade().or_else(|| start().map(Arc::new))?;
        *current = Arc::downgrade(&shared);
        Some(shared)
    }
}
