//! `dsvm check` for formulas.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use dsvm_columns::near_miss;
use dsvm_formula::{Formulas, Scope};

use super::DataOptions;
use super::loading::{self, Wanted};
use super::run::Run;
use crate::exit::{Failure, print, warn};

/// Each input is compared with each formula, which in a huge generated file must end somewhere.
const MOST_COMPARISONS: usize = 10_000_000;

pub fn check(base: &Path, overlays: &[PathBuf], data: &DataOptions) -> Result<(), Failure> {
    let ([base, source], reading) = loading::read_versions(base, overlays, data)?;
    let is_assumed = data.items.is_empty();
    let formulas = match is_assumed {
        true => loading::load_without_items(&source, &[&base], &reading.settings)?,
        false => try_on_items(&Wanted { sources: &[&source], data, reading: &reading })?,
    };
    if is_assumed {
        warn_of_near_misses(&formulas);
    }
    let mut text = format!("{}\n", formulas.name());
    _ = writeln!(text, "  inputs{}:", if is_assumed { " (types assumed)" } else { "" });
    for input in formulas.inputs() {
        let scope = if input.scope() == Scope::Request { ", per request" } else { "" };
        _ = writeln!(text, "    {}: {}{scope}", input.name(), input.shape().described(input.ty()));
    }
    for (at, param) in formulas.source().params().enumerate() {
        text += if at == 0 { "  params:\n" } else { "" };
        let range =
            param.range.map(|[low, high]| format!(" from {low} to {high}")).unwrap_or_default();
        _ = writeln!(text, "    {} = {}{range}", param.name, param.default);
    }
    text += "  outputs:\n";
    formulas.source().outputs().for_each(|output| _ = writeln!(text, "    {output}"));
    print(&text)
}

/// Scores every item, and warns as `score` would. Gives the formulas for the items' types.
fn try_on_items(wanted: &Wanted<'_>) -> Result<Formulas, Failure> {
    let mut run = Run::new(wanted, wanted.open(&[], true)?, &[], false)?;
    while run.score_next()?.is_some() {}
    let formulas = run.inputs.formulas().clone();
    run.finish().iter().for_each(warn);
    Ok(formulas)
}

/// Without data, a misspelled formula passes for an input.
fn warn_of_near_misses(formulas: &Formulas) {
    let source = formulas.source();
    let definitions: Vec<_> = source.definitions().map(|it| (it.name(), it.uses())).collect();
    let assumed = formulas.inputs().filter(|input| input.scope() == Scope::Item);
    for name in assumed.map(|input| input.name()).take(MOST_COMPARISONS / definitions.len()) {
        // `click = log(clicks)` cannot mean itself.
        let others = definitions.iter().filter(|(_, uses)| !uses.contains(&name));
        if let Some(meant) = near_miss(name, others.map(|&(formula, _)| formula)) {
            let file = formulas.name();
            warn(format!("{file}: `{name}` is taken for an input; did you mean `{meant}`?"));
        }
    }
}
