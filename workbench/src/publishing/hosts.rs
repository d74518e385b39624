//! What hosts say that they run. They say it again every second, so none of it is stored.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use dsvm_follow::wire::Report;
use serde::Serialize;

use crate::Workbench;
use crate::error::{Error, Outcome};
use crate::http::NoParameters;

const MOST_HOSTS: usize = 5000;
const LARGEST_REPORT: usize = 128 << 10;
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
}

impl Hosts {
    fn reports(&self) -> MutexGuard<'_, Reports> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub async fn report(workbench: Arc<Workbench>, report: Report) -> Outcome<()> {
    if serde_json::to_vec(&report).is_ok_and(|bytes| bytes.len() > LARGEST_REPORT) {
        return Err(Error::Invalid(format!("a report may have up to {LARGEST_REPORT} bytes")));
    }
    let mut reports = workbench.hosts.reports();
    reports.insert((report.follows.clone(), report.host.clone()), (report, Instant::now()));
    if reports.len() > MOST_HOSTS {
        let oldest = reports.values().map(|it| it.1).min();
        reports.retain(|_, (_, seen)| Some(*seen) != oldest);
    }
    Ok(())
}

pub fn hosts(workbench: &Workbench, _: NoParameters) -> Outcome<Vec<Seen>> {
    let mut reports = workbench.hosts.reports();
    reports.retain(|_, (_, seen)| seen.elapsed() < FORGOTTEN_AFTER);
    let seen = |(report, at): &(Report, Instant)| Seen {
        report: report.clone(),
        seconds_ago: at.elapsed().as_secs(),
    };
    Ok(reports.values().map(seen).collect())
}
