//! `dsvm score`

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use dsvm_formula::{ScoreError, Source};
use dsvm_items::{Format, Log};

use super::loading::{self, Wanted};
use super::printing::Layout;
use super::run::Run;
use super::{ScoreOptions, saving};
use crate::exit::{Failure, print, warn};

pub fn score(options: &ScoreOptions) -> Result<(), Failure> {
    let Some(path) = &options.file else { return within_limit(options, io::stdout()) };
    if Format::of(path).is_none() {
        return Err(Failure::Usage(
            "the name of the output must end in .parquet, .arrow, .csv or .jsonl; the last two may add .gz or .zst".to_owned(),
        ));
    }
    saving::refuse_to_replace(path, &options.data.items, &[])?;
    saving::save(path, |file| within_limit(options, file.try_clone().map_err(Failure::Output)?))
}

/// With a time limit the work has a thread of its own, which ends with the process. So the limit
/// holds whatever that is doing: compiling, waiting for a pipe, sorting or running a script.
fn within_limit(
    options: &ScoreOptions,
    mut target: impl Write + Send + 'static,
) -> Result<(), Failure> {
    let Some(limit) = options.timeout else { return score_file(options, &mut target) };
    let (start, options, (sender, receiver)) = (Instant::now(), options.clone(), mpsc::channel());
    let worker =
        thread::Builder::new().spawn(move || _ = sender.send(score_file(&options, &mut target)));
    let worker =
        worker.map_err(|error| Failure::Scoring(format!("cannot start a thread: {error}")))?;
    match receiver.recv_timeout(limit) {
        Ok(outcome) if start.elapsed() < limit => outcome,
        Err(RecvTimeoutError::Disconnected) if let Err(panic) = worker.join() => {
            std::panic::resume_unwind(panic)
        }
        _ => Err(Failure::Scoring(ScoreError::Timeout.to_string())),
    }
}

fn score_file(options: &ScoreOptions, target: &mut (dyn Write + Send)) -> Result<(), Failure> {
    let mut engine = loading::engine(&options.base)?;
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
    let reading = loading::reading(&options.data, &[&source, &overlaid, &base])?;
    let wanted = Wanted { sources: &[&source], data: &options.data, reading: &reading };
    // The line of progress would be torn by rows that scroll past it.
    let prints_at_end =
        options.explain.is_some() || options.top.is_some() && options.data.request_id.is_none();
    let log =
        wanted.open(&[], prints_at_end || options.file.is_some() || !io::stdout().is_terminal())?;

    let warnings = if let Some(row) = options.explain {
        let mut run = Run::new(&wanted, log, &[], false)?;
        let text = explain(&mut run, row.get(), options.json)?;
        let warnings = run.inputs.warnings().cloned().collect();
        drop(run);
        print(&text)?;
        warnings
    } else {
        let mut outputs: Vec<_> = source.outputs().zip(0..).collect();
        if options.outputs.is_empty() {
            outputs.sort_by_cached_key(|(name, _)| base.definition(name).map(|it| it.line()));
        }
        let (layout, warnings) = layout(&log, outputs, options)?;
        let mut run = Run::new(&wanted, log, &layout.kept, options.top.is_some())?;
        layout.print(&mut run, target)?;
        [warnings, run.finish()].concat()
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

/// Also gives a warning for each column that an output replaces.
fn layout<'a>(
    log: &Log,
    outputs: Vec<(&'a str, usize)>,
    options: &ScoreOptions,
) -> Result<(Layout<'a>, Vec<String>), Failure> {
    let (names, mut seen) = (&log.header.names, HashSet::new());
    let mut kept: Vec<_> = match &options.columns {
        Some(chosen) => {
            let chosen = chosen.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
            chosen.map(|name| log.column(name, "--columns")).collect::<Result<_, _>>()?
        }
        None => (0..names.len()).collect(),
    };
    kept.retain(|&column| seen.insert(column));
    let is_output: HashSet<_> = outputs.iter().map(|it| it.0).collect();
    let replaced = kept.extract_if(.., |column| is_output.contains(&*names[*column]));
    let warnings = replaced
        .map(|old| format!("{}: the output `{}` replaces a column", log.name, names[old]))
        .collect();
    let format = options.file.as_deref().and_then(Format::of).unwrap_or(Format::CSV);
    let has_request_ids = options.data.request_id.is_some();
    Ok((Layout { format, kept, outputs, top: options.top, has_request_ids }, warnings))
}

/// `wanted` counts from 1, through all the files.
fn explain(run: &mut Run, wanted: u64, as_json: bool) -> Result<String, Failure> {
    let (mut count, mut text) = (0, None);
    // It reads on, as a row of the same request that came later would make the explanation wrong.
    while (text.is_none() || run.needs_whole)
        && let Some(piece) = run.pieces.next_piece()?
    {
        if text.is_some() {
            continue;
        }
        // Each row so far has its say in the types, as when all are scored.
        let (table, columns) = (&piece.table, run.inputs.columns(&piece.table)?);
        let row = (wanted - 1 - count) as usize;
        count += table.len() as u64;
        if let Some(request) = piece.requests.iter().find(|rows| rows.contains(&row)) {
            let steps = columns
                .explain(run.workers.scorer(), (request.clone(), row), &|row| table.place(row))?;
            text = Some(if as_json { steps.to_json() + "\n" } else { steps.to_string() });
        }
    }
    text.ok_or_else(|| Failure::Refused(format!("there is no row {wanted}: the last is {count}")))
}
