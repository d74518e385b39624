use std::sync::{Arc, Weak};

use super::Lock;

/// Something that the whole process shares for as long as anything uses it. dsvm's threads are kept
/// this way, so that none is left once a host has dropped all it made.
pub struct Shared<T>(Lock<Weak<T>>);

impl<T> Shared<T> {
    pub(crate) const fn new() -> Shared<T> {
        Shared(Lock::new(Weak::new()))
    }

    pub fn get_or_start(
        &self,
        is_usable: impl FnOnce(&T) -> bool,
        start: impl FnOnce() -> Option<T>,
    ) -> Option<Arc<T>> {
        let mut current = self.0.lock();
        let shared = current.upgrade().filter(|it| is_usable(it));
        let shared = shared.or_else(|| start().map(Arc::new))?;
        *current = Arc::downgrade(&shared);
        Some(shared)
    }

    pub fn get(&self) -> Option<Arc<T>> {
        self.0.lock().upgrade()
    }
}
