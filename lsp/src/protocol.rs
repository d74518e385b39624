//! The protocol's ways to name a file and a place in it.

use std::ops::Range;
use std::path::{Path, PathBuf};

use dsvm_analysis::{Edit, Lines, Position, Role};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
pub struct DocumentId {
    pub uri: String,
    pub version: Option<i64>,
    pub text: Option<String>,
}

#[derive(Deserialize)]
pub struct Span {
    pub start: Position,
    pub end: Position,
}

/// The name that the analysis knows a document by: its real path, or the URI if it is no file.
pub fn name_of(uri: &str) -> String {
    let Some(path) = uri.strip_prefix("file://") else { return uri.to_owned() };
    let path = percent_decode_str(path).decode_utf8_lossy();
    real_path(Path::new(&*path))
}

/// The file itself need not be saved yet.
pub fn real_path(path: &Path) -> String {
    let in_real_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize()
        .ok()
        .or_else(in_real_folder)
        .unwrap_or(path.to_owned())
        .display()
        .to_string()
}

pub fn uri_of(path: &str) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_');
    format!("file://{}", utf8_percent_encode(path, ESCAPED))
}

/// Those that the editor has open, from its first message.
pub fn folders(client: &Value) -> Vec<PathBuf> {
    let listed = client["workspaceFolders"].as_array().into_iter().flatten().map(|it| &it["uri"]);
    let uris = listed.chain([&client["rootUri"]]).filter_map(Value::as_str);
    let mut folders: Vec<_> = uris.map(|uri| PathBuf::from(name_of(uri))).collect();
    folders.dedup();
    folders
}

pub fn range(lines: &Lines<'_>, range: &Range<usize>) -> Value {
    json!({"start": lines.position(range.start), "end": lines.position(range.end)})
}

pub fn edit(lines: &Lines<'_>, edit: &Edit) -> Value {
    json!({"range": range(lines, &edit.range), "newText": edit.text})
}

/// The protocol's `CompletionItemKind`, its `SymbolKind`, and its type of semantic token.
pub fn kinds(role: Role) -> (u8, u8, &'static str) {
    match role {
        Role::Variable => (6, 13, "variable"),
        Role::Constant => (21, 14, "variable"),
        Role::Field => (5, 8, "property"),
        Role::Function => (3, 12, "function"),
        Role::Method => (2, 6, "method"),
        Role::Type => (22, 23, "type"),
        Role::Variant => (20, 22, "enumMember"),
        Role::Namespace => (9, 3, "namespace"),
        Role::Keyword => (14, 20, "keyword"),
    }
}
