//! Two versions side by side, on the same samples.

use dsvm_formula::{Change, Effect, Output, Scores};
use dsvm_items::Row;
use serde::Serialize;
use serde_json::Value;

use super::number;

const TOP: usize = 10;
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
    top: usize,
    top_overlap: usize,
    moves: Vec<Move>,
    histogram: Histogram,
    /// Why a host would fall back from the newer.
    fault: Option<String>,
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
    /// Its first cell.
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

pub fn compare(older: &Scores<'_>, newer: &Scores<'_>, rows: &[Row]) -> Comparison {
    let (mut formulas, mut affected) = (Vec::new(), Vec::new());
    for change in newer.formulas().source().changes_from(older.formulas().source()) {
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
    let outputs = [older.output(newer.first().name()).unwrap_or(older.first()), newer.first()];
    let effect = Effect::between(outputs[0], outputs[1], TOP);
    let moves = effect.moves.iter().take(LISTED_MOVES).map(|it| Move {
        item: it.item,
        label: String::from_utf8_lossy(rows[it.item].cells.get(0).unwrap_or_default()).into_owned(),
        ranks: it.ranks,
        scores: it.scores.map(number),
    });
    Comparison {
        with: older.formulas().name().to_owned(),
        formulas,
        affected,
        code: newer.formulas().code_changes_from(older.formulas()),
        changed_scores: effect.changed,
        changed_ranks: effect.moves.len(),
        top: effect.top,
        top_overlap: effect.top_overlap,
        moves: moves.collect(),
        histogram: histogram(outputs),
        fault: first_worse(older, newer, rows),
    }
}

/// Describes the first score that is finite in `older` and not in `newer`.
pub fn first_worse(older: &Scores<'_>, newer: &Scores<'_>, rows: &[Row]) -> Option<String> {
    newer.outputs().find_map(|new| {
        let mut pairs = older.output(new.name())?.values().iter().zip(new.values());
        let item = pairs.position(|(old, new)| old.is_finite() && !new.is_finite())?;
        let value = new.get(item).map_or("missing".to_owned(), |value| value.to_string());
        let (name, place, before) = (new.name(), rows[item].place, older.formulas().name());
        Some(format!("`{name}` is {value} for {place}, where {before} gives a finite score"))
    })
}

fn histogram(outputs: [Output<'_>; 2]) -> Histogram {
    let finite = outputs.map(|it| it.values().iter().copied().filter(|value| value.is_finite()));
    let mut all: Vec<f64> = finite.clone().into_iter().flatten().collect();
    all.sort_by(f64::total_cmp);
    let outlying = (all.len() as f64 * OUTLYING) as usize;
    let low = all.get(outlying).copied().unwrap_or(0.0);
    let high = all.iter().rev().nth(outlying).copied().unwrap_or(0.0);
    let counts = finite.map(|values| {
        let mut counts = vec![0; BINS];
        let bin = |value: f64| ((value - low) / (high - low) * BINS as f64) as usize;
        values.for_each(|value| counts[bin(value).min(BINS - 1)] += 1);
        counts
    });
    Histogram { low, high, counts }
}
