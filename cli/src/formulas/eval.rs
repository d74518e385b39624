//! `dsvm eval`

use dsvm_items::{Pieces, Split};
use dsvm_offline::{Evaluation, Plan, arm_names, ranking_only};

use super::EvalOptions;
use super::judging::Labelled;
use super::loading::{self, Wanted};
use crate::exit::{Failure, print};

pub fn eval(
    EvalOptions { judging, overlays, metrics, worst }: &EvalOptions,
) -> Result<(), Failure> {
    let whole = loading::read_patiently(&judging.base)?;
    let mut arms = vec![ranking_only(&whole, judging.output.as_deref())?];
    for overlay in overlays {
        let overlaid = loading::with_overlays(&whole, std::slice::from_ref(overlay))?;
        arms.push(ranking_only(&overlaid, judging.output.as_deref())?);
    }
    let sources = Vec::from_iter(&arms);
    let reading = loading::reading(&judging.data, &[&sources[..], &[&whole]].concat())?;
    let wanted = Wanted { sources: &sources, data: &judging.data, reading: &reading };
    let plan = Plan {
        arms: arm_names(&Vec::from_iter(arms[1..].iter().map(|it| it.name())))?,
        metrics: metrics.clone(),
        conventions: judging.conventions(),
        worst: *worst,
        keeps_requests: false,
    };

    let (mut evaluation, workers) = (Evaluation::new(plan.clone()), judging.data.workers());
    let (log, mut labelled) = Labelled::open(&wanted, judging)?;
    let mut pieces = Pieces::new(log, Split::BetweenRequests { used: None }, Some(labelled.ids));
    let items = &judging.data.items;
    let can_read_again = !items.is_empty() && items.iter().all(|it| it.is_file() || it.is_dir());
    let log = loop {
        match pieces.next_piece() {
            Ok(Some(piece)) => {
                let rows = (&piece.table, &piece.requests[..]);
                labelled
                    .with(&pieces.log, rows, |arms, log| evaluation.add(arms, log, &workers))?;
            }
            Ok(None) => break pieces.log,
            // Only then must the whole log be in memory.
            Err(_) if pieces.has_scattered_request() && can_read_again => {
                drop(pieces);
                let mut log;
                (log, labelled) = Labelled::open(&wanted, judging)?;
                let (table, requests) = labelled.read_whole(&mut log)?;
                evaluation = Evaluation::new(plan);
                labelled.with(&log, (&table, &requests), |arms, log| {
                    evaluation.add(arms, log, &workers)
                })?;
                break log;
            }
            Err(failure) => return Err(failure.into()),
        }
    };
    let report = evaluation.report().map_err(|failure| failure.within(&log.name))?;
    labelled.close(log);
    print(&if judging.json { format!("{}\n", report.to_json()) } else { report.to_string() })
}
