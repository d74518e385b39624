//! Asking a machine to stop, from any thread, by making its stack check fail.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use dsvm_jit::abi::Context;

use super::Machine;

/// A way to a machine that may have been dropped.
#[derive(Debug)]
pub struct StopSignal(Mutex<Option<Limit>>);

#[derive(Debug)]
struct Limit {
    current: NonNull<AtomicUsize>,
    usual: usize,
}

// SAFETY: the pointer is only used for atomic stores, under the lock that `disconnect` takes.
unsafe impl Send for Limit {}

impl StopSignal {
    /// # Safety
    /// `machine` must live until [`Self::disconnect`].
    pub(super) unsafe fn connect(machine: NonNull<Machine>) -> StopSignal {
        // SAFETY: the caller vouches for it.
        let machine = unsafe { machine.as_ref() };
        StopSignal(Mutex::new(Some(Limit {
            current: machine.stack_limit().into(),
            usual: machine.native_limit,
        })))
    }

    pub(super) fn disconnect(&self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    pub fn set(&self, stop: bool) {
        if let Some(limit) = &*self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            let value = if stop { Context::STOP } else { limit.usual };
            // SAFETY: whoever called `connect` keeps the machine until `disconnect`, which waits
            // for the lock that we hold.
            unsafe { limit.current.as_ref() }.store(value, Ordering::Relaxed);
        }
    }
}

impl Machine {
    #[inline]
    fn stack_limit(&self) -> &AtomicUsize {
        // SAFETY: the field is atomic, and nothing makes a `&mut Context`.
        unsafe { &(*self.context.get()).stack_limit }
    }

    #[inline]
    pub fn is_asked_to_stop(&self) -> bool {
        self.stack_limit().load(Ordering::Relaxed) == Context::STOP
    }

    /// Whether a stop was requested. The request is used up.
    pub(super) fn take_stop_request(&self) -> bool {
        self.stack_limit().swap(self.native_limit, Ordering::Relaxed) == Context::STOP
    }
}
