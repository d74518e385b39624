//! `dsvm score`

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Instant;

use dsvm_formula::{Output, ScoreError, Scorer, Source};
use dsvm_items::Inputs;
use dsvm_items::{Batches, Requests, Split};
use dsvm_items::{Items, Place, Row};

use super::table::Table;
use super::{ScoreOptions, loading};
use crate::exit::{Failure, print, warn};

pub fn score(options: &ScoreOptions) -> Result<(), Failure> {
    let deadline = options.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let source = read_source(options)?;
    let items = open_items(options, &source)?;
    let mut inputs = Inputs::new(&source, &items, &options.data.reading())?;
    let mut warnings = Vec::new();
    if let Some(row) = options.explain {
        let batches = batches(options, &source, items)?;
        let text = explain(batches, &mut inputs, row.get(), options.json, deadline)?;
        print(&text)?;
    } else {
        for old in source.outputs().filter(|&it| items.header.names.iter().any(|name| name == it)) {
            warnings.push(format!("{}: the output `{old}` replaces a column", items.name));
        }
        let table = Table::new(&items.header, &source, options.top.map(NonZeroUsize::get));
        let batches = batches(options, &source, items)?;
        warnings.extend(score_all(batches, &mut inputs, table, deadline)?);
    }
    inputs.warnings().chain(&warnings).for_each(warn);
    Ok(())
}

fn read_source(options: &ScoreOptions) -> Result<Source, Failure> {
    let mut engine = loading::engine();
    // This stops a script's function that never returns. The deadline is for all the rest.
    engine.set_jit(options.jit.into()).set_timeout(options.timeout);
    let base = loading::read_base(&engine, &options.base)?;
    let source = loading::with_overlay(&base, options.overlay.as_deref())?;
    if options.outputs.is_empty() {
        return Ok(source);
    }
    let mut seen = HashSet::new();
    let names = options.outputs.iter().map(String::as_str).filter(|&name| seen.insert(name));
    source.with_outputs(&Vec::from_iter(names)).map_err(Failure::Diagnosed)
}

fn open_items(options: &ScoreOptions, source: &Source) -> Result<Items, Failure> {
    if options.data.items.is_none() && io::stdin().is_terminal() {
        return Err(Failure::Usage("name the items with --items, or pipe them in".to_owned()));
    }
    let path = options.data.items.as_deref().unwrap_or(Path::new("-"));
    // The line of progress would be torn by rows that scroll past it.
    let prints_at_end =
        options.explain.is_some() || options.top.is_some() && options.request_id.is_none();
    let shows_progress = prints_at_end || !io::stdout().is_terminal();
    loading::open_items(path, &[source], &options.data.settings, shows_progress)
}

fn batches(options: &ScoreOptions, source: &Source, items: Items) -> Result<Batches, Failure> {
    let needs_whole = source.uses_batch_functions();
    let must_be_together = needs_whole || options.top.is_some();
    let name = options.request_id.as_ref();
    let requests = name.map(|name| Requests::new(&items, name, must_be_together)).transpose()?;
    let split = if needs_whole { Split::BetweenRequests } else { Split::Anywhere };
    Ok(Batches::new(items, split, requests))
}

/// Gives the warnings.
fn score_all(
    mut batches: Batches,
    inputs: &mut Inputs,
    mut table: Table,
    deadline: Option<Instant>,
) -> Result<Vec<String>, Failure> {
    let mut scorer = Scorer::new();
    let mut non_finite: Vec<_> = inputs.formulas().source().outputs().map(NonFinite::new).collect();
    while let Some(rows) = batches.next_batch()? {
        let scores = inputs.with_batch(rows, |formulas, batch| scorer.score(formulas, batch))?;
        let scores = scores.map_err(|error| failure(error, rows))?;
        check_time(deadline)?;
        let outputs: Vec<_> = scores.outputs().collect();
        non_finite.iter_mut().zip(&outputs).for_each(|(tally, output)| tally.add(output, rows));
        table.add(rows, &outputs)?;
        if batches.is_at_new_request() {
            table.end_request()?;
        }
    }
    let of_file = batches.finish();
    table.finish()?;
    Ok(of_file.into_iter().chain(non_finite.iter().filter_map(NonFinite::warning)).collect())
}

fn explain(
    mut batches: Batches,
    inputs: &mut Inputs,
    wanted: u64,
    as_json: bool,
    deadline: Option<Instant>,
) -> Result<String, Failure> {
    let needs_whole = inputs.formulas().source().uses_batch_functions();
    let (mut count, mut text) = (0, None);
    // It reads on, as a row of the same request that came later would make the explanation wrong.
    while (text.is_none() || needs_whole)
        && let Some(rows) = batches.next_batch()?
    {
        check_time(deadline)?;
        count += rows.len();
        if text.is_none() {
            // Each row so far has its say in the types, as when all are scored.
            inputs.with_batch(rows, |_, _| ())?;
        }
        let Some(item) = rows.iter().position(|row| row.place.row == wanted) else { continue };
        let (rows, item) = if needs_whole { (rows, item) } else { (&rows[item..=item], 0) };
        let steps = inputs.with_batch(rows, |formulas, batch| formulas.explain(batch, item))?;
        let steps = steps.map_err(|error| failure(error, rows))?;
        text = Some(if as_json { steps.to_json() + "\n" } else { steps.to_string() });
    }
    text.ok_or_else(|| Failure::Refused(format!("there is no row {wanted}: the last is {count}")))
}

fn check_time(deadline: Option<Instant>) -> Result<(), Failure> {
    match deadline.is_some_and(|deadline| Instant::now() >= deadline) {
        true => Err(failure(ScoreError::Timeout, &[])),
        false => Ok(()),
    }
}

pub fn failure(error: ScoreError, rows: &[Row]) -> Failure {
    Failure::Scoring(dsvm_items::describe(&error, rows))
}

/// A tally of one output's scores that are NaN or infinite.
struct NonFinite {
    output: String,
    count: u64,
    first: Option<Place>,
}

impl NonFinite {
    fn new(output: &str) -> NonFinite {
        NonFinite { output: output.to_owned(), count: 0, first: None }
    }

    fn add(&mut self, output: &Output<'_>, rows: &[Row]) {
        for item in output.non_finite() {
            self.count += 1;
            self.first.get_or_insert(rows[item].place);
        }
    }

    fn warning(&self) -> Option<String> {
        let (output, count, first) = (&self.output, self.count, self.first?);
        let plural = if count == 1 { "" } else { "s" };
        Some(format!("`{output}` is NaN or infinite in {count} row{plural}, first in {first}"))
    }
}
