//! Asking a machine to stop, from any thread, by making its stack check fail.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use dsvm_jit::abi::Context;

use super::Machine;
use crate::{ErrorKind, RuntimeError};

/// A way to a machine that may have been dropped.
#[derive(Debug)]
pub struct StopSignal(Mutex<Option<Limit>>);

#[derive(Debug)]
struct Limit {
    current: NonNull<AtomicUsize>,
    usual: NonNull<AtomicUsize>,
}

// SAFETY: the pointers are only used atomically, under the lock that `disconnect` takes.
unsafe impl Send for Limit {}

impl StopSignal {
    /// # Safety
    /// `machine` must live until [`Self::disconnect`].
    pub(super) unsafe fn connect(machine: NonNull<Machine>) -> StopSignal {
        // SAFETY: the caller vouches for it.
        let machine = unsafe { machine.as_ref() };
        StopSignal(Mutex::new(Some(Limit {
            current: machine.stack_limit().into(),
            usual: (&machine.native_limit).into(),
        })))
    }

    pub(super) fn disconnect(&self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    pub fn set(&self, stop: bool) {
        if let Some(limit) = &*self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            // SAFETY: whoever called `connect` keeps the machine until `disconnect`, which waits
            // for the lock that we hold.
            let (current, usual) = unsafe { (limit.current.as_ref(), limit.usual.as_ref()) };
            current.store(
                if stop { Context::STOP } else { usual.load(Ordering::Relaxed) },
                Ordering::Relaxed,
            );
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

    /// Changes the limit of the native stack, without losing a request to stop.
    pub(super) fn set_native_limit(&self, limit: usize) {
        self.native_limit.store(limit, Ordering::Relaxed);
        let unless_stopping = |current| (current != Context::STOP).then_some(limit);
        let _ =
            self.stack_limit().fetch_update(Ordering::Relaxed, Ordering::Relaxed, unless_stopping);
    }

    /// The error for a request to stop, which is now used up.
    pub(super) fn stopped(&self) -> RuntimeError {
        self.stack_limit().store(self.native_limit.load(Ordering::Relaxed), Ordering::Relaxed);
        RuntimeError::new(ErrorKind::Stopped, "the script was stopped")
    }
}
