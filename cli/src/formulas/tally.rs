//! Counts the scores that are no numbers to rank by.

use dsvm_formula::{Scores, Source};
use dsvm_items::{Place, Row};

/// For each output, its scores that are NaN or infinite, and those that are missing.
pub struct Tally(Vec<(String, [Count; 2])>);

#[derive(Clone, Copy, Default)]
struct Count {
    rows: u64,
    first: Option<Place>,
}

impl Count {
    fn add(&mut self, items: impl Iterator<Item = usize>, rows: &[Row]) {
        for item in items {
            self.rows += 1;
            self.first.get_or_insert(rows[item].place);
        }
    }
}

impl Tally {
    pub fn new(source: &Source) -> Tally {
        Tally(source.outputs().map(|name| (name.to_owned(), Default::default())).collect())
    }

    pub fn add(&mut self, scores: &Scores<'_>, rows: &[Row]) {
        for ((_, [non_finite, missing]), output) in self.0.iter_mut().zip(scores.outputs()) {
            non_finite.add(output.non_finite(), rows);
            missing.add(output.missing_items(), rows);
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.0.iter().flat_map(|(output, counts)| {
            counts.iter().zip(["NaN or infinite", "missing"]).filter_map(move |(count, state)| {
                let (rows, first) = (count.rows, count.first?);
                let plural = if rows == 1 { "" } else { "s" };
                Some(format!("`{output}` is {state} in {rows} row{plural}, first in {first}"))
            })
        })
    }
}
