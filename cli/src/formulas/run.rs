//! One pass of formulas over a log, as `score` and `check` make it.

use dsvm_columns::{Irregularities, Workers, batches};
use dsvm_items::{Inputs, Log, Piece, Pieces, Split};

use super::loading::{self, Wanted};
use super::tally::Tally;
use crate::exit::Failure;

pub struct Run {
    pub inputs: Inputs,
    pub pieces: Pieces,
    /// Whether each request must be a batch of its own.
    pub needs_whole: bool,
    pub workers: Workers,
    tally: Tally,
    warning: Option<String>,
}

/// The scores of one piece.
pub struct Scored {
    /// For each output.
    pub values: Vec<Vec<f64>>,
    pub irregularities: Irregularities,
}

impl Run {
    /// It reads the `kept` columns too. With `ranks`, a piece ends only with its request, if there are ids.
    pub fn new(
        wanted: &Wanted<'_>,
        mut log: Log,
        kept: &[usize],
        ranks: bool,
    ) -> Result<Run, Failure> {
        let (source, name) = (wanted.sources[0], wanted.data.request_id.as_ref());
        let ids = name.map(|name| log.column(name, "--request-id")).transpose()?;
        let inputs = wanted.load(&mut log, kept.iter().copied().chain(ids))?.remove(0);
        let needs_whole = source.uses_batch_functions();
        let unused_ids = log.usual_id_column().filter(|_| (needs_whole || ranks) && ids.is_none());
        let warning = unused_ids.map(|column| {
            format!(
                "{}: all rows count as one request; pass --request-id {column} to keep them apart",
                log.name
            )
        });
        let split = match needs_whole || ranks && ids.is_some() {
            true => Split::BetweenRequests { used: Some(inputs.used().collect()) },
            false => Split::Anywhere,
        };
        let (pieces, workers) = (Pieces::new(log, split, ids), wanted.data.workers());
        Ok(Run { inputs, pieces, needs_whole, workers, tally: Tally::new(source), warning })
    }

    /// Scores the next piece, unless the log has ended.
    pub fn score_next(&mut self) -> Result<Option<(Piece, Scored)>, Failure> {
        let Some(piece) = self.pieces.next_piece()? else { return Ok(None) };
        let (table, columns) = (&piece.table, self.inputs.columns(&piece.table)?);
        let mut values: Vec<_> =
            columns.formulas.source().outputs().map(|_| vec![0.0; table.len()]).collect();
        let batches = if self.needs_whole { piece.requests.clone() } else { batches(table.len()) };
        let targets = values.iter_mut().map(Vec::as_mut_slice).collect();
        let irregularities =
            columns.score_into(targets, &batches, &self.workers, &|row| table.place(row))?;
        let scored = Scored { values, irregularities };
        self.tally.add(&scored, table);
        Ok(Some((piece, scored)))
    }

    /// Closes the log, and gives the warnings.
    pub fn finish(self) -> Vec<String> {
        let mut warnings = loading::close(self.pieces.log, &[self.inputs]);
        warnings.extend(self.warning.into_iter().chain(self.tally.warnings()));
        warnings
    }
}
