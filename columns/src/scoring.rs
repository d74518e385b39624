//! Scoring all rows, into one column for each output.

use std::ops::Range;

use dsvm_formula::{Scores, Standing};

use crate::{Columns, Failure, Places, Workers};

/// Few enough to stay in the processor's cache.
const BATCH_ROWS: usize = 4096;

/// Enough to be worth a thread.
const TASK_ROWS: usize = 16_384;

/// What the doubles of the outputs do not say. Each list is in the order of the rows.
#[derive(Default)]
pub struct Irregularities {
    pub dropped: Vec<usize>,
    pub outputs: Vec<Irregular>,
}

#[derive(Clone, Default)]
pub struct Irregular {
    /// The dropped are not among them.
    pub missing: Vec<usize>,
    pub long_integers: Vec<(usize, i128)>,
}

impl Irregular {
    /// The score of `row`, unless it is missing.
    pub fn get(&self, values: &[f64], row: usize) -> Option<f64> {
        Some(values[row]).filter(|it| !it.is_nan() || self.missing.binary_search(&row).is_err())
    }

    pub fn long_integer(&self, row: usize) -> Option<i128> {
        let at = self.long_integers.binary_search_by_key(&row, |it| it.0).ok()?;
        Some(self.long_integers[at].1)
    }

    pub fn standing(&self, values: &[f64], row: usize) -> Standing {
        Standing::of(self.get(values, row), self.long_integer(row))
    }
}

impl Irregularities {
    pub fn note(&mut self, scores: &Scores<'_>, start: usize) {
        let dropped = scores.first().dropped().unwrap_or_default();
        self.dropped.extend((start..).zip(dropped).filter(|it| *it.1).map(|it| it.0));
        self.outputs.resize_with(scores.outputs().len(), Irregular::default);
        for (own, output) in self.outputs.iter_mut().zip(scores.outputs()) {
            own.missing.extend(output.missing_items().map(|item| start + item));
            own.long_integers.extend(output.long_integers().map(|it| (start + it.0, it.1)));
        }
    }

    /// Adds those of later rows, which were counted from `start`.
    pub fn append(&mut self, later: Irregularities, start: usize) {
        self.dropped.extend(later.dropped.iter().map(|row| start + row));
        self.outputs.resize_with(self.outputs.len().max(later.outputs.len()), Irregular::default);
        for (own, later) in self.outputs.iter_mut().zip(later.outputs) {
            own.missing.extend(later.missing.iter().map(|row| start + row));
            own.long_integers.extend(later.long_integers.iter().map(|it| (start + it.0, it.1)));
        }
    }
}

/// The shortest text that reads back as the same number. A missing score has none.
pub fn spell(score: Option<f64>, buffer: &mut zmij::Buffer) -> &str {
    let text = score.map_or("", |score| buffer.format(score));
    text.strip_suffix(".0").unwrap_or(text)
}

/// Cuts `len` rows anywhere, for formulas that have no function over the batch.
pub fn batches(len: usize) -> Vec<Range<usize>> {
    (0..len).step_by(BATCH_ROWS).map(|start| start..len.min(start + BATCH_ROWS)).collect()
}

impl Workers {
    /// Shares out `ranges` of rows, which lie end to end.
    pub fn tasks(ranges: &[Range<usize>]) -> Vec<&[Range<usize>]> {
        ranges.chunk_by(|a, b| a.start / TASK_ROWS == b.start / TASK_ROWS).collect()
    }
}

impl Columns {
    /// Fills a target for each output. The `batches` lie end to end, from row 0 to the targets' length.
    pub fn score_into(
        &self,
        mut targets: Vec<&mut [f64]>,
        batches: &[Range<usize>],
        workers: &Workers,
        places: Places<'_>,
    ) -> Result<Irregularities, Failure> {
        let outputs = vec![Irregular::default(); targets.len()];
        let mut tasks = Vec::new();
        for batches in Workers::tasks(batches) {
            let len = batches.iter().map(Range::len).sum();
            let own = targets.iter_mut().filter_map(|target| target.split_off_mut(..len));
            tasks.push((batches, Vec::from_iter(own)));
        }
        let parts = workers.map(tasks, |scorer, (batches, mut targets)| {
            let mut irregularities = Irregularities::default();
            for rows in batches {
                let scores = self.score(scorer, rows.clone(), places)?;
                for (target, output) in targets.iter_mut().zip(scores.outputs()) {
                    target[rows.start - batches[0].start..][..rows.len()]
                        .copy_from_slice(output.values());
                }
                irregularities.note(&scores, rows.start);
            }
            Ok(irregularities)
        })?;
        let mut all = Irregularities { dropped: Vec::new(), outputs };
        parts.into_iter().for_each(|part| all.append(part, 0));
        Ok(all)
    }
}
