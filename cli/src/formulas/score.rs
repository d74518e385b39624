//! `dsvm score`

use std::collections::{HashMap, HashSet};
use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use dsvm_formula::{ScoreError, Source};
use dsvm_items::{Items, settings};

use super::run::{Printing, Run, failure};
use super::table::Table;
use super::{ScoreOptions, loading};
use crate::exit::{Failure, print, warn};

/// With a time limit the work has a thread of its own, which ends with the process. So the limit
/// holds whatever that is doing: compiling, waiting for a pipe, sorting or running a script.
pub fn score(options: &ScoreOptions) -> Result<(), Failure> {
    let Some(limit) = options.timeout else { return score_file(options) };
    let (start, options, (sender, receiver)) = (Instant::now(), options.clone(), mpsc::channel());
    let worker = thread::Builder::new().spawn(move || _ = sender.send(score_file(&options)));
    let worker =
        worker.map_err(|error| Failure::Scoring(format!("cannot start a thread: {error}")))?;
    match receiver.recv_timeout(limit) {
        Ok(outcome) if start.elapsed() < limit => outcome,
        Err(RecvTimeoutError::Disconnected) if let Err(panic) = worker.join() => {
            std::panic::resume_unwind(panic)
        }
        _ => Err(failure(ScoreError::Timeout, &[])),
    }
}

fn score_file(options: &ScoreOptions) -> Result<(), Failure> {
    let mut engine = loading::engine();
    engine.set_jit(options.jit.into());
    let base = loading::read_base(&engine, &options.base)?;
    // An overlay may define a formula only for it to be printed.
    let printed: Vec<_> = options.outputs.iter().map(String::as_str).collect();
    let base = if printed.is_empty() || options.overlays.is_empty() {
        base
    } else {
        base.with_logged(&printed).map_err(Failure::Diagnosed)?
    };
    let overlaid = loading::with_overlays(&base, &options.overlays)?;
    let source = with_outputs(&overlaid, options)?;
    settings::check(&options.data.settings, &[&source, &overlaid, &base])?;
    let items = open_items(options, &source)?;

    let warnings = if let Some(row) = options.explain {
        let mut run = Run::new(&source, items, &options.data, Printing::None)?;
        print(&explain(&mut run, row.get(), options.json)?)?;
        run.inputs.warnings().cloned().collect()
    } else {
        let mut columns: Vec<_> = source.outputs().collect();
        if options.outputs.is_empty() {
            columns.sort_by_cached_key(|name| base.definition(name).map(|it| it.line()));
        }
        print_scores(&source, items, &columns, options)?
    };
    warnings.iter().for_each(warn);
    Ok(())
}

fn with_outputs(source: &Source, options: &ScoreOptions) -> Result<Source, Failure> {
    if !options.outputs.is_empty() {
        let mut seen = HashSet::new();
        let names = options.outputs.iter().map(String::as_str).filter(|&name| seen.insert(name));
        return source.with_outputs(&Vec::from_iter(names)).map_err(Failure::Diagnosed);
    }
    if options.top.is_some() && source.ranked_by().is_none() {
        let names: Vec<_> = source.outputs().take(2).collect();
        return Err(Failure::Usage(format!(
            "--top cannot tell whether to rank by `{}` or by `{}`; \
             pass --output NAME, or call that formula `score`",
            names[0], names[1]
        )));
    }
    Ok(source.clone())
}

fn open_items(options: &ScoreOptions, source: &Source) -> Result<Items, Failure> {
    if options.data.items.is_none() && io::stdin().is_terminal() {
        return Err(Failure::Usage("name the items with --items, or pipe them in".to_owned()));
    }
    let path = options.data.items.as_deref().unwrap_or(Path::new("-"));
    // The line of progress would be torn by rows that scroll past it.
    let prints_at_end =
        options.explain.is_some() || options.top.is_some() && options.data.request_id.is_none();
    let shows_progress = prints_at_end || !io::stdout().is_terminal();
    loading::open_items(path, &[source], &options.data, shows_progress)
}

/// `columns` are the outputs in the order in which they are printed. Gives the warnings.
fn print_scores(
    source: &Source,
    items: Items,
    columns: &[&str],
    options: &ScoreOptions,
) -> Result<Vec<String>, Failure> {
    let replaced =
        columns.iter().filter(|&output| items.header.names.iter().any(|it| it == output));
    let warnings: Vec<_> = replaced
        .map(|old| format!("{}: the output `{old}` replaces a column", items.name))
        .collect();
    let positions: HashMap<_, _> = source.outputs().zip(0_usize..).collect();
    let positions: Vec<_> = columns.iter().map(|name| positions[name]).collect();

    let mut table = Table::new(&items.header, columns, options.top.map(NonZeroUsize::get));
    let printing = if options.top.is_some() { Printing::BestOfEachRequest } else { Printing::All };
    let mut run = Run::new(source, items, &options.data, printing)?;
    while let Some((rows, scores)) = run.score_next()? {
        let outputs: Vec<_> = scores.outputs().collect();
        let printed: Vec<_> = positions.iter().map(|&at| outputs[at]).collect();
        table.add(rows, &printed, scores.first())?;
        if run.batches.is_at_new_request() {
            table.end_request()?;
        }
    }
    let of_run = run.finish();
    table.finish()?;
    Ok([warnings, of_run].concat())
}

fn explain(
    Run { inputs, batches, .. }: &mut Run,
    wanted: u64,
    as_json: bool,
) -> Result<String, Failure> {
    let needs_whole = inputs.formulas().source().uses_batch_functions();
    let (mut count, mut text) = (0, None);
    // It reads on, as a row of the same request that came later would make the explanation wrong.
    while (text.is_none() || needs_whole)
        && let Some(rows) = batches.next_batch()?.map(|batch| batch.rows)
    {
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
