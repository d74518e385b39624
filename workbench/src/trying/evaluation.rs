//! The metrics of `dsvm eval`, for a sample that is a log with labels.

use std::num::NonZeroUsize;

use dsvm_columns::Workers;
use dsvm_items::Samples;
use dsvm_offline::{Conventions, Evaluation, Judged, Metric, Plan, Report};

use crate::error::{Error, Outcome};
use crate::project::Setup;

/// Requests are listed by the first.
const METRICS: [&str; 3] = [Metric::DEFAULT, "mrr", "map"];

pub fn label_column(samples: &Samples, setup: &Setup) -> Option<String> {
    let usual =
        || samples.log.header.names.iter().find(|it| it.eq_ignore_ascii_case("label")).cloned();
    setup
        .label
        .clone()
        .or_else(usual)
        .filter(|name| !name.is_empty() && samples.request_id.is_some())
}

/// `samples` must have the newer formulas loaded, and then the older.
pub fn evaluate(samples: &mut Samples, label: &str) -> Outcome<Report> {
    let (mut arms, labels) = samples.labelled(label)?;
    arms.reverse();
    let mut evaluation = Evaluation::new(Plan {
        arms: vec!["older".to_owned(), "newer".to_owned()],
        metrics: METRICS.iter().map(|it| it.parse().map_err(Error::bug)).collect::<Outcome<_>>()?,
        conventions: Conventions::default(),
        worst: 0,
        keeps_requests: true,
    });
    let ids = samples
        .ids()?
        .ok_or_else(|| Error::Refused("metrics need a column of request ids".to_owned()))?;
    let table = &samples.table;
    let log =
        Judged { requests: &samples.requests, ids: &ids, labels, places: &|row| table.place(row) };
    evaluation.add(&arms, log, &Workers::new(Some(NonZeroUsize::MIN)))?;
    Ok(evaluation.report()?)
}
