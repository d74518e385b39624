//! Edits: renaming, quick fixes and formatting.

use std::rc::Rc;

use dsvm_analysis::{Edit, Problem};
use serde_json::{Map, Value, json};
use similar::{DiffTag, TextDiff};

use super::{Answer, Question};
use crate::diagnostics::{Places, diagnostic};
use crate::protocol::{edit, range};
use crate::workspace::Workspace;

pub fn prepare_rename(workspace: &mut Workspace, params: Value) -> Answer {
    let question = Question::new(workspace, params)?;
    Ok(question.analysis.name_at(question.offset).map_or(Value::Null, |(name, location)| {
        json!({"range": range(&question.lines(), &location.range), "placeholder": name})
    }))
}

pub fn rename(workspace: &mut Workspace, params: Value) -> Answer {
    let Question { analysis, offset, params } = Question::new(workspace, params)?;
    let all =
        workspace.analyses_around(&analysis, analysis.name_at(offset).map_or("", |it| it.0))?;
    let files: Vec<_> = all.iter().map(Rc::as_ref).collect();
    let edits = dsvm_analysis::rename(&files, offset, &params.new_name.unwrap_or_default())?;
    let (mut places, mut changes) = (Places::new(workspace, files), Map::new());
    for (file, edits) in edits {
        let lines = places.lines(&file);
        changes.insert(workspace.uri_of(&file), edits.iter().map(|it| edit(lines, it)).collect());
    }
    Ok(json!({"changes": changes}))
}

pub fn quick_fixes(workspace: &mut Workspace, params: Value) -> Answer {
    let question = Question::new(workspace, params)?;
    let (analysis, lines) = (&question.analysis, question.lines());
    let wanted = question.params.range.as_ref().map_or(0..=0, |it| it.start.line..=it.end.line);
    let mut places = Places::new(workspace, vec![analysis]);
    let action = |problem: &Problem| {
        let (fix, location) = problem.fix.as_ref().zip(problem.location.as_ref())?;
        (location.file == analysis.name()
            && wanted.contains(&lines.position(location.range.start).line))
        .then(|| {
            json!({
                "title": format!("Write `{}`", fix.text),
                "kind": "quickfix",
                "isPreferred": true,
                "diagnostics": [diagnostic(&mut places, analysis.name(), problem)],
                "edit": {"changes": {&question.params.text_document.uri: [edit(&lines, fix)]}},
            })
        })
    };
    Ok(analysis.problems().iter().filter_map(action).collect())
}

/// Only the lines that change are replaced, so that the cursor and any marks stay where they are.
pub fn formatting(workspace: &mut Workspace, params: Value) -> Answer {
    const PATIENCE: std::time::Duration = std::time::Duration::from_millis(200);
    let question = Question::new(workspace, params)?;
    // The problems say why it does not parse.
    let Ok(formatted) = question.analysis.formatted() else { return Ok(Value::Null) };
    let diff =
        TextDiff::configure().timeout(PATIENCE).diff_lines(question.analysis.text(), &formatted);
    let (lines, mut done, mut edits) = (question.lines(), 0, Vec::new());
    for (tag, old, new) in diff.ops().iter().map(|it| it.as_tag_tuple()) {
        let range =
            done..done + diff.old_slices()[old].iter().map(|line| line.len()).sum::<usize>();
        done = range.end;
        if tag != DiffTag::Equal {
            edits.push(edit(&lines, &Edit { range, text: diff.new_slices()[new].concat() }));
        }
    }
    Ok(edits.into())
}
