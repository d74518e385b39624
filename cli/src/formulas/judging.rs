//! A log with labels, as `eval` and `tune` read it.

use std::ops::Range;

use dsvm_columns::{Columns, Failure as Cause};
use dsvm_items::{Inputs, Log, Table};
use dsvm_offline::Judged;

use super::loading::{self, Wanted};
use super::options::JudgingOptions;
use crate::exit::{Failure, warn};

pub struct Labelled {
    inputs: Vec<Inputs>,
    pub ids: usize,
    label: usize,
}

impl Labelled {
    pub fn open(wanted: &Wanted<'_>, options: &JudgingOptions) -> Result<(Log, Labelled), Failure> {
        let id_column = options.data.request_id.as_deref().ok_or_else(|| {
            Failure::Usage(
                "name the column that says which request each item is of, with --request-id"
                    .to_owned(),
            )
        })?;
        let mut log = wanted.open(&[id_column, &options.label], true)?;
        let (ids, label) =
            (log.column(id_column, "--request-id")?, log.column(&options.label, "--label")?);
        let inputs = wanted.load(&mut log, [ids, label])?;
        Ok((log, Labelled { inputs, ids, label }))
    }

    /// Shows the warnings.
    pub fn close(&self, log: Log) {
        let is_read = self.inputs.iter().flat_map(Inputs::used).any(|column| column == self.label);
        let leak = is_read.then(|| {
            format!("the formulas read `{}`, which is the label", log.header.names[self.label])
        });
        loading::close(log, &self.inputs).into_iter().chain(leak).for_each(warn);
    }

    /// All of `log`, with the rows of each request together.
    pub fn read_whole(&self, log: &mut Log) -> Result<(Table, Vec<Range<usize>>), Failure> {
        let table = log.read_up_to(usize::MAX)?;
        Ok(log.by_request(table, Some(self.ids))?)
    }

    /// Calls `work` with the inputs of `table` for each of the formulas, and with its labels.
    pub fn with<T>(
        &mut self,
        log: &Log,
        (table, requests): (&Table, &[Range<usize>]),
        work: impl FnOnce(&[Columns], Judged<'_>) -> Result<T, Cause>,
    ) -> Result<T, Failure> {
        let arms = self
            .inputs
            .iter_mut()
            .map(|inputs| inputs.columns(table))
            .collect::<Result<Vec<_>, _>>()?;
        let (ids, labels) =
            (&log.ids(table, self.ids)?, self.inputs[0].numbers(table, self.label)?);
        let judged = Judged { requests, ids, labels, places: &|row| table.place(row) };
        Ok(work(&arms, judged).map_err(|failure| failure.within(&log.name))?)
    }
}
