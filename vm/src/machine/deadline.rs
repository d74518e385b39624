//! The one thread that keeps every instance's deadline, so that no call has to read a clock.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, TryRecvError};
use std::sync::{Arc, Once, Weak};
use std::thread;
use std::time::Instant;

use super::StopSignal;
use crate::background::{Lock, Shared, Thread, in_each_child};

const NEVER: u64 = u64::MAX;

static WATCHDOG: Shared<Watchdog> = Shared::new();

/// Its thread ends when the last instance that has had a deadline is dropped.
#[derive(Debug)]
pub struct Watchdog {
    board: Arc<Board>,
    thread: Thread,
}

#[derive(Debug)]
struct Board {
    signals: Lock<Vec<Weak<StopSignal>>>,
    start: Instant,
    /// When the thread will next look, in nanoseconds from the start.
    next_look: AtomicU64,
}

impl Board {
    fn nanoseconds(&self, time: Instant) -> u64 {
        time.saturating_duration_since(self.start).as_nanos().try_into().unwrap_or(NEVER - 1)
    }

    fn keep_deadlines(&self, owner: &Receiver<()>) {
        while owner.try_recv() != Err(TryRecvError::Disconnected) {
            // A deadline that is set during this look may be missed by it, so it must ask for another.
            self.next_look.store(NEVER, Ordering::SeqCst);
            let mut signals = self.signals.lock();
            signals.retain(|signal| signal.strong_count() > 0);
            let now = Instant::now();
            let earliest =
                signals.iter().filter_map(|signal| signal.upgrade()?.check_deadline(now)).min();
            drop(signals);
            match earliest {
                Some(earliest) => {
                    self.next_look.store(self.nanoseconds(earliest), Ordering::SeqCst);
                    thread::park_timeout(earliest - now);
                }
                None => thread::park(),
            }
        }
    }
}

impl Watchdog {
    /// Starts to keep the deadlines of `signal`, unless no thread can be had.
    pub fn watch(signal: &Arc<StopSignal>) -> Option<Arc<Watchdog>> {
        let watchdog = WATCHDOG.get_or_start(Watchdog::is_here, Watchdog::start)?;
        watchdog.board.signals.lock().push(Arc::downgrade(signal));
        Some(watchdog)
    }

    fn start() -> Option<Watchdog> {
        static ONCE: Once = Once::new();
        ONCE.call_once(|| in_each_child(end_deadlines));
        let board = Arc::new(Board {
            signals: Lock::default(),
            start: Instant::now(),
            next_look: AtomicU64::new(NEVER),
        });
        let shared = Arc::clone(&board);
        let thread = Thread::spawn("dsvm-deadlines", move |owner| shared.keep_deadlines(&owner));
        Some(Watchdog { board, thread: thread.ok()? })
    }

    pub fn is_here(&self) -> bool {
        self.thread.is_here()
    }

    /// Sees that the thread looks no later than `deadline`.
    pub fn wake_by(&self, deadline: Instant) {
        if self.board.nanoseconds(deadline) < self.board.next_look.load(Ordering::SeqCst) {
            self.thread.unpark();
        }
    }
}

/// No thread keeps a deadline that was set before a fork, so in the child it counts as passed.
extern "C" fn end_deadlines() {
    let Some(watchdog) = WATCHDOG.get() else { return };
    let signals = watchdog.board.signals.lock();
    signals.iter().filter_map(Weak::upgrade).for_each(|signal| signal.end_deadline());
}
