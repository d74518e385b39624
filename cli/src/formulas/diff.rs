//! `dsvm diff`

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use dsvm_formula::{Effect, Formulas, RankMove, Scorer, Source};
use dsvm_items::Inputs;
use dsvm_items::{Batches, Split};
use dsvm_items::{Row, settings};

use super::score::failure;
use super::table::spell;
use super::{DiffOptions, loading};
use crate::exit::{Failure, print, warn};

pub fn diff(options: &DiffOptions) -> Result<(), Failure> {
    let base = loading::read_base(&loading::engine(), &options.base)?;
    let overlaid = loading::with_overlay(&base, Some(&options.overlay))?;
    let versions = [&base, &overlaid];
    let ([old, new], effects) = match &options.data.items {
        Some(path) => compare_scores(path, versions, options)?,
        None => {
            let settings = &options.data.settings;
            settings::check(settings, &versions)?;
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

/// Scores all the items as one batch with each version. Gives both as loaded, and the report.
fn compare_scores(
    path: &Path,
    versions: [&Source; 2],
    options: &DiffOptions,
) -> Result<([Formulas; 2], String), Failure> {
    let items = loading::open_items(path, &versions, &options.data.settings, true)?;
    let mut old = Inputs::new(versions[0], &items, &options.data.reading())?;
    let mut new = Inputs::new(versions[1], &items, &options.data.reading())?;
    let mut batches = Batches::new(items, Split::BetweenRequests, None);
    let rows = batches.next_batch()?.unwrap_or_default();

    let (mut old_scorer, mut new_scorer) = (Scorer::new(), Scorer::new());
    let before = old.with_batch(rows, |formulas, batch| old_scorer.score(formulas, batch))?;
    let before = before.map_err(|error| failure(error, rows))?;
    let after = new.with_batch(rows, |formulas, batch| new_scorer.score(formulas, batch))?;
    let after = after.map_err(|error| failure(error, rows))?;

    let (top, mut text) = (options.top.get(), String::new());
    for (before, after) in before.outputs().zip(after.outputs()) {
        _ = writeln!(text, "\nEffect on `{}`:", before.name());
        let [was, is] = [before, after].map(|output| output.non_finite().count());
        if was + is > 0 {
            _ = writeln!(text, "NaN or infinite scores: {was} before, {is} after");
        }
        describe(&mut text, &Effect::between(before, after, top), rows);
    }
    let of_file = batches.finish();
    let warnings: BTreeSet<_> =
        of_file.iter().chain(old.warnings()).chain(new.warnings()).collect();
    warnings.iter().for_each(warn);
    Ok(([old.formulas().clone(), new.formulas().clone()], text))
}

fn describe(text: &mut String, effect: &Effect, rows: &[Row]) {
    let Effect { items, changed, moves, top, top_overlap, .. } = effect;
    _ = writeln!(text, "scores changed: {changed} of {items}");
    _ = writeln!(text, "ranks changed: {} of {items}", moves.len());
    _ = writeln!(text, "still in the top {top}: {top_overlap}");
    if !moves.is_empty() {
        *text += "biggest moves:\n";
    }
    for RankMove { item, ranks: [old_rank, new_rank], scores, .. } in moves.iter().take(*top) {
        let [old, new] = scores.map(|score| match score {
            Some(_) => spell(score, &mut zmij::Buffer::new()).to_owned(),
            None => "missing".to_owned(),
        });
        let row = rows[*item].place.row;
        _ = writeln!(text, "  row {row}: rank {old_rank} -> {new_rank}, score {old} -> {new}");
    }
}
