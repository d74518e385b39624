//! Work on several threads, each with a scorer.
//!
//! The threads last for one call, so a Python process can fork between calls.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use dsvm::background::Lock;
use dsvm_formula::{Scorer, Stop};

use crate::Failure;

#[derive(Clone)]
pub struct Workers {
    threads: Option<NonZeroUsize>,
    pub stop: Stop,
}

impl Workers {
    /// The default is a thread for each core.
    pub fn new(threads: Option<NonZeroUsize>) -> Workers {
        Workers { threads, stop: Stop::default() }
    }

    pub fn threads(&self) -> usize {
        static CORES: std::sync::OnceLock<Option<NonZeroUsize>> = std::sync::OnceLock::new();
        let cores = || *CORES.get_or_init(|| thread::available_parallelism().ok());
        self.threads.or_else(cores).map_or(1, NonZeroUsize::get)
    }

    /// Fails once they are stopped.
    pub fn check(&self) -> Result<(), Failure> {
        self.stop.check().map_err(|error| Failure::Scoring(error.to_string()))
    }

    pub fn scorer(&self) -> Scorer {
        Scorer::stopped_by(&self.stop)
    }

    /// The results in the order of the `tasks`, or else the failure of the first that fails.
    pub fn map<T: Send, R: Send>(
        &self,
        tasks: Vec<T>,
        work: impl Fn(&mut Scorer, T) -> Result<R, Failure> + Sync,
    ) -> Result<Vec<R>, Failure> {
        let helpers = if tasks.len() > 1 { self.threads().min(tasks.len()) - 1 } else { 0 };
        let (queue, has_failed) =
            (Lock::new(tasks.into_iter().enumerate()), AtomicBool::new(false));
        let next = || queue.lock().next();
        let run = || {
            let (mut scorer, mut outcomes) = (self.scorer(), Vec::new());
            while !has_failed.load(Ordering::Relaxed)
                && let Some((position, task)) = next()
            {
                let outcome = work(&mut scorer, task);
                has_failed.fetch_or(outcome.is_err(), Ordering::Relaxed);
                outcomes.push((position, outcome));
            }
            outcomes
        };
        let mut outcomes = thread::scope(|scope| {
            // If no thread can be started, this one does all the work.
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, run).ok();
            let helpers: Vec<_> = (0..helpers).filter_map(spawn).collect();
            let mut all = run();
            for helper in helpers {
                all.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            all
        });
        outcomes.sort_unstable_by_key(|it| it.0);
        outcomes.into_iter().map(|it| it.1).collect()
    }
}
