//! `dsvm diff`

use std::fmt::Write;
use std::num::NonZeroUsize;

use dsvm_formula::Formulas;
use dsvm_offline::Comparison;

use super::DiffOptions;
use super::loading::{self, Wanted};
use crate::exit::{Failure, print, warn};

pub fn diff(options: &DiffOptions) -> Result<(), Failure> {
    let ([base, overlaid], reading) =
        loading::read_versions(&options.base, &options.overlays, &options.data)?;
    let versions = [&base, &overlaid];
    let ([old, new], effects) = if options.data.items.is_empty() {
        if options.top.is_some() {
            return Err(Failure::Usage("--top compares items: name them with --items".to_owned()));
        }
        let load = |source| loading::load_without_items(source, &versions, &reading.settings);
        ([load(&base)?, load(&overlaid)?], String::new())
    } else {
        compare_scores(
            &Wanted { sources: &versions, data: &options.data, reading: &reading },
            options.top.map_or(10, NonZeroUsize::get),
        )?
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
fn compare_scores(wanted: &Wanted<'_>, top: usize) -> Result<([Formulas; 2], String), Failure> {
    let mut log = wanted.open(&[], true)?;
    let id_column = wanted.data.request_id.as_deref().or(log.usual_id_column()).map(str::to_owned);
    let ids = id_column.as_ref().map(|name| log.column(name, "--request-id")).transpose()?;
    let mut inputs = wanted.load(&mut log, ids)?;
    let table = log.read_up_to(usize::MAX)?;
    let (table, requests) = log.by_request(table, ids)?;
    let (old, new) = (inputs[0].columns(&table)?, inputs[1].columns(&table)?);
    let comparison =
        Comparison::new([&old, &new], (&requests, top), &wanted.data.workers(), &|row| {
            table.place(row)
        })?;
    loading::close(log, &inputs).iter().for_each(warn);
    let text = comparison.describe(id_column.as_deref(), &|row| table.numbered(row));
    Ok(([old.formulas, new.formulas], text))
}
