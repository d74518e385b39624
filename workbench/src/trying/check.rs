//! The compiler's word on a draft, as it is typed.

use std::collections::BTreeSet;
use std::sync::Arc;

use dsvm_analysis::{Analysis, Colour, Language, Location};
use serde::Serialize;

use super::analyse;
use super::analysing::Units;
use super::assisting::role_name;
use crate::error::{Error, Outcome};
use crate::project::{Draft, Project};

#[derive(Default, Serialize)]
pub struct Checked {
    problems: Vec<Problem>,
    /// Each with its range, in order.
    colours: Vec<([u32; 2], &'static str)>,
    /// The names among the request's `files` that the draft depends on.
    used_files: BTreeSet<String>,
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
    /// If it is in the draft itself, in UTF-16 code units.
    range: Option<[u32; 2]>,
    /// A range, and what to write there.
    fix: Option<([u32; 2], String)>,
}

/// Counted in characters, from 1.
#[derive(Serialize)]
struct Place {
    file: String,
    line: usize,
    column: usize,
    length: usize,
}

fn problem(analysis: Option<&Analysis>, units: &Units, it: dsvm_analysis::Problem) -> Problem {
    let here = it.location.as_ref().filter(|it| Some(&*it.file) == analysis.map(Analysis::name));
    let (range, fix) = (here.map(|it| units.range(&it.range)), here.and(it.fix));
    let place = |Location { file, range }: Location| {
        let text = analysis?.text_of(&file)?;
        let before = text.get(..range.start)?;
        let (line, column) =
            (before.matches('\n').count() + 1, before.rsplit('\n').next()?.chars().count() + 1);
        Some(Place { line, column, length: text.get(range)?.chars().count(), file })
    };
    Problem {
        is_error: it.is_error,
        message: it.message,
        help: it.help,
        place: it.location.and_then(place),
        range,
        fix: fix.map(|edit| (units.range(&edit.range), edit.text)),
    }
}

fn colour_name(colour: Colour) -> &'static str {
    match colour {
        Colour::Name(role) => role_name(role),
        Colour::Number => "number",
        Colour::Text => "text",
        Colour::Comment => "comment",
    }
}

pub fn check(project: &Arc<Project>, draft: &Draft) -> Outcome<Checked> {
    let units = Units::of(&draft.source);
    let analysis = match analyse(project, draft) {
        Err(Error::Refused(message) | Error::NotFound(message)) => {
            let problems =
                vec![problem(None, &units, dsvm_analysis::Problem::without_place(true, message))];
            return Ok(Checked { problems, ..Checked::default() });
        }
        other => other?,
    };
    let problems =
        analysis.problems().into_iter().map(|it| problem(Some(&analysis), &units, it)).collect();
    let colours = analysis
        .colours()
        .into_iter()
        .map(|(range, it)| (units.range(&range), colour_name(it)))
        .collect();
    let mut checked =
        Checked { problems, colours, used_files: project.used_stand_ins(), ..Checked::default() };
    if analysis.language() == Language::Formulas
        && let Some((source, samples)) = analysis.trial().whole()
    {
        checked.request_inputs = Some(samples.request_inputs.clone());
        checked.columns.clone_from(&samples.log.header.names);
        checked.request_id.clone_from(&samples.request_id);
        if source.ranked_by().is_none() {
            checked.outputs_to_choose_from = source.outputs().map(str::to_owned).collect();
        }
        checked.cut_at = samples.is_cut.then_some(samples.table.len());
    }
    Ok(checked)
}
