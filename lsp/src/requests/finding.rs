//! Where things are.

use std::rc::Rc;

use dsvm_analysis::{Lines, Location, Symbol, matches_typed};
use serde_json::{Value, json};

use super::{Answer, Question};
use crate::diagnostics::Places;
use crate::protocol::{kinds, range};
use crate::workspace::Workspace;

/// A search of the workspace gives no more symbols than this.
const MOST_SYMBOLS: usize = 500;

pub fn definition(workspace: &mut Workspace, params: Value) -> Answer {
    let Question { analysis, offset, .. } = Question::new(workspace, params)?;
    let mut places = Places::new(workspace, vec![&analysis]);
    Ok(analysis.definitions(offset).iter().map(|it| places.location(it)).collect())
}

pub fn references(workspace: &mut Workspace, params: Value) -> Answer {
    let Question { analysis, offset, params } = Question::new(workspace, params)?;
    let Some((name, _)) = analysis.name_at(offset) else { return Ok(Value::Null) };
    let all = workspace.analyses_around(&analysis, name)?;
    let files: Vec<_> = all.iter().map(Rc::as_ref).collect();
    let mut found = dsvm_analysis::references(&files, offset);
    found.retain(|(_, is_definition)| {
        !is_definition || params.context["includeDeclaration"] != false
    });
    let mut places = Places::new(workspace, files);
    Ok(found.iter().map(|(it, _)| places.location(it)).collect())
}

pub fn highlights(workspace: &mut Workspace, params: Value) -> Answer {
    let question = Question::new(workspace, params)?;
    let (found, lines) =
        (dsvm_analysis::references(&[&question.analysis], question.offset), question.lines());
    let own = found.iter().filter(|(it, _)| it.file == question.analysis.name());
    Ok(own.map(|(it, _)| json!({"range": range(&lines, &it.range)})).collect())
}

pub fn document_symbols(workspace: &mut Workspace, params: Value) -> Answer {
    fn nested(lines: &Lines<'_>, symbols: &[Symbol]) -> Value {
        let one = |it: &Symbol| {
            json!({
                "name": it.name,
                "kind": kinds(it.role).1,
                "range": range(lines, &it.whole),
                "selectionRange": range(lines, &it.name_range),
                "children": nested(lines, &it.children),
            })
        };
        symbols.iter().map(one).collect()
    }
    let question = Question::new(workspace, params)?;
    Ok(nested(&question.lines(), &question.analysis.symbols()))
}

pub fn workspace_symbols(workspace: &mut Workspace, params: Value) -> Answer {
    let (query, mut found) = (params["query"].as_str().unwrap_or_default(), Vec::new());
    for file in workspace.files_around(None)? {
        let Ok(analysis) = workspace.analysis(&file) else { continue };
        let (mut waiting, mut places) =
            (analysis.symbols(), Places::new(workspace, vec![&analysis]));
        waiting.reverse();
        while let Some(Symbol { name, role, name_range, children, .. }) = waiting.pop() {
            if matches_typed(&name, query) && found.len() < MOST_SYMBOLS {
                let location = places.location(&Location { file: file.clone(), range: name_range });
                found.push(json!({"name": name, "kind": kinds(role).1, "location": location}));
            }
            waiting.extend(children.into_iter().rev());
        }
    }
    Ok(found.into())
}
