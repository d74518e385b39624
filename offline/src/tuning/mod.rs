//! Searches the `param`s on some requests, and judges the result on others.

mod objective;
mod outcome;
mod search;
mod strategy;

use std::num::NonZeroUsize;
use std::ops::Range;

use dsvm_columns::{Columns, Failure, Workers};
use dsvm_formula::{Param, Stages};
use fastrand::Rng;

use self::objective::{Block, Objective};
pub use self::outcome::Tuning;
use self::outcome::{Measured, Tuned};
use crate::Judged;
use crate::metrics::{Conventions, Judge, Kind, Metric};

/// With fewer, the requests that are held out could say nothing.
const FEWEST_BLOCKS: usize = 8;

/// The search keeps a covariance matrix of them.
const MOST_PARAMS: usize = 256;

#[derive(Clone, Copy)]
pub struct Search {
    pub metric: Metric,
    pub conventions: Conventions,
    pub seed: u64,
    /// The share of the requests that the search does not see.
    pub holdout: f64,
    /// It multiplies the samples and the patience.
    pub effort: NonZeroUsize,
}

#[derive(Clone, Copy)]
pub struct Progress {
    /// How many candidates have been tried.
    pub tried: usize,
    /// The size of the latest sample, and the metric there of the best of its candidates.
    pub requests: usize,
    pub best: f64,
}

/// A `param` that has a range, and is not set.
struct Searched<'a> {
    name: &'a str,
    default: f64,
    range: [f64; 2],
}

impl Searched<'_> {
    fn value_at(&self, share: f64) -> f64 {
        let [low, high] = self.range;
        (low * (1.0 - share) + high * share).clamp(low, high)
    }

    fn share_of_default(&self) -> f64 {
        let [low, high] = self.range.map(|end| end / 2.0);
        ((self.default / 2.0 - low) / (high - low)).clamp(0.0, 1.0)
    }

    /// To four digits, as more would only be noise, or else to a ten-thousandth of its range.
    fn rounded(&self, value: f64) -> f64 {
        let [low, high] = self.range;
        if let Some(end) =
            self.range.into_iter().find(|end| (end - value).abs() <= (high - low) * 1e-4)
        {
            return end;
        }
        let to_digits = |digits: usize| format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
        let mut roundings = (4..=f64::DIGITS as usize).map(to_digits);
        let is_near =
            |it: &f64| (low..=high).contains(it) && (it - value).abs() <= (high - low) * 1e-4;
        roundings.find(is_near).unwrap_or(value)
    }
}

impl Search {
    /// Refuses what can be refused before the log is read. `set` has the `param`s that are not to be searched.
    pub fn check<'a>(
        &self,
        params: impl Iterator<Item = Param<'a>>,
        set: &[&str],
    ) -> Result<(), Failure> {
        self.searched(params, set).map(drop)
    }

    fn searched<'a>(
        &self,
        params: impl Iterator<Item = Param<'a>>,
        set: &[&str],
    ) -> Result<Vec<Searched<'a>>, Failure> {
        let open = params.filter(|param| !set.contains(&param.name)).filter_map(
            |Param { name, default, range, .. }| {
                Some(Searched { name, default, range: range.filter(|[low, high]| low < high)? })
            },
        );
        let searched: Vec<_> = open.collect();
        let problem = match searched.len() {
            _ if self.metric.kind == Kind::Auc => "auc has no value for each request, so it cannot be tuned; gauc can".to_owned(),
            _ if !(self.holdout > 0.0 && self.holdout < 1.0) => "the share that is held out must be between 0 and 1".to_owned(),
            0 => "there is nothing to tune; give the score a `param` with a range, as in `param w = 1 from 0 to 5`".to_owned(),
            1..=MOST_PARAMS => return Ok(searched),
            count => format!("{count} `param`s have a range, and at most {MOST_PARAMS} can be tuned at once; set the others"),
        };
        Err(Failure::Refused(problem))
    }
}

