//! `/metrics`, for Prometheus. The library escapes the names that go into labels.

use dsvm_follow::wire::{Counts, Edition, Version};
use prometheus::core::Collector;
use prometheus::{CounterVec, IntGaugeVec, Opts, Registry, TextEncoder};

use crate::Workbench;
use crate::error::{Error, Outcome};

const OF_VERSION: [&str; 3] = ["follows", "name", "version"];

struct Page(Registry);

impl Page {
    fn add<T: Collector + Clone + 'static>(&self, family: T) -> prometheus::Result<T> {
        self.0.register(Box::new(family.clone())).map(|()| family)
    }

    fn counter(&self, name: &str, help: &str, labels: &[&str]) -> prometheus::Result<CounterVec> {
        self.add(CounterVec::new(Opts::new(name, help), labels)?)
    }

    fn gauge(&self, name: &str, help: &str, labels: &[&str]) -> prometheus::Result<IntGaugeVec> {
        self.add(IntGaugeVec::new(Opts::new(name, help), labels)?)
    }
}

fn labels(follows: &str, version: &Version) -> Vec<String> {
    vec![follows.to_owned(), version.name.clone(), version.version.to_string()]
}

pub fn metrics(workbench: &Workbench) -> Outcome<String> {
    let page = Page(Registry::new());
    add_requests(&page, workbench)
        .and_then(|()| add_hosts(&page, workbench))
        .map_err(Error::bug)?;
    TextEncoder::new().encode_to_string(&page.0.gather()).map_err(Error::bug)
}

fn add_requests(page: &Page, workbench: &Workbench) -> prometheus::Result<()> {
    let requests =
        page.counter("dsvm_requests_total", "Requests that had this version.", &OF_VERSION)?;
    let scored = page.counter("dsvm_scored_total", "Requests that it scored.", &OF_VERSION)?;
    let seconds =
        page.counter("dsvm_scoring_seconds_total", "The time that those took.", &OF_VERSION)?;
    let with_cause = [&OF_VERSION[..], &["cause"]].concat();
    let fallbacks = page.counter(
        "dsvm_fallbacks_total",
        "Requests that had this overlay, and were scored without it.",
        &with_cause,
    )?;
    workbench.traffic.for_each(|follows, version, series| {
        let (labels, total) = (labels(follows, version), series.total);
        requests.with_label_values(&labels).inc_by(total.requests as f64);
        scored.with_label_values(&labels).inc_by(total.scored as f64);
        seconds.with_label_values(&labels).inc_by(total.nanoseconds as f64 / 1e9);
        for (cause, count) in
            Counts::CAUSES.into_iter().zip(total.fallbacks).filter(|_| version.name != follows)
        {
            fallbacks
                .with_label_values(&[&labels[..], &[cause.to_owned()]].concat())
                .inc_by(count as f64);
        }
    });
    Ok(())
}

fn add_hosts(page: &Page, workbench: &Workbench) -> prometheus::Result<()> {
    let running = page.gauge("dsvm_hosts_running", "Hosts that run this version.", &OF_VERSION)?;
    let refusing =
        page.gauge("dsvm_hosts_refusing", "Hosts on which it does not load.", &OF_VERSION)?;
    let outdated =
        page.gauge("dsvm_hosts_needing_upgrade", "Hosts too old for new versions.", &["follows"])?;
    workbench.hosts.for_each_present(|report| {
        let count = |gauge: &IntGaugeVec, version| {
            gauge.with_label_values(&labels(&report.follows, version)).inc()
        };
        report.running.iter().for_each(|version| count(&running, version));
        report.refused.iter().for_each(|refusal| count(&refusing, &refusal.of));
        outdated
            .with_label_values(&[&report.follows])
            .add((report.edition < Edition::CURRENT).into());
    });
    Ok(())
}
