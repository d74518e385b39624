use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Delay, delay_forks};

/// A mutex that no fork leaves in the hands of another thread. A panic does not poison it.
#[derive(Debug, Default)]
pub struct Lock<T>(Mutex<T>);

/// No code of the host's may run while this is held, its destructors included.
pub struct Locked<'a, T> {
    guard: MutexGuard<'a, T>,
    _delay: Delay,
}

impl<T> Lock<T> {
    pub const fn new(value: T) -> Lock<T> {
        Lock(Mutex::new(value))
    }

    pub fn lock(&self) -> Locked<'_, T> {
        let _delay = delay_forks();
        Locked { guard: self.0.lock().unwrap_or_else(PoisonError::into_inner), _delay }
    }
}

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for Locked<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}
