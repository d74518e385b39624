//! Choosing the moment of a fork, and noticing that there has been one.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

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

/// A `Once` that a fork interrupted would hang the child. So threads that race here each register
/// the handlers, which do their work only once for each fork.
pub fn watch_for_forks() {
    extern "C" fn close_gate() {
        _ = CLOSED_GATE.try_with(|closed| {
            let close = || GATE.write().unwrap_or_else(PoisonError::into_inner);
            closed.borrow_mut().get_or_insert_with(close);
        });
    }
    extern "C" fn open_gate() {
        _ = CLOSED_GATE.try_with(RefCell::take);
    }
    extern "C" fn start_child() {
        let gate = CLOSED_GATE.try_with(RefCell::take);
        if !matches!(gate, Ok(None)) {
            GENERATION.fetch_add(1, Ordering::Relaxed);
        }
    }
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.load(Ordering::Acquire) {
        at_fork(Some(close_gate), Some(open_gate), Some(start_child));
        IS_WATCHING.store(true, Ordering::Release);
    }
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
