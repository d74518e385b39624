//! Two versions side by side, on the same samples.

use dsvm_formula::{Change, Effect, Formulas};
use dsvm_items::Table;
use serde::Serialize;
use serde_json::Value;

use super::number;
use dsvm_items::ScoredRequest;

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
    /// How many requests have another best item.
    changed_winners: usize,
    /// How many scores are missing, and how many are NaN or infinite: before and after.
    missing: [usize; 2],
    non_finite: [usize; 2],
    /// Summed over the requests.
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
    /// Its number in the file, and its first cell.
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
    effects: Vec<Effect>,
    values: [Vec<f64>; 2],
    fault: Option<String>,
}

impl Tally {
    pub fn add(&mut self, request: &ScoredRequest<'_>) {
        let Some(older) = &request.older else { return };
        let new = request.scores.first();
        let old = older.output(new.name()).unwrap_or(older.first());
        self.effects.push(Effect::between(old, new, TOP));
        for (values, output) in self.values.iter_mut().zip([old, new]) {
            values.extend(output.values().iter().filter(|value| value.is_finite()));
        }
        self.fault = self.fault.take().or_else(|| first_worse(request));
    }
}

pub fn compare(older: &Formulas, newer: &Formulas, tally: Tally, table: &Table) -> Comparison {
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
    let effect: Effect = tally.effects.into_iter().sum();
    let moves = effect.moves.iter().take(LISTED_MOVES).map(|it| Move {
        item: it.item,
        row: table.number(it.item),
        label: if table.width() > 0 { table.shown(it.item, 0) } else { String::new() },
        ranks: it.ranks,
        scores: it.scores.map(number),
    });
    Comparison {
        with: older.name().to_owned(),
        formulas,
        affected,
        code: newer.code_changes_from(older),
        changed_scores: effect.changed,
        changed_ranks: effect.moves.len(),
        changed_winners: effect.changed_winners,
        missing: effect.missing,
        non_finite: effect.non_finite,
        top: effect.top,
        top_overlap: effect.top_overlap,
        moves: moves.collect(),
        histogram: histogram(tally.values),
        fault: tally.fault,
    }
}

/// Describes the first score that is finite in the older version and not in the newer.
pub fn first_worse(
    ScoredRequest { rows, table, scores, older }: &ScoredRequest<'_>,
) -> Option<String> {
    let older = older.as_ref()?;
    scores.outputs().find_map(|new| {
        let mut pairs = older.output(new.name())?.values().iter().zip(new.values());
        let item = pairs.position(|(old, new)| old.is_finite() && !new.is_finite())?;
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
