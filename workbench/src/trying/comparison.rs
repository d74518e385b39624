//! Two versions side by side, on the same samples.

use std::ops::Range;

use dsvm_formula::{Change, Effect, Output};
use dsvm_items::{Samples, ScoredRequest};
use dsvm_offline::Report;
use serde::Serialize;
use serde_json::Value;

use super::listing::id_column;
use super::number;
use crate::error::Outcome;

pub const TOP: usize = 10;
const LISTED_REQUESTS: usize = 20;
const LISTED_MOVES: usize = 12;
const BINS: usize = 32;

/// The share of the scores at each end that lies beyond the histogram, in its outer bins.
const OUTLYING: f64 = 0.005;

#[derive(Serialize)]
pub struct Comparison {
    /// The name of the older version.
    with: String,
    formulas: Vec<ChangedFormula>,
    affected: Vec<String>,
    /// A unified diff.
    code: String,
    changed_scores: usize,
    changed_ranks: usize,
    /// How many requests have another best item.
    changed_winners: usize,
    /// How many scores are missing, and how many are NaN or infinite: before and after.
    missing: [usize; 2],
    non_finite: [usize; 2],
    dropped: [usize; 2],
    /// Summed over the requests.
    top: usize,
    top_overlap: usize,
    moves: Vec<Move>,
    histogram: Histogram,
    /// Why a host would fall back from the newer.
    fault: Option<String>,
    /// For a log: the requests that lost most or, with no labels, changed most.
    requests: Vec<OfRequest>,
    /// With labels: what `dsvm eval --json` gives for the whole sample, or else why it cannot.
    evaluation: Option<Value>,
    evaluation_problem: Option<String>,
}

#[derive(Serialize)]
struct OfRequest {
    id: String,
    items: usize,
    changed_ranks: usize,
    has_other_winner: bool,
    /// Its value of the first metric, before and after.
    metric: Option<[f64; 2]>,
}

#[derive(Serialize)]
struct ChangedFormula {
    name: String,
    old: Option<String>,
    new: Option<String>,
}

#[derive(Serialize)]
struct Move {
    item: usize,
    /// Its number in the file, and its id.
    row: u64,
    label: String,
    ranks: [usize; 2],
    scores: [Value; 2],
}

#[derive(Serialize)]
struct Histogram {
    low: f64,
    high: f64,
    counts: [Vec<usize>; 2],
}

/// What is known of the two versions' scores, request by request.
#[derive(Default)]
pub struct Tally {
    /// Each with the position of its request, and its rows.
    effects: Vec<(usize, Range<usize>, Effect)>,
    values: [Vec<f64>; 2],
    fault: Option<String>,
}

/// The output that ranks, in the older version and in the newer.
pub fn compared_outputs<'a>(request: &'a ScoredRequest<'_>) -> Option<[Output<'a>; 2]> {
    let (older, new) = (request.older.as_ref()?, request.scores.first());
    Some([older.output(new.name()).unwrap_or(older.first()), new])
}

impl Tally {
    pub fn add(&mut self, position: usize, request: &ScoredRequest<'_>) {
        let Some([old, new]) = compared_outputs(request) else { return };
        self.effects.push((position, request.rows.clone(), Effect::between(old, new, TOP)));
        for (values, output) in self.values.iter_mut().zip([old, new]) {
            values.extend(output.values().iter().filter(|value| value.is_finite()));
        }
        self.fault = self.fault.take().or_else(|| first_worse(request));
    }
}

fn by_request(tally: &Tally, ids: &[String], report: Option<&Report>) -> Vec<OfRequest> {
    let of_request = |(position, _, effect): &(usize, _, Effect)| {
        let values =
            report.map(|it| &it.evaluation.per_request[*position].1).filter(|it| !it[0].is_nan());
        Some(OfRequest {
            id: ids.get(*position)?.clone(),
            items: effect.items,
            changed_ranks: effect.moves.len(),
            has_other_winner: effect.changed_winners > 0,
            metric: values.map(|it| [it[0], it[1]]),
        })
    };
    let mut all: Vec<_> = tally.effects.iter().filter_map(of_request).collect();
    let gain = |it: &OfRequest| it.metric.map_or(0.0, |[before, after]| after - before);
    let change = |it: &OfRequest| (it.has_other_winner, it.changed_ranks);
    all.sort_by(|a, b| gain(a).total_cmp(&gain(b)).then(change(b).cmp(&change(a))));
    all.truncate(LISTED_REQUESTS);
    all
}

