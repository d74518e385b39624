//! What hosts run, and how their requests fare. They say it every second, so none of it is stored.

mod hosts;
mod metrics;
mod traffic;

use std::collections::HashSet;

use dsvm_follow::wire::Version;

pub use self::hosts::{Hosts, hosts, report};
pub use self::metrics::metrics;
pub use self::traffic::{Traffic, traffic};
use crate::Workbench;

/// The versions that a host refuses now.
pub fn refused(workbench: &Workbench) -> HashSet<Version> {
    let mut all = HashSet::new();
    workbench
        .hosts
        .for_each_present(|report| all.extend(report.refused.iter().map(|it| it.of.clone())));
    all
}
