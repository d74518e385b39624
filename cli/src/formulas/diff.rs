//! `dsvm diff`

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;
use std::path::Path;

use dsvm_formula::{Effect, Formulas, RankMove, Scorer, Source};
use dsvm_items::{Items, Requests, Row, Selection};

use super::run::score_rows;
use super::table::spell;
use super::{DiffOptions, loading};
use crate::exit::{Failure, print, warn};

pub fn diff(options: &DiffOptions) -> Result<(), Failure> {
    let [base, overlaid] = loading::read_versions(&options.base, &options.overlays, &options.data)?;
    let versions = [&base, &overlaid];
    let ([old, new], effects) = match &options.data.items {
        Some(path) => compare_scores(path, versions, options)?,
        None => {
            let settings = &options.data.settings;
            let load = |source| loading::load_without_items(source, &versions, settings);
            ([load(&base)?, load(&overlaid)?], String::new())
        }
    };

    let changes = overlaid.changes_from(&base);
    let mut text =
        if changes.is_empty() { "Formulas: the same\n" } else { "Formulas:\n" }.to_owned();
    changes.iter().for_each(|change| _ = writeln!(text, "{change}"));
    if options.code {
        let code = new.code_changes_from(&old);
        text += if code.is_empty() { "\nCode: the same\n" } else { "\nCode:\n" };
        text += &code;
    }
    print(&(text + &effects))
}

/// Scores each request with each version. Gives both as loaded, and the report.
fn compare_scores(
    path: &Path,
    versions: [&Source; 2],
    options: &DiffOptions,
) -> Result<([Formulas; 2], String), Failure> {
    let mut items = loading::open_items(path, &versions, &options.data, true)?;
    let mut old = loading::inputs(versions[0], &items, &options.data)?;
    let mut new = loading::inputs(versions[1], &items, &options.data)?;
    let id_column = options.data.request_id.as_deref().or(Requests::usual_column(&items));
    let id_column = id_column.map(str::to_owned);
    let (rows, requests) =
        read_requests(&mut items, old.columns().chain(new.columns()), id_column.as_deref())?;

    let (mut old_scorer, mut new_scorer) = (Scorer::new(), Scorer::new());
    let mut effects = vec![Vec::new(); versions[0].outputs().len()];
    for request in requests {
        let before = score_rows(&mut old, &mut old_scorer, &rows[request.clone()])?;
        let after = score_rows(&mut new, &mut new_scorer, &rows[request])?;
        for (of_output, (before, after)) in
            effects.iter_mut().zip(before.outputs().zip(after.outputs()))
        {
            of_output.push(Effect::between(before, after, options.top.get()));
        }
    }

    let mut text = String::new();
    for (output, effects) in versions[0].outputs().zip(effects) {
        _ = writeln!(text, "\nEffect on `{output}`:");
        let effect = effects.into_iter().sum();
        describe(&mut text, &effect, options.top.get(), id_column.as_deref());
        list_moves(&mut text, &effect.moves[..effect.moves.len().min(options.top.get())], &rows);
    }
    let of_file = items.warning();
    // This clears the line of progress.
    drop(items);
    let warnings: BTreeSet<_> =
        of_file.iter().chain(old.warnings()).chain(new.warnings()).collect();
    warnings.iter().for_each(warn);
    Ok(([old.formulas().clone(), new.formulas().clone()], text))
}

/// The `used` cells of all rows, and which rows each request has.
fn read_requests(
    items: &mut Items,
    used: impl Iterator<Item = usize>,
    id_column: Option<&str>,
) -> Result<(Vec<Row>, Vec<Range<usize>>), Failure> {
    let ids = id_column.map(|name| Requests::new(items, name, false)).transpose()?;
    let used: Selection = used.chain(ids.as_ref().map(Requests::column)).collect();
    let (mut rows, mut row) = (Vec::new(), Row::default());
    while items.read(&mut row)? {
        rows.push(row.narrowed(&used));
    }
    let requests = match ids {
        Some(ids) => ids.gather(items, &mut rows)?,
        None => std::iter::once(0..rows.len()).collect(),
    };
    Ok((rows, requests))
}

fn describe(text: &mut String, effect: &Effect, top: usize, id_column: Option<&str>) {
    let Effect { requests, changed_winners, items, changed, moves, top_overlap, .. } = effect;
    for (state, [was, is]) in [("NaN or infinite", effect.non_finite), ("missing", effect.missing)]
    {
        if was + is > 0 {
            _ = writeln!(text, "{state} scores: {was} before, {is} after");
        }
    }
    if let [was, is] = effect.dropped
        && was + is > 0
    {
        _ = writeln!(text, "items dropped: {was} before, {is} after");
    }
    _ = writeln!(text, "scores changed: {changed} of {items}");
    _ = writeln!(text, "ranks changed: {} of {items}", moves.len());
    _ = match id_column {
        Some(column) => writeln!(
            text,
            "winners changed: {changed_winners} of {requests} requests, by `{column}`\n\
             still in the top {top}: {top_overlap} of {}",
            effect.top
        ),
        None => writeln!(text, "still in the top {}: {top_overlap}", effect.top),
    };
}

fn list_moves(text: &mut String, moves: &[RankMove], rows: &[Row]) {
    if !moves.is_empty() {
        *text += "biggest moves:\n";
    }
    for RankMove { item, ranks: [old_rank, new_rank], scores, dropped, .. } in moves {
        let [old, new] = [0, 1].map(|version| match scores[version] {
            _ if dropped[version] => "dropped".to_owned(),
            score @ Some(_) => spell(score, &mut zmij::Buffer::new()).to_owned(),
            None => "missing".to_owned(),
        });
        let row = rows[*item].place.row;
        _ = writeln!(text, "  row {row}: rank {old_rank} -> {new_rank}, score {old} -> {new}");
    }
}
