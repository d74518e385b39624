//! The one thread that keeps every instance's deadline, so that no call has to read a clock.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use super::StopSignal;
use crate::shared::Shared;

const NEVER: u64 = u64::MAX;

/// Its thread ends when the last instance that has had a deadline is dropped.
#[derive(Debug)]
pub struct Watchdog {
    board: Arc<Board>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Debug)]
struct Board {
    signals: Mutex<Vec<Weak<StopSignal>>>,
    start: Instant,
    /// When the thread will next look, in nanoseconds from the start.
    next_look: AtomicU64,
    is_closed: AtomicBool,
}

impl Board {
    fn nanoseconds(&self, time: Instant) -> u64 {
        time.saturating_duration_since(self.start).as_nanos().try_into().unwrap_or(NEVER - 1)
    }

    fn keep_deadlines(&self) {
        while !self.is_closed.load(Ordering::SeqCst) {
            // A deadline that is set during this look may be missed by it, so it must ask for another.
            self.next_look.store(NEVER, Ordering::SeqCst);
            let mut signals = self.signals.lock().unwrap_or_else(PoisonError::into_inner);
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
        static WATCHDOG: Shared<Watchdog> = Shared::new();
        let watchdog = WATCHDOG.get_or_start(|| {
            let (signals, is_closed) = Default::default();
            let board = Arc::new(Board {
                signals,
                start: Instant::now(),
                next_look: AtomicU64::new(NEVER),
                is_closed,
            });
            let shared = Arc::clone(&board);
            let thread = thread::Builder::new()
                .name("dsvm-deadlines".to_owned())
                .spawn(move || shared.keep_deadlines());
            Some(Watchdog { board, thread: Some(thread.ok()?) })
        })?;
        watchdog
            .board
            .signals
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(Arc::downgrade(signal));
        Some(watchdog)
    }

    /// Sees that the thread looks no later than `deadline`.
    pub fn wake_by(&self, deadline: Instant) {
        if self.board.nanoseconds(deadline) < self.board.next_look.load(Ordering::SeqCst) {
            self.thread.iter().for_each(|thread| thread.thread().unpark());
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.board.is_closed.store(true, Ordering::SeqCst);
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            // It runs no code that can panic.
            let _ = thread.join();
        }
    }
}
