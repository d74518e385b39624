//! What has happened to requests: in all, and for each version.

use std::num::NonZeroUsize;
use std::time::Duration;

use dsvm::background::Lock;
use lru::LruCache;

use super::{Fallback, Overlay};
use crate::ScoreError;

/// Totals since [`Experiments::new`](super::Experiments::new). The first seven count the
/// requests that were scored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Those that had no overlay.
    pub without_overlay: u64,
    /// Those that all of their overlays scored.
    pub by_overlay: u64,
    /// Those that fell back because it was not loaded yet.
    pub not_loaded: u64,
    /// Because it was invalid.
    pub invalid: u64,
    /// Because it failed or panicked.
    pub failed: u64,
    /// Because it ran out of time.
    pub timed_out: u64,
    /// Because of a score that was not finite.
    pub non_finite: u64,
    /// The overlays that have left the cache. If this keeps rising, the cache is too small.
    pub evicted: u64,
    /// The overlays in the cache now, invalid ones included.
    pub cached: u64,
}

/// The requests of the base, or of one overlay.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct VersionCounters {
    /// Its name.
    pub name: String,
    /// Those that had it. For the base, that is all.
    pub requests: u64,
    /// Those in whose scores it had a part. For the base, those that it scored alone.
    pub scored: u64,
    /// The time that those took.
    pub time: Duration,
    /// Those from which it was taken off because it was not loaded yet.
    pub not_loaded: u64,
    /// Because it was invalid.
    pub invalid: u64,
    /// Because it failed or panicked.
    pub failed: u64,
    /// Because it ran out of time.
    pub timed_out: u64,
    /// Because of a score that was not finite.
    pub non_finite: u64,
    /// Because the overlay of an earlier layer was.
    pub displaced: u64,
}

impl VersionCounters {
    fn count_scored(&mut self, time: Duration) {
        self.scored += 1;
        self.time += time;
    }

    fn count_fallback(&mut self, cause: &Fallback) {
        *match cause {
            Fallback::NotLoaded => &mut self.not_loaded,
            Fallback::Invalid(_) => &mut self.invalid,
            Fallback::Failed(ScoreError::Timeout) => &mut self.timed_out,
            Fallback::Failed(_) | Fallback::Panicked => &mut self.failed,
            Fallback::NonFinite { .. } => &mut self.non_finite,
        } += 1;
    }
}

pub struct Tally(Lock<Counts>);

struct Counts {
    base: VersionCounters,
    without_overlay: u64,
    /// Of all requests that had any overlay.
    with_overlays: VersionCounters,
    overlays: LruCache<Overlay, VersionCounters, foldhash::fast::RandomState>,
}

impl Tally {
    pub fn new(capacity: usize) -> Tally {
        let mut overlays = LruCache::unbounded_with_hasher(Default::default());
        overlays.resize(NonZeroUsize::new(capacity).unwrap_or(NonZeroUsize::MIN));
        let (base, with_overlays) = Default::default();
        Tally(Lock::new(Counts { base, without_overlay: 0, with_overlays, overlays }))
    }

    /// Counts a request that the first `kept` of its `overlays` scored. The next was taken off for `cause`.
    pub fn count(
        &self,
        overlays: &[Overlay],
        kept: usize,
        cause: Option<&Fallback>,
        time: Duration,
    ) {
        let counts = &mut *self.0.lock();
        counts.base.requests += 1;
        if kept == 0 {
            counts.base.count_scored(time);
        }
        match cause {
            Some(cause) => counts.with_overlays.count_fallback(cause),
            None if overlays.is_empty() => counts.without_overlay += 1,
            None => counts.with_overlays.scored += 1,
        }
        for (position, overlay) in overlays.iter().enumerate() {
            let own = counts.overlays.get_or_insert_mut(overlay.clone(), VersionCounters::default);
            own.requests += 1;
            match cause {
                Some(cause) if position == kept => own.count_fallback(cause),
                Some(_) if position > kept => own.displaced += 1,
                _ => own.count_scored(time),
            }
        }
    }

    pub fn counters(&self) -> Counters {
        let counts = self.0.lock();
        let VersionCounters {
            scored: by_overlay,
            not_loaded,
            invalid,
            failed,
            timed_out,
            non_finite,
            ..
        } = counts.with_overlays;
        let without_overlay = counts.without_overlay;
        Counters {
            without_overlay,
            by_overlay,
            not_loaded,
            invalid,
            failed,
            timed_out,
            non_finite,
            ..Counters::default()
        }
    }

    pub fn by_version(&self, base: &str) -> Vec<VersionCounters> {
        let counts = self.0.lock();
        let named = |(name, counters): (&str, &VersionCounters)| VersionCounters {
            name: name.to_owned(),
            ..*counters
        };
        let overlays = counts.overlays.iter().map(|(overlay, counters)| (overlay.name(), counters));
        let mut all: Vec<_> =
            [(base, &counts.base)].into_iter().chain(overlays).map(named).collect();
        all[1..].sort_by(|a, b| a.name.cmp(&b.name));
        all
    }
}
