//! Stopping a machine from any thread, by making its polls and its stack check fail.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use dsvm_compiler::abi::Context;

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
    context: Option<NonNull<Context>>,
    /// The stack limit while there is no reason to stop.
    stack_limit: usize,
    /// A request for the call that is running. One that meets no call is dropped by the next.
    is_requested: bool,
    /// A request for the next call, from a handle that was made for it.
    is_waiting: bool,
    /// Whether a handle has been made since the last call.
    has_new_handle: bool,
    generation: HandleGeneration,
    /// Cleared once it has passed.
    deadline: Option<Instant>,
    is_late: bool,
    watchdog: Option<Arc<Watchdog>>,
}

/// The same for all handles that are made between the same two calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HandleGeneration(u64);

/// Whether a new handle waits for the next call.
pub struct Paused(bool);

// SAFETY: the pointer is only used for atomic fields, under the lock that `disconnect` takes.
unsafe impl Send for Signal {}

impl Signal {
    fn apply(&self) {
        let Some(context) = self.context.map(NonNull::as_ptr) else { return };
        // A new handle, too, sends the next call by way of `begin_call`.
        let must_stop = self.is_requested || self.is_late || self.has_new_handle;
        let stop = if must_stop { Context::STOP } else { 0 };
        // SAFETY: whoever called `connect` keeps the machine until `disconnect`, which waits for the
        // lock that is held to get here.
        unsafe {
            (*context).stop.store(stop, Ordering::Relaxed);
            (*context).stack_limit.store(self.stack_limit.max(stop), Ordering::Release);
        }
    }

    fn is_connected_to(&self, machine: &Machine) -> bool {
        self.context == NonNull::new(machine.context())
    }
}

impl StopSignal {
    fn lock(&self) -> MutexGuard<'_, Signal> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Signal) -> T) -> T {
        let mut signal = self.lock();
        let result = change(&mut signal);
        signal.apply();
        result
    }

    /// # Safety
    /// `machine` must live until [`Self::disconnect`].
    pub(super) unsafe fn connect(&self, machine: &Machine) {
        self.change(|signal| {
            signal.context = NonNull::new(machine.context());
            signal.stack_limit = machine.usual_stack_limit();
        });
    }

    pub(super) fn disconnect(&self, machine: &Machine) {
        let mut signal = self.lock();
        if signal.is_connected_to(machine) {
            signal.context = None;
            let watchdog = signal.watchdog.take();
            // The last user waits for its thread, which may be waiting for this lock.
            drop(signal);
            drop(watchdog);
        }
    }

    /// No call may be running.
    pub fn new_handle(&self) -> HandleGeneration {
        self.change(|signal| {
            signal.has_new_handle = true;
            signal.generation
        })
    }

    pub fn request(&self, handle: HandleGeneration) {
        self.change(|signal| match signal.has_new_handle && handle == signal.generation {
            true => signal.is_waiting = true,
            false => signal.is_requested = true,
        });
    }

    pub fn withdraw(&self) {
        self.lock().is_waiting = false;
    }

    /// Starts a call that has found itself asked to stop. From here to its end, no request or
    /// deadline that has struck is taken back, so a service may give up and leave the error to others.
    pub fn begin_call(&self) {
        self.change(|signal| {
            signal.is_requested = std::mem::take(&mut signal.is_waiting);
            signal.generation.0 += u64::from(std::mem::take(&mut signal.has_new_handle));
        });
    }

    /// Runs `work` if this thread is on the machine's own stack, and so in a host function that it called.
    pub fn if_running_here<T>(&self, work: impl FnOnce(&Machine) -> T) -> Option<T> {
        let signal = self.lock();
        // SAFETY: the machine lives while it is connected, which the lock keeps it. Only what never
        // changes is read, until that shows that it is this thread's, and waits for it.
        let machine = unsafe { Machine::from_context(signal.context?.as_ptr()) };
        machine.native_stack.depth()?;
        drop(signal);
        Some(work(machine))
    }

    /// Sets aside what waits for the next call, for work between calls. Drops a request that met no call.
    pub fn pause(&self) -> Paused {
        self.change(|signal| {
            signal.is_requested = false;
            Paused(std::mem::take(&mut signal.has_new_handle))
        })
    }

    /// Ends that work. A request that a new handle has made meanwhile is still for the next call.
    pub fn resume(&self, Paused(has_new_handle): Paused) {
        self.change(|signal| {
            signal.has_new_handle = has_new_handle;
            signal.is_waiting |= has_new_handle && signal.is_requested;
        });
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
        // SAFETY: as in `stack_limit`.
        unsafe { &(*self.context.get()).stop }.load(Ordering::Relaxed) != 0
    }

    /// Fails if it has been asked to stop.
    #[inline]
    pub fn check_for_stop(&self) -> Result<(), RuntimeError> {
        if self.is_asked_to_stop() { Err(self.stopped()) } else { Ok(()) }
    }

    fn usual_stack_limit(&self) -> usize {
        self.native_stack.limit(self.stack.allowed())
    }

    /// Follows a change in how much native stack is allowed or committed, and keeps any request to stop.
    pub(super) fn update_stack_limit(&self) {
        self.signal.change(|signal| {
            if signal.is_connected_to(self) {
                signal.stack_limit = self.usual_stack_limit();
            }
        });
    }

    /// The error for having been asked to stop.
    #[cold]
    pub(super) fn stopped(&self) -> RuntimeError {
        match *self.signal.lock() {
            Signal { is_late: true, is_requested: false, .. } => {
                RuntimeError::new(ErrorKind::Timeout, "the script ran out of time")
            }
            _ => RuntimeError::new(ErrorKind::Stopped, "the script was stopped"),
        }
    }
}