/// The same log, formulas and `search` give the same result on any number of threads.
pub fn tune(
    columns: &Columns,
    log: Judged<'_>,
    search: &Search,
    workers: &Workers,
    report: &mut dyn FnMut(Progress),
) -> Result<Tuning, Failure> {
    let source = columns.formulas.source();
    let set: Vec<_> =
        columns.params.iter().filter_map(|(name, value)| Some((&**name, (*value)?))).collect();
    let params = search.searched(source.params(), &Vec::from_iter(set.iter().map(|it| it.0)))?;
    let names: Vec<_> = params.iter().map(|param| param.name).collect();
    let longest = log.requests.iter().map(Range::len).max().unwrap_or(0);
    let objective = Objective {
        columns,
        stages: &Stages::new(&columns.formulas, &names)?,
        names: &names,
        judge: Judge::new(search.metric, search.conventions, longest),
        gains: search.conventions.gains(log.labels, log.places)?,
        places: log.places,
        workers,
    };
    let (blocks, rng) = (objective.blocks(log.requests)?, &mut Rng::with_seed(search.seed));
    if blocks.len() < FEWEST_BLOCKS {
        let count: usize = blocks.iter().map(|block| block.weights.len()).sum();
        return Err(Failure::Refused(format!(
            "{} counts only {count} of the requests, which is too few to tune on",
            search.metric
        )));
    }
    let mut blocks = Vec::from_iter(&blocks);
    rng.shuffle(&mut blocks);
    let (held_out, training) = blocks
        .split_at(((blocks.len() as f64 * search.holdout) as usize).clamp(2, blocks.len() - 2));

    let (found, tried) =
        search::search(&objective, (&params, training), (rng, search.effort.get()), report)?;
    let defaults: Vec<_> = params.iter().map(|param| param.default).collect();
    let found = params.iter().zip(found).map(|(param, value)| param.rounded(value)).collect();
    let mut both = [defaults.clone(), simplest(&objective, training, [found, defaults])?];
    let mut measured = measure(&objective, training, &both)?;
    if !measured.has_gained() {
        both[1] = both[0].clone();
        measured = measure(&objective, training, &both)?;
    }

    let value = |name: &str| {
        let searched = names.iter().position(|it| *it == name).map(|at| both[1][at]);
        searched.or_else(|| set.iter().find(|it| it.0 == name).map(|it| it.1))
    };
    let tuned = source.params().filter_map(|Param { name, default, range, .. }| {
        Some(Tuned { name: name.to_owned(), default, range, value: value(name)? })
    });
    Ok(Tuning {
        search: *search,
        params: tuned.collect(),
        tried,
        training: measured,
        held_out: measure(&objective, held_out, &both)?,
    })
}

/// What was `found`, with the default back for each `param` that changes no request's value. Such a one would
/// otherwise keep whatever value it had drifted to.
fn simplest(
    objective: &Objective<'_>,
    blocks: &[&Block<'_>],
    [mut found, defaults]: [Vec<f64>; 2],
) -> Result<Vec<f64>, Failure> {
    for at in 0..found.len() {
        let mut both = [found.clone(), found];
        both[1][at] = defaults[at];
        // A `param` that matters nearly always shows that in the first few blocks.
        let (first, rest) = blocks.split_at(FEWEST_BLOCKS.min(blocks.len()));
        let is_same = |blocks| {
            Ok::<_, Failure>(
                objective
                    .measure(blocks, &both, |_, it| it.to_vec())?
                    .iter()
                    .all(|it| it[0] == it[1]),
            )
        };
        let is_idle = is_same(first)? && is_same(rest)?;
        found = std::mem::take(&mut both[usize::from(is_idle)]);
    }
    Ok(found)
}

fn measure(
    objective: &Objective<'_>,
    blocks: &[&Block<'_>],
    both: &[Vec<f64>; 2],
) -> Result<Measured, Failure> {
    let mut measured = Measured::default();
    for (block, values) in
        blocks.iter().zip(objective.measure(blocks, both, |_, values| values.to_vec())?)
    {
        for ((&weight, &before), &after) in block.weights.iter().zip(&values[0]).zip(&values[1]) {
            measured.add(weight, [before, after]);
        }
    }
    Ok(measured)
}
