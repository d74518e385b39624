//! A document's problems, as the protocol has them.

use std::collections::HashMap;

use dsvm_analysis::{Analysis, Host, Lines, Location, Problem};
use serde_json::{Value, json};

use crate::protocol::{name_of, range};
use crate::workspace::Workspace;

const ERROR: u8 = 1;
const WARNING: u8 = 2;

/// One error, on a line that counts from 0.
pub fn only(uri: &str, line: usize, message: &str) -> Value {
    let range =
        json!({"start": {"line": line, "character": 0}, "end": {"line": line + 1, "character": 0}});
    json!({"uri": uri, "diagnostics": [{"range": range, "severity": ERROR, "source": "dsvm", "message": message}]})
}

/// The parameters of `publishDiagnostics`.
pub fn of(workspace: &mut Workspace, uri: &str) -> Value {
    let name = name_of(uri);
    let Some(document) = workspace.document(&name).cloned() else {
        return json!({"uri": uri, "diagnostics": []});
    };
    let diagnostics = if name.to_ascii_lowercase().ends_with(".dsi") {
        match Host::parse(None, &document.text) {
            Ok(_) => Vec::new(),
            Err((line, problem)) => return only(uri, line - 1, &problem),
        }
    } else {
        let analysis = match workspace.analysis(&name) {
            Ok(analysis) => analysis,
            Err(problem) => return only(uri, 0, &problem),
        };
        let mut places = Places::new(workspace, vec![&analysis]);
        analysis.problems().iter().map(|it| diagnostic(&mut places, &name, it)).collect()
    };
    json!({"uri": uri, "version": document.version, "diagnostics": diagnostics})
}

/// Turns offsets in the files of some analyses into the protocol's places.
pub struct Places<'a> {
    workspace: &'a Workspace,
    analyses: Vec<&'a Analysis>,
    lines: HashMap<String, Lines<'a>>,
}

impl<'a> Places<'a> {
    pub fn new(workspace: &'a Workspace, analyses: Vec<&'a Analysis>) -> Places<'a> {
        Places { workspace, analyses, lines: HashMap::new() }
    }

    pub fn lines(&mut self, file: &str) -> &Lines<'a> {
        let text = || self.analyses.iter().find_map(|it| it.text_of(file)).unwrap_or_default();
        self.lines.entry(file.to_owned()).or_insert_with(|| Lines::new(text()))
    }

    pub fn location(&mut self, location: &Location) -> Value {
        let uri = self.workspace.uri_of(&location.file);
        json!({"uri": uri, "range": range(self.lines(&location.file), &location.range)})
    }
}

/// A problem that is elsewhere, as in an import, stands at the top and points there.
pub fn diagnostic(places: &mut Places<'_>, name: &str, problem: &Problem) -> Value {
    let Problem { is_error, message, help, location, related, .. } = problem;
    let (mut message, mut related) = (message.clone(), related.clone());
    let own = location.as_ref().filter(|it| it.file == name).map_or(0..0, |it| it.range.clone());
    if let Some(elsewhere) = location.as_ref().filter(|it| it.file != name) {
        related.insert(0, (elsewhere.clone(), message.clone()));
        let line = places.lines(&elsewhere.file).position(elsewhere.range.start).line + 1;
        message =
            format!("{}:{line}: {message}", elsewhere.file.rsplit('/').next().unwrap_or_default());
    }
    message.extend(help.iter().flat_map(|help| ["\nhelp: ", help]));
    let related: Vec<_> = related
        .iter()
        .map(|(at, text)| json!({"location": places.location(at), "message": text}))
        .collect();
    json!({
        "range": range(places.lines(name), &own),
        "severity": if *is_error { ERROR } else { WARNING },
        "source": "dsvm",
        "message": message,
        "relatedInformation": related,
    })
}
