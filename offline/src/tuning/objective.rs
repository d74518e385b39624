//! The metric for any values of the `param`s, on any part of the log.

use std::ops::Range;

use dsvm_columns::{Columns, Failure, Lent, Places, Workers};
use dsvm_formula::{Batch, Invariants, Scorer, Stages};

use crate::metrics::{Judge, Ranking, Target};

/// A block has about this many rows, unless the log would then have fewer blocks than the next.
const BLOCK_ROWS: usize = 1024;
const FEWEST_BLOCKS: usize = 1000;

/// Enough scorings of a row to be worth a thread.
const TASK_ROWS: usize = 40_000;

pub struct Objective<'a> {
    pub columns: &'a Columns,
    pub stages: &'a Stages,
    pub names: &'a [&'a str],
    pub judge: Judge,
    pub gains: Vec<f64>,
    pub places: Places<'a>,
    pub workers: &'a Workers,
}

/// A few consecutive requests, of which at least one counts. Blocks are what is sampled and held out.
pub struct Block<'a> {
    batches: Vec<Prepared<'a>>,
    /// That of each request that counts.
    pub weights: Vec<u64>,
}

/// One batch, with the work done that no `param` reaches.
struct Prepared<'a> {
    rows: Range<usize>,
    lent: Lent<'a>,
    /// None if that work failed. The whole formulas may not need the call that did.
    invariants: Option<Invariants>,
    requests: Vec<(Range<usize>, Target)>,
}

impl Block<'_> {
    fn rows(&self) -> usize {
        self.batches.iter().map(|batch| batch.rows.len()).sum()
    }

    pub fn weight(&self) -> f64 {
        self.weights.iter().sum::<u64>() as f64
    }

    /// The weighted sum of its requests' `values`.
    pub fn total(&self, values: &[f64]) -> f64 {
        self.weights.iter().zip(values).map(|(&weight, value)| weight as f64 * value).sum()
    }
}

impl<'a> Objective<'a> {
    pub fn blocks(&self, requests: &[Range<usize>]) -> Result<Vec<Block<'a>>, Failure> {
        let rows = (self.gains.len() / FEWEST_BLOCKS).clamp(1, BLOCK_ROWS);
        let are_apart = self.columns.formulas.source().uses_batch_functions();
        let blocks = Vec::from_iter(requests.chunk_by(|a, b| a.start / rows == b.start / rows));
        let blocks = self.workers.map(blocks, |scorer, requests| {
            self.workers.check()?;
            let batches =
                requests.chunk_by(|_, _| !are_apart).filter_map(|it| self.prepare(scorer, it));
            let batches: Vec<_> = batches.collect();
            let counted = batches.iter().flat_map(|batch| &batch.requests);
            Ok(Block {
                weights: counted.map(|it| self.judge.weight(it.1) as u64).collect(),
                batches,
            })
        })?;
        Ok(blocks.into_iter().filter(|block| !block.batches.is_empty()).collect())
    }

    fn prepare(&self, scorer: &mut Scorer, requests: &[Range<usize>]) -> Option<Prepared<'a>> {
        let counted = |rows: &Range<usize>| {
            Some((rows.clone(), self.judge.target(&self.gains[rows.clone()])?))
        };
        let requests: Vec<_> = requests.iter().filter_map(counted).collect();
        let rows = requests.first()?.0.start..requests.last()?.0.end;
        let lent = self.columns.lend(rows.clone());
        let invariants =
            self.stages.precompute(scorer, &Batch::new(rows.len(), &lent.inputs())).ok();
        Some(Prepared { rows, lent, invariants, requests })
    }

    /// For each block and then each candidate, what `summarise` makes of the values of its requests.
    pub fn measure<T: Send>(
        &self,
        blocks: &[&Block<'_>],
        candidates: &[Vec<f64>],
        summarise: impl Fn(&Block<'_>, &[f64]) -> T + Sync,
    ) -> Result<Vec<Vec<T>>, Failure> {
        let rows = blocks.iter().map(|block| block.rows()).sum::<usize>() * candidates.len();
        let tasks = blocks.chunks(blocks.len().div_ceil(rows.div_ceil(TASK_ROWS).max(1)).max(1));
        let parts = self.workers.map(tasks.collect(), |scorer, blocks| {
            let (mut ranking, mut values) =
                (Ranking::default(), vec![Vec::new(); candidates.len()]);
            let mut of_block = |block: &Block<'_>| {
                values.iter_mut().for_each(Vec::clear);
                for batch in &block.batches {
                    self.add_values((scorer, &mut ranking), batch, candidates, &mut values)?;
                }
                Ok(values.iter().map(|values| summarise(block, values)).collect())
            };
            blocks.iter().map(|block| of_block(block)).collect::<Result<Vec<_>, _>>()
        })?;
        Ok(parts.into_iter().flatten().collect())
    }

    /// All candidates take their turns while the batch is in the cache.
    fn add_values(
        &self,
        (scorer, ranking): (&mut Scorer, &mut Ranking),
        Prepared { rows, lent, invariants, requests }: &Prepared<'_>,
        candidates: &[Vec<f64>],
        values: &mut [Vec<f64>],
    ) -> Result<(), Failure> {
        let mut inputs = lent.inputs();
        inputs.extend(invariants.iter().flat_map(|it| self.stages.inputs(it)));
        let formulas =
            if invariants.is_some() { self.stages.rest() } else { &self.columns.formulas };
        let fixed = inputs.len();
        for (candidate, values) in candidates.iter().zip(values) {
            inputs.truncate(fixed);
            inputs.extend(
                self.names.iter().zip(candidate).map(|(&name, &value)| (name, value.into())),
            );
            let scores = scorer.score(formulas, &Batch::new(rows.len(), &inputs));
            let scores = scores.map_err(|error| {
                let settings = self
                    .names
                    .iter()
                    .zip(candidate)
                    .map(|(name, value)| format!("{name} = {value}"));
                let failure = Failure::of_batch(&error, rows.start, self.places);
                Failure::Scoring(format!(
                    "{failure} (with {})",
                    Vec::from_iter(settings).join(", ")
                ))
            })?;
            let output = scores.first();
            for (request, target) in requests {
                ranking.rank(
                    &output,
                    request.start - rows.start..request.end - rows.start,
                    self.judge.metric.depth(),
                );
                values.push(self.judge.value(ranking, &self.gains[request.clone()], *target));
            }
        }
        Ok(())
    }
}
