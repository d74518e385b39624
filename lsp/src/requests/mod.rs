//! The requests that the server answers.

mod changing;
mod explaining;
mod finding;

use std::rc::Rc;

use dsvm_analysis::{Analysis, Lines, Position};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::protocol::{DocumentId, Span, name_of};
use crate::workspace::Workspace;

type Answer = Result<Value, String>;

pub fn handler(method: &str) -> Option<fn(&mut Workspace, Value) -> Answer> {
    Some(match method {
        "textDocument/completion" => explaining::completion,
        "textDocument/hover" => explaining::hover,
        "textDocument/signatureHelp" => explaining::signature_help,
        "textDocument/semanticTokens/full" => explaining::semantic_tokens,
        "textDocument/definition" => finding::definition,
        "textDocument/references" => finding::references,
        "textDocument/documentHighlight" => finding::highlights,
        "textDocument/documentSymbol" => finding::document_symbols,
        "workspace/symbol" => finding::workspace_symbols,
        "textDocument/prepareRename" => changing::prepare_rename,
        "textDocument/rename" => changing::rename,
        "textDocument/codeAction" => changing::quick_fixes,
        "textDocument/formatting" => changing::formatting,
        _ => return None,
    })
}

pub fn capabilities() -> Value {
    const WHOLE_TEXT: u8 = 1;
    let legend = json!({"tokenTypes": explaining::TOKEN_TYPES, "tokenModifiers": ["readonly"]});
    json!({
        "textDocumentSync": {"openClose": true, "change": WHOLE_TEXT, "save": true},
        "completionProvider": {"triggerCharacters": [".", ">", ":"]},
        "hoverProvider": true,
        "signatureHelpProvider": {"triggerCharacters": ["(", ","]},
        "semanticTokensProvider": {"legend": legend, "full": true},
        "definitionProvider": true,
        "referencesProvider": true,
        "documentHighlightProvider": true,
        "documentSymbolProvider": true,
        "workspaceSymbolProvider": true,
        "renameProvider": {"prepareProvider": true},
        "codeActionProvider": {"codeActionKinds": ["quickfix"]},
        "documentFormattingProvider": true,
    })
}

/// All that the requests about a document take.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params {
    text_document: DocumentId,
    position: Option<Position>,
    range: Option<Span>,
    new_name: Option<String>,
    #[serde(default)]
    context: Value,
}

struct Question {
    analysis: Rc<Analysis>,
    /// That of the position, if there is one.
    offset: usize,
    params: Params,
}

impl Question {
    fn new(workspace: &mut Workspace, params: Value) -> Result<Question, String> {
        let params: Params = serde_json::from_value(params).map_err(|error| error.to_string())?;
        let analysis = workspace.analysis(&name_of(&params.text_document.uri))?;
        let offset = params.position.map_or(0, |it| Lines::new(analysis.text()).offset(it));
        Ok(Question { analysis, offset, params })
    }

    fn lines(&self) -> Lines<'_> {
        Lines::new(self.analysis.text())
    }
}
