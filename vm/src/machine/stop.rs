//! Stopping a machine from any thread, by making its stack check fail.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use dsvm_jit::abi::Context;

use super::Machine;
use super::deadline::Watchdog;
use crate::{ErrorKind, RuntimeError};

/// The way to an instance's machine, which a reload may replace and which may have been dropped.
///
/// Calls take its lock, so that is one which shares nothing with other instances. The watchdog takes
/// it only under its own, and so never holds it at a fork.
#[derive(Debug, Default)]
pub struct StopSignal(Mutex<Signal>);

#[derive(Debug, Default)]
struct Signal {
    limit: Option<NonNull<AtomicUsize>>,
    /// The limit while there is no reason to stop.
    usual: usize,
    is_requested: bool,
    /// Cleared once it has passed.
    deadline: Option<Instant>,
    is_late: bool,
    watchdog: Option<Arc<Watchdog>>,
}

// SAFETY: the pointer is only used atomically, under the lock that `disconnect` takes.
unsafe impl Send for Signal {}

impl Signal {
    fn apply(&self) {
        if let Some(limit) = self.limit {
            let value = if self.is_requested || self.is_late { Context::STOP } else { self.usual };
            // SAFETY: whoever called `connect` keeps the machine until `disconnect`, which waits
            // for the lock that is held to get here.
            unsafe { limit.as_ref() }.store(value, Ordering::Relaxed);
        }
    }
}

impl StopSignal {
    fn lock(&self) -> MutexGuard<'_, Signal> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// # Safety
    /// `machine` must live until [`Self::disconnect`].
    pub(super) unsafe fn connect(&self, machine: &Machine) {
        let mut signal = self.lock();
        signal.limit = Some(machine.stack_limit().into());
        signal.usual = machine.stack_limit().load(Ordering::Relaxed);
        signal.apply();
    }

    pub(super) fn disconnect(&self, machine: &Machine) {
        let mut signal = self.lock();
        if signal.limit == Some(machine.stack_limit().into()) {
            signal.limit = None;
            let watchdog = signal.watchdog.take();
            // The last user waits for its thread, which may be waiting for this lock.
            drop(signal);
            drop(watchdog);
        }
    }

    pub fn request(&self, stop: bool) {
        let mut signal = self.lock();
        signal.is_requested = stop;
        signal.apply();
    }

    pub fn set_deadline(self: &Arc<Self>, deadline: Option<Instant>) {
        let mut signal = self.lock();
        signal.is_late = deadline.is_some_and(|deadline| deadline <= Instant::now());
        signal.deadline = deadline.filter(|_| !signal.is_late);
        signal.apply();
        let Some(deadline) = signal.deadline else { return };
        let watchdog = signal.watchdog.clone().filter(|watchdog| watchdog.is_here());
        // The watchdog takes its own lock first, and then this one.
        drop(signal);
        let watchdog = watchdog.or_else(|| {
            let watchdog = Watchdog::watch(self);
            let mut signal = self.lock();
            // With no thread to keep the deadline, the only safe answer is that it has passed.
            signal.is_late |= watchdog.is_none();
            signal.apply();
            signal.watchdog.clone_from(&watchdog);
            watchdog
        });
        watchdog.inspect(|watchdog| watchdog.wake_by(deadline));
    }

    /// Stops the machine if its deadline has passed. Otherwise returns that, if it has one.
    pub(super) fn check_deadline(&self, now: Instant) -> Option<Instant> {
        let mut signal = self.lock();
        if signal.deadline.take_if(|deadline| *deadline <= now).is_some() {
            signal.is_late = true;
            signal.apply();
        }
        signal.deadline
    }

    /// It never waits: whoever holds the lock is a thread that the fork has left behind.
    pub(super) fn end_deadline(&self) {
        if let Ok(mut signal) = self.0.try_lock() {
            signal.is_late |= signal.deadline.take().is_some();
            signal.apply();
        }
    }
}

impl Machine {
    #[inline]
    pub(super) fn stack_limit(&self) -> &AtomicUsize {
        // SAFETY: the field is atomic, and nothing makes a `&mut Context`.
        unsafe { &(*self.context.get()).stack_limit }
    }

    #[inline]
    pub fn is_asked_to_stop(&self) -> bool {
        self.stack_limit().load(Ordering::Relaxed) == Context::STOP
    }

    /// Changes the limit of the native stack, without losing a request to stop.
    pub(super) fn set_native_limit(&self, limit: usize) {
        let mut signal = self.signal.lock();
        if signal.limit == Some(self.stack_limit().into()) {
            signal.usual = limit;
            signal.apply();
        } else {
            self.stack_limit().store(limit, Ordering::Relaxed);
        }
    }

    /// The error for having been asked to stop.
    pub(super) fn stopped(&self) -> RuntimeError {
        match *self.signal.lock() {
            Signal { is_late: true, is_requested: false, .. } => {
                RuntimeError::new(ErrorKind::Timeout, "the script ran out of time")
            }
            _ => RuntimeError::new(ErrorKind::Stopped, "the script was stopped"),
        }
    }
}
