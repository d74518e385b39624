//! The last report of each host.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use dsvm_follow::wire::{Edition, Report};
use serde::{Deserialize, Serialize};

use crate::Workbench;
use crate::error::{Error, Outcome};

const MOST_HOSTS: usize = 5000;
const LARGEST_REPORT: usize = 128 << 10;
const SILENT_AFTER: Duration = Duration::from_secs(15);
const FORGOTTEN_AFTER: Duration = Duration::from_secs(3600);

/// By the name that is followed, and the host's own.
type Reports = BTreeMap<(String, String), (Report, Instant)>;

#[derive(Default)]
pub struct Hosts(Mutex<Reports>);

#[derive(Serialize)]
pub struct Seen {
    #[serde(flatten)]
    report: Report,
    seconds_ago: u64,
    /// It gets no version that it would read differently, so none that is published now.
    needs_upgrade: bool,
}

impl Hosts {
    fn reports(&self) -> MutexGuard<'_, Reports> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Those that are not silent.
    pub fn for_each_present(&self, visit: impl FnMut(&Report)) {
        self.reports()
            .values()
            .filter(|(_, at)| at.elapsed() < SILENT_AFTER)
            .map(|it| &it.0)
            .for_each(visit);
    }
}

pub async fn report(workbench: Arc<Workbench>, mut report: Report) -> Outcome<()> {
    let served = std::mem::take(&mut report.served);
    if serde_json::to_vec(&report).is_ok_and(|bytes| bytes.len() > LARGEST_REPORT) {
        return Err(Error::Invalid(format!("a report may have up to {LARGEST_REPORT} bytes")));
    }
    workbench.traffic.add(&report.follows, served);
    let mut reports = workbench.hosts.reports();
    reports.insert((report.follows.clone(), report.host.clone()), (report, Instant::now()));
    if reports.len() > MOST_HOSTS {
        let oldest = reports.values().map(|it| it.1).min();
        reports.retain(|_, (_, seen)| Some(*seen) != oldest);
    }
    Ok(())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Following {
    follows: Option<String>,
}

pub fn hosts(workbench: &Workbench, Following { follows }: Following) -> Outcome<Vec<Seen>> {
    let mut reports = workbench.hosts.reports();
    reports.retain(|_, (_, seen)| seen.elapsed() < FORGOTTEN_AFTER);
    let seen = |(report, at): &(Report, Instant)| Seen {
        report: report.clone(),
        seconds_ago: at.elapsed().as_secs(),
        needs_upgrade: report.edition < Edition::CURRENT,
    };
    let is_wanted =
        |(report, _): &&(Report, Instant)| follows.as_ref().is_none_or(|it| *it == report.follows);
    Ok(reports.values().filter(is_wanted).map(seen).collect())
}
