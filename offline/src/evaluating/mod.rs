//! Metrics for the base and each overlay, which are the *arms*, over any number of requests.

mod pooled;
mod report;
mod statistics;

use std::ops::Range;
use std::path::Path;

use dsvm_columns::{Columns, Failure, RequestId, Workers};
use dsvm_formula::{Output, Scorer};
use serde::{Deserialize, Serialize};

use self::pooled::Entry;
pub use self::report::{Report, Versus};
pub use self::statistics::{Differences, ExactSum};
use crate::Judged;
use crate::metrics::{Conventions, Judge, Kind, Metric, Ranking};

/// Requests are scored together up to about this many rows, if no function looks over the batch.
const BATCH_ROWS: usize = 4096;

#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    /// The base comes first.
    pub arms: Vec<String>,
    pub metrics: Vec<Metric>,
    pub conventions: Conventions,
    /// How many of the requests that lost most are listed.
    pub worst: usize,
    /// Whether to keep the values of every request.
    pub keeps_requests: bool,
}

/// `base`, and then the name of each overlay's file. Where two share that, they keep their folders.
pub fn arm_names(overlays: &[&str]) -> Result<Vec<String>, Failure> {
    let short = |path: &str| {
        Path::new(path).file_name().map_or(path.to_owned(), |it| it.display().to_string())
    };
    let mut names = vec!["base".to_owned()];
    for &path in overlays {
        let is_shared = overlays.iter().filter(|other| short(other) == short(path)).count() > 1;
        let name = if is_shared { path.to_owned() } else { short(path) };
        if names.contains(&name) {
            return Err(Failure::Refused(format!(
                "two of the versions to evaluate are called `{name}`"
            )));
        }
        names.push(name);
    }
    Ok(names)
}

