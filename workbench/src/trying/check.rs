//! The compiler's word on a draft, as it is typed.

use std::collections::BTreeSet;
use std::sync::Arc;

use dsvm::{Diagnostic, Diagnostics};
use serde::Serialize;

use super::{Samples, parse_formulas};
use crate::error::{Error, Outcome};
use crate::project::{Draft, Imports, Kind, Project};

#[derive(Default, Serialize)]
pub struct Checked {
    problems: Vec<Problem>,
    /// Unless the formulas could not be read.
    request_inputs: Option<Vec<String>>,
    /// The columns of the items, and the one that cuts them into requests.
    columns: Vec<String>,
    request_id: Option<String>,
    /// The outputs, if it is for the setup to say which ranks.
    outputs_to_choose_from: Vec<String>,
    /// How many items are tried, if the file has more.
    cut_at: Option<usize>,
}

#[derive(Serialize)]
struct Problem {
    is_error: bool,
    message: String,
    help: Option<String>,
    place: Option<Place>,
}

/// Counted in characters, from 1.
#[derive(Serialize)]
struct Place {
    file: String,
    line: usize,
    column: usize,
    length: usize,
}

fn problems(diagnostics: &Diagnostics) -> Vec<Problem> {
    let problem = |it: Diagnostic<'_>| Problem {
        is_error: it.is_error(),
        message: it.message().to_owned(),
        help: it.help().map(str::to_owned),
        place: Some(Place {
            file: it.file().to_owned(),
            line: it.line(),
            column: it.column(),
            length: it.underlined().chars().count(),
        }),
    };
    diagnostics.iter().map(problem).collect()
}

pub fn check(project: &Arc<Project>, draft: &Draft) -> Outcome<Checked> {
    let mut checked = Checked::default();
    let outcome = match Kind::of(&draft.name)? {
        Kind::Formulas => check_formulas(project, draft, &mut checked),
        _ => check_script(project, draft, &mut checked),
    };
    match outcome {
        Err(Error::Diagnosed(diagnostics)) => checked.problems = problems(&diagnostics),
        Err(Error::Refused(message) | Error::NotFound(message)) => {
            checked.problems.push(Problem { is_error: true, message, help: None, place: None });
        }
        other => other?,
    }
    Ok(checked)
}

fn check_script(project: &Arc<Project>, draft: &Draft, checked: &mut Checked) -> Outcome<()> {
    Kind::Script.require(&draft.name)?;
    let mut engine = project.script_engine(&draft.setup)?;
    let program =
        engine.set_resolver(Imports::new(project, &[])).compile(&draft.name, &draft.source)?;
    checked.problems = problems(&program.warnings());
    Ok(())
}

fn check_formulas(project: &Arc<Project>, draft: &Draft, checked: &mut Checked) -> Outcome<()> {
    let parsed = parse_formulas(project, draft)?;
    let sources: Vec<_> = [&parsed.source].into_iter().chain(&parsed.base).collect();
    let mut samples = Samples::open(project, &draft.setup, &sources)?;
    checked.request_inputs = Some(samples.request_inputs.clone());
    checked.columns.clone_from(&samples.log.header.names);
    checked.request_id.clone_from(&samples.request_id);
    if parsed.source.ranked_by().is_none() {
        checked.outputs_to_choose_from = parsed.source.outputs().map(str::to_owned).collect();
    }
    samples.load(&sources)?;
    checked.cut_at = samples.is_cut.then_some(samples.table.len());
    let warnings: BTreeSet<_> = samples.warnings().collect();
    let warning = |message| Problem { is_error: false, message, help: None, place: None };
    checked.problems = warnings.into_iter().map(warning).collect();
    Ok(())
}