/// There is none unless `samples` has two versions loaded. `ids` are those of a log's requests.
pub fn compare(
    samples: &Samples,
    tally: Tally,
    ids: &[String],
    report: Option<Outcome<Report>>,
) -> Option<Comparison> {
    let (newer, older, table) =
        (samples.formulas().next()?, samples.formulas().nth(1)?, &samples.table);
    let (mut formulas, mut affected) = (Vec::new(), Vec::new());
    for change in newer.source().changes_from(older.source()) {
        let (old, new) = match change {
            Change::Added(new) => (None, Some(new)),
            Change::Replaced { old, new } => (Some(old), Some(new)),
            Change::Dropped(old) => (Some(old), None),
            Change::Affected(same) => {
                affected.push(same.name().to_owned());
                continue;
            }
            _ => continue,
        };
        let name = new.or(old).map_or("", |it| it.name()).to_owned();
        let [old, new] = [old, new].map(|it| it.map(|it| it.text().to_owned()));
        formulas.push(ChangedFormula { name, old, new });
    }
    let evaluation_problem =
        report.as_ref().and_then(|it| it.as_ref().err().map(ToString::to_string));
    let report = report.and_then(Result::ok);
    let requests = by_request(&tally, ids, report.as_ref());
    // Either one request is compared, or all are.
    let start = tally.effects.first().map_or(0, |it| it.1.start);
    let effect: Effect = tally.effects.into_iter().map(|it| it.2).sum();
    let moves = effect.moves.iter().take(LISTED_MOVES).map(|it| Move {
        item: start + it.item,
        row: table.number(start + it.item),
        label: if table.width() > 0 {
            table.shown(start + it.item, id_column(samples))
        } else {
            String::new()
        },
        ranks: it.ranks,
        scores: it.scores.map(number),
    });
    Some(Comparison {
        with: older.name().to_owned(),
        formulas,
        affected,
        code: newer.code_changes_from(older),
        changed_scores: effect.changed,
        changed_ranks: effect.moves.len(),
        changed_winners: effect.changed_winners,
        missing: effect.missing,
        non_finite: effect.non_finite,
        dropped: effect.dropped,
        top: effect.top,
        top_overlap: effect.top_overlap,
        moves: moves.collect(),
        histogram: histogram(tally.values),
        fault: tally.fault,
        requests,
        evaluation: report.map(|it| it.to_json()),
        evaluation_problem,
    })
}

/// Describes the first score that is finite in the older version and not in the newer. To drop an item is no fault.
pub fn first_worse(
    ScoredRequest { rows, table, scores, older }: &ScoredRequest<'_>,
) -> Option<String> {
    let older = older.as_ref()?;
    scores.outputs().find_map(|new| {
        let old = older.output(new.name())?.values();
        let is_worse = |&item: &usize| {
            old[item].is_finite() && !new.values()[item].is_finite() && !new.is_dropped(item)
        };
        let item = (0..old.len()).find(is_worse)?;
        let value = new.get(item).map_or("missing".to_owned(), |value| value.to_string());
        let (name, place, before) =
            (new.name(), table.place(rows.start + item), older.formulas().name());
        Some(format!("`{name}` is {value} for {place}, where {before} gives a finite score"))
    })
}

fn histogram(finite: [Vec<f64>; 2]) -> Histogram {
    let mut all = finite.concat();
    all.sort_by(f64::total_cmp);
    let outlying = (all.len() as f64 * OUTLYING) as usize;
    let low = all.get(outlying).copied().unwrap_or(0.0);
    let high = all.iter().rev().nth(outlying).copied().unwrap_or(0.0);
    let counts = finite.map(|values| {
        let mut counts = vec![0; BINS];
        let bin = |value: f64| ((value - low) / (high - low) * BINS as f64) as usize;
        values.into_iter().for_each(|value| counts[bin(value).min(BINS - 1)] += 1);
        counts
    });
    Histogram { low, high, counts }
}
