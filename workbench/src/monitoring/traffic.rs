//! The requests of each version, summed over all hosts: in all, and over the past hour.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};

use dsvm_follow::wire::{Counts, Version};
use serde::Serialize;

use crate::Workbench;
use crate::error::Outcome;
use crate::http::Named;
use crate::project::is_name;
use crate::store::now;

/// In seconds.
const STEP: i64 = 10;
const KEPT: i64 = 3600;
const LATELY: i64 = 60;

const MOST_VERSIONS: usize = 2000;

/// A version is failing if more than one request in so many falls back.
const TOLERATED: u64 = 100;

/// By the name that is followed, and the version.
type AllSeries = BTreeMap<(String, Version), Series>;

#[derive(Default)]
pub struct Traffic(Mutex<AllSeries>);

#[derive(Clone, Default, Serialize)]
pub struct Series {
    pub total: Counts,
    /// The start of each step that had requests, in seconds since 1970, and its counts.
    steps: VecDeque<(i64, Counts)>,
}

impl Series {
    fn last_heard(&self) -> i64 {
        self.steps.back().map_or(0, |it| it.0)
    }

    fn lately(&self) -> Counts {
        let since = now() - LATELY;
        let steps = self.steps.iter().rev().take_while(|it| it.0 >= since);
        steps.fold(Counts::default(), |sum, it| sum.combine(it.1, u64::saturating_add))
    }

    /// A displaced overlay is not at fault.
    fn is_failing(&self) -> bool {
        let Counts { requests, fallbacks: [own @ .., _displaced], .. } = self.lately();
        own.into_iter().fold(0, u64::saturating_add) > requests / TOLERATED
    }
}

impl Traffic {
    fn all(&self) -> MutexGuard<'_, AllSeries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, follows: &str, served: Vec<(Version, Counts)>) {
        let (mut all, step) = (self.all(), now() / STEP * STEP);
        let served = served.into_iter().filter(|it| is_name(follows) && is_name(&it.0.name));
        for (version, counts) in served.take(MOST_VERSIONS) {
            let series = all.entry((follows.to_owned(), version)).or_default();
            series.total = series.total.combine(counts, u64::saturating_add);
            match series.steps.back_mut().filter(|last| last.0 >= step) {
                Some((_, sum)) => *sum = sum.combine(counts, u64::saturating_add),
                None => {
                    series.steps.retain(|it| it.0 > step - KEPT);
                    series.steps.push_back((step, counts));
                }
            }
        }
        if all.len() > MOST_VERSIONS {
            let mut series: Vec<_> = std::mem::take(&mut *all).into_iter().collect();
            series.sort_by_key(|it| -it.1.last_heard());
            all.extend(series.into_iter().take(MOST_VERSIONS));
        }
    }

    /// Those that have had requests in the past hour.
    pub fn for_each(&self, mut visit: impl FnMut(&str, &Version, &Series)) {
        let (mut all, since) = (self.all(), now() - KEPT);
        all.retain(|_, series| series.last_heard() > since);
        all.iter().for_each(|((follows, version), series)| visit(follows, version, series));
    }

    pub fn failing(&self) -> HashSet<Version> {
        let mut all = HashSet::new();
        self.for_each(|_, version, series| {
            all.extend(series.is_failing().then(|| version.clone()))
        });
        all
    }
}

#[derive(Serialize)]
pub struct Plot {
    now: i64,
    step: i64,
    causes: [&'static str; 6],
    versions: Vec<Plotted>,
}

#[derive(Serialize)]
struct Plotted {
    #[serde(flatten)]
    version: Version,
    total: Counts,
    lately: Counts,
    is_failing: bool,
    /// Only for the name that was asked for.
    steps: VecDeque<(i64, Counts)>,
}

/// The versions of `name`, and those of its base or its overlays.
pub fn traffic(workbench: &Workbench, Named { name }: Named) -> Outcome<Plot> {
    let base = workbench.project.store.latest(&name)?.and_then(|it| it.setup.base);
    let (mut versions, latest) = (Vec::new(), workbench.project.store.latest_of_all()?);
    workbench.traffic.for_each(|follows, version, series| {
        versions.extend((follows == base.as_ref().unwrap_or(&name)).then(|| Plotted {
            version: version.clone(),
            total: series.total,
            lately: series.lately(),
            is_failing: series.is_failing()
                && latest.iter().any(|it| it.published.id() == *version),
            steps: if version.name == name { series.steps.clone() } else { VecDeque::new() },
        }));
    });
    Ok(Plot { now: now(), step: STEP, causes: Counts::CAUSES, versions })
}
