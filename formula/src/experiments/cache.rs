//! The compiled overlays, and the thread that compiles them.
//!
//! An overlay's code lives for as long as its [`Formulas`] do: in the cache, or in a request.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::ops::Deref;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use dsvm::Diagnostics;
use dsvm::background::{Lock, Thread};
use lru::LruCache;
use smallvec::SmallVec;

use super::counters::Tally;
use super::{Counters, Fallback, Overlay, Settings};
use crate::Formulas;

/// Overlays that apply together, in order.
pub type Layers = SmallVec<[Overlay; 8]>;

pub struct Cache {
    pub base: Formulas,
    pub settings: Settings,
    pub tally: Tally,
    shelf: Lock<Shelf>,
}

struct Shelf {
    loaded: LruCache<Layers, State, foldhash::fast::RandomState>,
    /// The first is being compiled. It is no longer than the cache: a request that finds it full
    /// leaves its overlay to a later one.
    queue: VecDeque<Layers>,
    has_worker: bool,
    /// The latest worker, which may have ended.
    worker: Option<Thread>,
    evicted: u64,
}

#[derive(Clone)]
pub enum State {
    Waiting,
    Ready(Formulas),
    Invalid(Arc<Diagnostics>),
}

fn texts_of(overlays: &Layers) -> Vec<(&str, &str)> {
    overlays.iter().map(|it| (it.name(), it.text())).collect()
}

impl Cache {
    pub fn new(base: Formulas, settings: Settings) -> Cache {
        let mut loaded = LruCache::unbounded_with_hasher(Default::default());
        loaded.resize(NonZeroUsize::new(settings.capacity).unwrap_or(NonZeroUsize::MIN));
        let shelf = Lock::new(Shelf {
            loaded,
            queue: VecDeque::new(),
            has_worker: false,
            worker: None,
            evicted: 0,
        });
        Cache { base, tally: Tally::new(settings.capacity), settings, shelf }
    }

    pub fn counters(&self) -> Counters {
        let shelf = self.shelf.lock();
        Counters {
            evicted: shelf.evicted,
            cached: shelf.loaded.len() as u64,
            ..self.tally.counters()
        }
    }

    /// What has become of `overlays`. If they are new, they go to the worker.
    pub fn find(self: &Arc<Self>, overlays: &[Overlay]) -> State {
        let mut shelf = self.shelf.lock();
        if let Some(state) = shelf.loaded.get(overlays) {
            return state.clone();
        }
        if shelf.queue.len() < self.settings.capacity
            && shelf.queue.iter().all(|it| **it != *overlays)
        {
            shelf.queue.push_back(overlays.iter().cloned().collect());
        }
        if !shelf.has_worker || !shelf.worker.as_ref().is_some_and(Thread::is_here) {
            let (cache, earlier) = (Arc::clone(self), shelf.worker.take());
            let work = move |_| {
                drop(earlier);
                cache.work();
            };
            shelf.worker = Thread::spawn("dsvm-overlays", work).ok();
            shelf.has_worker = shelf.worker.is_some();
        }
        State::Waiting
    }

    /// Compiles until the queue is empty.
    fn work(&self) {
        loop {
            let mut shelf = self.shelf.lock();
            let Some(overlays) = shelf.queue.front().cloned() else {
                shelf.has_worker = false;
                return;
            };
            drop(shelf);
            _ = self.load(&overlays);
            self.shelf.lock().queue.pop_front();
        }
    }

    pub fn load(&self, overlays: &Layers) -> Result<Formulas, Diagnostics> {
        // One that was refused is tried again, as a file that it imports may have been mended.
        if let Some(State::Ready(formulas)) = self.shelf.lock().loaded.get(overlays) {
            return Ok(formulas.clone());
        }
        let outcome = self.guarded(|| self.base.with_layers(&texts_of(overlays))).flatten();
        self.keep(overlays, outcome)
    }

    /// Loads together all that are not loaded. Each overlay must also be among them alone.
    pub fn load_all(&self, versions: &[Layers]) -> Result<(), Diagnostics> {
        let is_new = |overlays: &&Layers| {
            !matches!(self.shelf.lock().loaded.get(*overlays), Some(State::Ready(_)))
        };
        let mut new: Vec<_> = versions.iter().filter(is_new).collect();
        new.sort_by_key(|overlays| overlays.len());
        let texts: Vec<_> = new.iter().map(|overlays| texts_of(overlays)).collect();
        let outcomes =
            self.guarded(|| self.base.with_each(&Vec::from_iter(texts.iter().map(Vec::as_slice))))?;

        let (mut refused, mut first_errors) = (Vec::new(), None);
        for (overlays, outcome) in new.into_iter().zip(outcomes) {
            if !overlays.iter().any(|it| refused.contains(&it))
                && let Err(errors) = self.keep(overlays, outcome)
            {
                refused.extend(overlays.iter().filter(|_| overlays.len() == 1));
                first_errors.get_or_insert(errors);
            }
        }
        first_errors.map_or(Ok(()), Err)
    }

    /// The host's resolver runs in `compile`.
    fn guarded<T>(&self, compile: impl FnOnce() -> T) -> Result<T, Diagnostics> {
        panic::catch_unwind(AssertUnwindSafe(compile))
            .map_err(|_| self.base.source().parsed().failure(&"compiling panicked"))
    }

    fn keep(
        &self,
        overlays: &Layers,
        outcome: Result<Formulas, Diagnostics>,
    ) -> Result<Formulas, Diagnostics> {
        let state = match &outcome {
            Ok(formulas) => State::Ready(formulas.clone()),
            Err(errors) => {
                let errors = Arc::new(errors.clone());
                overlays.last().inspect(|last| {
                    self.settings.alert(last, &Fallback::Invalid(Arc::clone(&errors)))
                });
                State::Invalid(errors)
            }
        };
        let mut shelf = self.shelf.lock();
        let displaced = shelf.loaded.push(overlays.clone(), state);
        shelf.evicted += u64::from(displaced.as_ref().is_some_and(|(other, _)| other != overlays));
        // Its code is freed here, once no request has to wait for that.
        drop(shelf);
        outcome
    }
}

/// A cache, as its users hold it. The worker does not outlive this.
pub struct OwnedCache(pub Arc<Cache>);

impl Deref for OwnedCache {
    type Target = Arc<Cache>;

    fn deref(&self) -> &Arc<Cache> {
        &self.0
    }
}

impl Drop for OwnedCache {
    fn drop(&mut self) {
        let mut shelf = self.shelf.lock();
        shelf.queue.clear();
        let worker = shelf.worker.take();
        drop(shelf);
        drop(worker);
    }
}
