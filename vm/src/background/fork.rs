//! Choosing the moment of a fork, and noticing that there has been one.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Once, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

/// A thread reads it while it holds a lock, and writes it to fork.
static GATE: RwLock<()> = RwLock::new(());

static GENERATION: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// A second reading would wait for a writer that waits for the first.
    static IS_DELAYING: Cell<bool> = const { Cell::new(false) };
    static CLOSED_GATE: RefCell<Option<RwLockWriteGuard<'static, ()>>> = const { RefCell::new(None) };
}

/// Differs between a process and its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Generation(u32);

impl Generation {
    pub fn current() -> Generation {
        Generation(GENERATION.load(Ordering::Relaxed))
    }
}

/// A fork waits until this is dropped, so no code of the host's may run under it.
pub struct Delay(Option<RwLockReadGuard<'static, ()>>);

pub fn delay_forks() -> Delay {
    watch_for_forks();
    let is_first = !IS_DELAYING.replace(true);
    Delay(is_first.then(|| GATE.read().unwrap_or_else(PoisonError::into_inner)))
}

impl Drop for Delay {
    fn drop(&mut self) {
        if self.0.is_some() {
            IS_DELAYING.set(false);
        }
    }
}

pub fn watch_for_forks() {
    extern "C" fn close_gate() {
        let gate = GATE.write().unwrap_or_else(PoisonError::into_inner);
        _ = CLOSED_GATE.try_with(|closed| closed.replace(Some(gate)));
    }
    extern "C" fn open_gate() {
        _ = CLOSED_GATE.try_with(RefCell::take);
    }
    extern "C" fn start_child() {
        GENERATION.fetch_add(1, Ordering::Relaxed);
        open_gate();
    }
    static ONCE: Once = Once::new();
    ONCE.call_once(|| at_fork(Some(close_gate), Some(open_gate), Some(start_child)));
}

/// Has every child run `handler` before its fork returns. It may take only a [`Lock`](super::Lock).
pub fn in_each_child(handler: extern "C" fn()) {
    watch_for_forks();
    at_fork(None, None, Some(handler));
}

type Handler = Option<unsafe extern "C" fn()>;

#[cfg_attr(not(unix), expect(unused_variables))]
fn at_fork(before: Handler, in_parent: Handler, in_child: Handler) {
    #[cfg(unix)]
    // SAFETY: the callers pass safe functions of this library, and the C library forgets them if
    // it is unloaded.
    unsafe {
        libc::pthread_atfork(before, in_parent, in_child);
    }
}
