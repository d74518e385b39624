//! One pass of formulas over a file, as `score` and `check` make it.

use dsvm_formula::{ScoreError, Scorer, Scores, Source};
use dsvm_items::{Batches, Inputs, Items, Requests, Row, Rows, Split};

use super::tally::Tally;
use super::{DataOptions, loading};
use crate::exit::Failure;

/// What becomes of the rows once they are scored.
#[derive(Clone, Copy, PartialEq)]
pub enum Printing {
    None,
    All,
    BestOfEachRequest,
}

pub struct Run {
    pub inputs: Inputs,
    pub batches: Batches,
    scorer: Scorer,
    tally: Tally,
    warning: Option<String>,
}

impl Run {
    pub fn new(
        source: &Source,
        items: Items,
        data: &DataOptions,
        printing: Printing,
    ) -> Result<Run, Failure> {
        let inputs = loading::inputs(source, &items, data)?;
        let needs_whole = source.uses_batch_functions();
        let compares_items = needs_whole || printing == Printing::BestOfEachRequest;
        let name = data.request_id.as_ref();
        let requests = name.map(|name| Requests::new(&items, name, compares_items)).transpose()?;
        let unused_ids =
            Requests::usual_column(&items).filter(|_| compares_items && name.is_none());
        let warning = unused_ids.map(|column| {
            format!(
                "{}: all rows count as one request; pass --request-id {column} to keep them apart",
                items.name
            )
        });
        let split = match needs_whole {
            true => Split::BetweenRequests {
                used: inputs.columns().collect(),
                keeps_other_cells: printing != Printing::None,
            },
            false => Split::Anywhere,
        };
        let (batches, tally) = (Batches::new(items, split, requests), Tally::new(source));
        Ok(Run { inputs, batches, scorer: Scorer::new(), tally, warning })
    }

    /// Scores the next batch, unless the file has ended.
    pub fn score_next(&mut self) -> Result<Option<(Rows<'_>, Scores<'_>)>, Failure> {
        let Some(batch) = self.batches.next_batch()? else { return Ok(None) };
        let scores = score_rows(&mut self.inputs, &mut self.scorer, batch.rows)?;
        self.tally.add(&scores, batch.rows);
        Ok(Some((batch, scores)))
    }

    /// Closes the file, and gives the warnings.
    pub fn finish(self) -> Vec<String> {
        let of_inputs = self.inputs.warnings().cloned();
        of_inputs
            .chain(self.batches.finish())
            .chain(self.warning)
            .chain(self.tally.warnings())
            .collect()
    }
}

pub fn score_rows<'s>(
    inputs: &mut Inputs,
    scorer: &'s mut Scorer,
    rows: &[Row],
) -> Result<Scores<'s>, Failure> {
    let scores = inputs.with_batch(rows, |formulas, batch| scorer.score(formulas, batch))?;
    scores.map_err(|error| failure(error, rows))
}

pub fn failure(error: ScoreError, rows: &[Row]) -> Failure {
    Failure::Scoring(dsvm_items::describe(&error, rows))
}
