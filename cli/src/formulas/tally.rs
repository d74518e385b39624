//! Counts the scores that are no numbers to rank by.

use dsvm_formula::Source;
use dsvm_items::Table;

use super::run::Scored;

/// For each output, its scores that are NaN or infinite, and those that are missing.
pub struct Tally(Vec<(String, [Count; 2])>);

#[derive(Default)]
struct Count {
    rows: u64,
    first: Option<String>,
}

impl Count {
    fn add(&mut self, items: impl Iterator<Item = usize>, table: &Table) {
        for item in items {
            self.rows += 1;
            self.first.get_or_insert_with(|| table.place(item));
        }
    }
}

impl Tally {
    pub fn new(source: &Source) -> Tally {
        Tally(source.outputs().map(|name| (name.to_owned(), Default::default())).collect())
    }

    pub fn add(&mut self, Scored { values, irregularities }: &Scored, table: &Table) {
        let outputs = values.iter().zip(&irregularities.outputs);
        for ((_, [non_finite, missing]), (values, irregular)) in self.0.iter_mut().zip(outputs) {
            let is_scored = |row: &usize| {
                irregular.get(values, *row).is_some()
                    && irregularities.dropped.binary_search(row).is_err()
            };
            // With no early exit, this test is vector code.
            if values.iter().fold(0, |any, &value| any | (value * 0.0).to_bits() << 1) != 0 {
                non_finite.add(
                    (0..values.len()).filter(|&row| !values[row].is_finite()).filter(is_scored),
                    table,
                );
            }
            missing.add(irregular.missing.iter().copied(), table);
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.0.iter().flat_map(|(output, counts)| {
            counts.iter().zip(["NaN or infinite", "missing"]).filter_map(move |(count, state)| {
                let (rows, first) = (count.rows, count.first.as_ref()?);
                let plural = if rows == 1 { "" } else { "s" };
                Some(format!("`{output}` is {state} in {rows} row{plural}, first in {first}"))
            })
        })
    }
}