/// All that is known so far. Those of different requests can be merged, in any order.
#[derive(Serialize, Deserialize)]
pub struct Evaluation {
    plan: Plan,
    requests: u64,
    items: u64,
    without_positives: u64,
    /// For each arm, its items that are dropped, and its others that have no number to rank by.
    unranked: Vec<[u64; 2]>,
    metrics: Vec<Sums>,
    /// For each arm, if the AUC is wanted.
    #[serde(skip)]
    pooled: Vec<Vec<Entry>>,
    /// Each request's id, and its value for each metric and then each arm. That is NaN where it is left out.
    pub per_request: Vec<(RequestId, Vec<f64>)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Sums {
    requests: u64,
    weight: u64,
    /// For each arm.
    totals: Vec<ExactSum>,
    /// For each overlay.
    versus: Vec<(Differences, Vec<Loss>)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Loss {
    request: RequestId,
    /// That of the base, and that of the overlay.
    values: [f64; 2],
}

/// What the tasks of one call share.
struct Work<'a> {
    arms: &'a [Columns],
    log: &'a Judged<'a>,
    gains: Vec<f64>,
    judges: Vec<Judge>,
}

impl Evaluation {
    pub fn new(mut plan: Plan) -> Evaluation {
        let mut distinct = Vec::new();
        plan.metrics
            .drain(..)
            .for_each(|it| distinct.extend((!distinct.contains(&it)).then_some(it)));
        plan.metrics = distinct;
        let arms = plan.arms.len();
        let (totals, versus) =
            (vec![ExactSum::default(); arms], vec![Default::default(); arms - 1]);
        Evaluation {
            requests: 0,
            items: 0,
            without_positives: 0,
            unranked: vec![[0; 2]; arms],
            metrics: vec![Sums { requests: 0, weight: 0, totals, versus }; plan.metrics.len()],
            pooled: vec![
                Vec::new();
                if plan.metrics.iter().any(|it| it.kind == Kind::Auc) { arms } else { 0 }
            ],
            per_request: Vec::new(),
            plan,
        }
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Whether it is lost in part if it is serialised.
    pub fn is_pooled(&self) -> bool {
        !self.pooled.is_empty()
    }

    /// Adds the requests of `log`, whose inputs each of the `arms` has.
    pub fn add(
        &mut self,
        arms: &[Columns],
        mut log: Judged<'_>,
        workers: &Workers,
    ) -> Result<(), Failure> {
        let Plan { metrics, conventions, .. } = &self.plan;
        let gains = conventions.gains(std::mem::take(&mut log.labels), log.places)?;
        let longest = log.requests.iter().map(Range::len).max().unwrap_or(0);
        let judges =
            metrics.iter().map(|&metric| Judge::new(metric, *conventions, longest)).collect();
        let work = Work { arms, log: &log, gains, judges };
        let parts = workers.map(Workers::tasks(log.requests), |scorer, requests| {
            let mut part = Evaluation::new(self.plan.clone());
            part.add_requests(&work, scorer, requests).map(|()| part)
        })?;
        parts.into_iter().for_each(|part| self.merge(part));
        Ok(())
    }

    fn add_requests(
        &mut self,
        work: &Work<'_>,
        scorer: &mut Scorer,
        requests: &[Range<usize>],
    ) -> Result<(), Failure> {
        let Work { arms, log, gains, judges } = work;
        let targets_of =
            |rows: &Range<usize>| judges.iter().map(|it| it.target(&gains[rows.clone()])).collect();
        let targets: Vec<Vec<_>> = requests.iter().map(targets_of).collect();
        let by_request = judges.iter().filter(|it| it.metric.kind != Kind::Auc);
        let (depth, mut ranking) =
            (by_request.map(|it| it.metric.depth()).max(), Ranking::default());
        let mut values = vec![vec![f64::NAN; judges.len() * arms.len()]; requests.len()];
        for (arm, columns) in arms.iter().enumerate() {
            let (are_apart, mut request) = (columns.formulas.source().uses_batch_functions(), 0);
            for batch in
                requests.chunk_by(|a, b| !are_apart && a.start / BATCH_ROWS == b.start / BATCH_ROWS)
            {
                let start = batch[0].start;
                let scores =
                    columns.score(scorer, start..batch[batch.len() - 1].end, log.places)?;
                let output = scores.first();
                self.count_unranked(arm, &output);
                for rows in batch {
                    let (items, gains) =
                        (rows.start - start..rows.end - start, &gains[rows.clone()]);
                    depth.inspect(|&depth| ranking.rank(&output, items.clone(), depth));
                    for (metric, (judge, target)) in
                        judges.iter().zip(&targets[request]).enumerate()
                    {
                        let value = target.map(|target| judge.value(&ranking, gains, target));
                        values[request][metric * arms.len() + arm] = value.unwrap_or(f64::NAN);
                    }
                    if let Some(entries) = self.pooled.get_mut(arm) {
                        entries.extend(items.zip(gains).map(|(item, &gain)| Entry {
                            key: (output.is_dropped(item), output.standing(item)),
                            is_positive: gain > 0.0,
                            request: request as u32,
                        }));
                    }
                    request += 1;
                }
            }
        }
        for ((rows, targets), values) in requests.iter().zip(targets).zip(values) {
            let id = || log.ids.get(rows.start);
            self.requests += 1;
            self.items += rows.len() as u64;
            self.without_positives +=
                u64::from(gains[rows.clone()].iter().all(|&gain| gain == 0.0));
            for (metric, values) in values.chunks(arms.len()).enumerate() {
                let Some(target) = targets[metric] else { continue };
                self.metrics[metric].add(judges[metric].weight(target) as u64, values, id);
            }
            self.per_request.extend(self.plan.keeps_requests.then(|| (id(), values)));
        }
        Ok(())
    }

    fn count_unranked(&mut self, arm: usize, output: &Output<'_>) {
        let dropped = output.dropped().unwrap_or_default().iter().filter(|&&it| it).count();
        let without_number = output.values().iter().filter(|value| value.is_nan()).count();
        self.unranked[arm][0] += dropped as u64;
        self.unranked[arm][1] += (without_number - dropped) as u64;
    }

    /// `other` must have the same plan.
    pub fn merge(&mut self, other: Evaluation) {
        for (own, entries) in self.pooled.iter_mut().zip(other.pooled) {
            let renumbered = |it: Entry| Entry { request: self.requests as u32 + it.request, ..it };
            own.extend(entries.into_iter().map(renumbered));
        }
        self.requests += other.requests;
        self.items += other.items;
        self.without_positives += other.without_positives;
        self.unranked
            .iter_mut()
            .flatten()
            .zip(other.unranked.iter().flatten())
            .for_each(|(a, b)| *a += b);
        self.metrics
            .iter_mut()
            .zip(other.metrics)
            .for_each(|(own, other)| own.merge(other, self.plan.worst));
        self.per_request.extend(other.per_request);
    }
}

impl Sums {
    /// One request, with its value in each arm.
    fn add(&mut self, weight: u64, values: &[f64], id: impl Fn() -> RequestId) {
        self.requests += 1;
        self.weight += weight;
        self.totals.iter_mut().zip(values).for_each(|(total, &value)| total.add(weight, value));
        for ((differences, losses), &value) in self.versus.iter_mut().zip(&values[1..]) {
            if differences.add(weight, value - values[0]) < 0.0 {
                losses.push(Loss { request: id(), values: [values[0], value] });
            }
        }
    }

    fn merge(&mut self, other: Sums, worst: usize) {
        self.requests += other.requests;
        self.weight += other.weight;
        self.totals.iter_mut().zip(other.totals).for_each(|(own, other)| *own += other);
        for ((differences, losses), other) in self.versus.iter_mut().zip(other.versus) {
            *differences += other.0;
            losses.extend(other.1);
            let change = |loss: &Loss| loss.values[1] - loss.values[0];
            losses.sort_by(|a, b| {
                change(a).total_cmp(&change(b)).then_with(|| a.request.cmp(&b.request))
            });
            losses.truncate(worst);
        }
    }
}
