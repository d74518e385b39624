//! The rows that `score` gives: which, with which columns, and in which order.

use std::io::Write;
use std::num::NonZeroUsize;
use std::ops::Range;

use dsvm_columns::arrays;
use dsvm_formula::Standing;
use dsvm_items::{Format, Table, Unwritten, Writer};

use super::best::{Best, keep_best};
use super::run::{Run, Scored};
use crate::exit::Failure;

pub struct Layout<'a> {
    pub format: Format,
    /// The columns of the log that pass through.
    pub kept: Vec<usize>,
    /// The name of each output, and its position among those of the formulas.
    pub outputs: Vec<(&'a str, usize)>,
    pub top: Option<NonZeroUsize>,
    pub has_request_ids: bool,
}

impl From<Unwritten> for Failure {
    fn from(cause: Unwritten) -> Failure {
        match cause {
            Unwritten::Refused(reason) => Failure::Refused(reason),
            Unwritten::Io(error) => Failure::Output(error),
        }
    }
}

impl Layout<'_> {
    pub fn print(&self, run: &mut Run, target: &mut (dyn Write + Send)) -> Result<(), Failure> {
        let log = &run.pieces.log;
        let names = self.kept.iter().map(|&column| &log.header.cells[column]);
        let header = names.chain(self.outputs.iter().map(|it| it.0.as_bytes())).collect();
        let mut empty = log.empty_table().project(&self.kept);
        for _ in &self.outputs {
            self.format
                .scores(&[], &Default::default(), &[])
                .into_iter()
                .for_each(|it| empty.push(it));
        }
        let mut writer = Writer::new(self.format, target, (header, &empty), &run.inputs)?;
        let mut best = self.top.map(|top| Best::new(top.get()));
        while let Some((piece, scored)) = run.score_next()? {
            let requests = piece.requests.clone();
            piece.for_each_whole(|start, table| {
                let rows = start..start + table.len();
                let chosen = |runs: Vec<Range<usize>>| self.rows(table, start, &scored, &runs);
                match (&mut best, &requests[..]) {
                    (None, _) => writer.write(&chosen(scored.undropped(rows))?)?,
                    (Some(best), [_]) => {
                        let mut rows = self.best_of(&scored, rows);
                        rows.retain(|it| best.threshold.is_none_or(|threshold| it.0 < threshold));
                        best.offer(
                            chosen(arrays::runs(rows.iter().map(|it| it.1)))?,
                            rows.iter().map(|it| it.0),
                        )?;
                    }
                    (Some(_), requests) => {
                        let rows =
                            requests.iter().flat_map(|rows| self.best_of(&scored, rows.clone()));
                        writer.write(&chosen(arrays::runs(rows.map(|it| it.1)))?)?;
                    }
                }
                Ok::<_, Failure>(())
            })?;
            if self.has_request_ids {
                write_best(&mut best, &mut writer)?;
            }
        }
        write_best(&mut best, &mut writer)?;
        Ok(writer.finish()?)
    }

    fn best_of(&self, scored: &Scored, rows: Range<usize>) -> Vec<(Standing, usize)> {
        let (values, irregular) = (&scored.values[0], &scored.irregularities.outputs[0]);
        let mut rows = scored
            .undropped(rows)
            .into_iter()
            .flatten()
            .map(|row| (irregular.standing(values, row), row))
            .collect();
        keep_best(&mut rows, self.top.map_or(usize::MAX, NonZeroUsize::get));
        rows
    }

    /// These `runs` of a piece's rows, among which `table` starts at `start`.
    fn rows(
        &self,
        table: &Table,
        start: usize,
        scored: &Scored,
        runs: &[Range<usize>],
    ) -> Result<Table, Failure> {
        let own: Vec<_> = runs.iter().map(|run| run.start - start..run.end - start).collect();
        let mut chosen = match &own[..] {
            [only] if only.len() == table.len() => table.project(&self.kept),
            _ => table.project(&self.kept).gather(&own)?,
        };
        for &(name, output) in &self.outputs {
            let scores = self.format.scores(
                &scored.values[output],
                &scored.irregularities.outputs[output],
                runs,
            );
            chosen.push(scores.map_err(|(row, exact)| {
                let place = table.place(row - start);
                Failure::Refused(format!("`{name}` is {exact} in {place}, which a column of doubles would round; save as CSV or JSON Lines"))
            })?);
        }
        Ok(chosen)
    }
}

fn write_best(best: &mut Option<Best>, writer: &mut Writer<'_>) -> Result<(), Failure> {
    let table = best.as_mut().map(Best::take).transpose()?.flatten();
    Ok(table.map_or(Ok(()), |table| writer.write(&table))?)
}

impl Scored {
    /// The runs of `rows` between those that are dropped.
    fn undropped(&self, rows: Range<usize>) -> Vec<Range<usize>> {
        let all = &self.irregularities.dropped;
        let [first, last] =
            [rows.start, rows.end].map(|bound| all.partition_point(|&row| row < bound));
        let ends = all[first..last].iter().copied().chain([rows.end]);
        let runs = ends.scan(rows.start, |start, end| Some(std::mem::replace(start, end + 1)..end));
        runs.filter(|run| !run.is_empty()).collect()
    }
}
