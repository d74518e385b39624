//! What the text means, and what could be typed next.

use dsvm_analysis::{Colour, Completion, Completions, Edit, Role, Signature};
use serde_json::{Value, json};

use super::{Answer, Question};
use crate::markdown;
use crate::protocol::{edit, kinds, range};
use crate::workspace::Workspace;

pub const TOKEN_TYPES: [&str; 11] = [
    "variable",
    "property",
    "function",
    "method",
    "type",
    "enumMember",
    "namespace",
    "keyword",
    "number",
    "string",
    "comment",
];

pub fn completion(workspace: &mut Workspace, params: Value) -> Answer {
    let question = Question::new(workspace, params)?;
    let (before, lines) = (&question.analysis.text()[..question.offset], question.lines());
    let is_operator =
        matches!(question.params.context["triggerCharacter"].as_str(), Some(">" | ":"));
    if is_operator && !before.ends_with("->") && !before.ends_with("::") {
        return Ok(Value::Null);
    }
    let Completions { range, items, is_cut } = question.analysis.completions(question.offset);
    let item = |(position, Completion { text, role, description }): (usize, Completion)| {
        json!({
            "label": text,
            "kind": kinds(role).0,
            "detail": description.code.first(),
            "documentation": markdown::of_text(&description.text),
            "sortText": format!("{position:06}"),
            "textEdit": edit(&lines, &Edit { range: range.clone(), text }),
        })
    };
    Ok(
        json!({"isIncomplete": is_cut, "items": items.into_iter().enumerate().map(item).collect::<Vec<_>>()}),
    )
}

pub fn hover(workspace: &mut Workspace, params: Value) -> Answer {
    let question = Question::new(workspace, params)?;
    Ok(question.analysis.hover(question.offset).map_or(Value::Null, |(name, description)| {
        let contents = markdown::of_description(question.analysis.language(), &description);
        json!({"range": range(&question.lines(), &name), "contents": contents})
    }))
}

pub fn signature_help(workspace: &mut Workspace, params: Value) -> Answer {
    let question = Question::new(workspace, params)?;
    let Some(found) = question.analysis.signatures(question.offset) else { return Ok(Value::Null) };
    let form = |Signature { label, parameters }: &Signature| {
        let units = |offset: usize| label[..offset].encode_utf16().count();
        let parameters: Vec<_> = parameters
            .iter()
            .map(|it| json!({"label": [units(it.start), units(it.end)]}))
            .collect();
        json!({"label": label, "parameters": parameters, "documentation": markdown::of_text(&found.text)})
    };
    Ok(json!({
        "signatures": found.forms.iter().map(form).collect::<Vec<_>>(),
        "activeSignature": found.active_form,
        "activeParameter": found.active_parameter,
    }))
}

pub fn semantic_tokens(workspace: &mut Workspace, params: Value) -> Answer {
    let question = Question::new(workspace, params)?;
    let (text, mut data) = (question.analysis.text(), Vec::new());
    // Each token is placed by its distance from the one before, so one walk over the text finds them all.
    let (mut done, mut new_lines, mut units) = (0, 0, 0);
    for (range, colour) in question.analysis.colours() {
        let kind = match colour {
            Colour::Name(role) => kinds(role).2,
            Colour::Number => "number",
            Colour::Text => "string",
            Colour::Comment => "comment",
        };
        let kind = TOKEN_TYPES.iter().position(|it| *it == kind).unwrap_or(0);
        let mut start = range.start;
        // A token may not span lines.
        for line in text[range].split(['\n', '\r']) {
            for (at, c) in text[done..start].char_indices() {
                let ends_line = c == '\n' || (c == '\r' && !text[done + at..].starts_with("\r\n"));
                (new_lines, units) =
                    if ends_line { (new_lines + 1, 0) } else { (new_lines, units + c.len_utf16()) };
            }
            if !line.is_empty() {
                let is_readonly = usize::from(colour == Colour::Name(Role::Constant));
                data.extend([new_lines, units, line.encode_utf16().count(), kind, is_readonly]);
                (new_lines, units) = (0, 0);
            }
            (done, start) = (start, start + line.len() + 1);
        }
    }
    Ok(json!({"data": data}))
}
