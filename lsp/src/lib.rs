//! dsvm's language server. It keeps the open documents and speaks the protocol, and `dsvm-analysis` has the answers.
//!
//! This crate is a part of the `dsvm` command, and its interface may change with any release.

#![forbid(unsafe_code)]

mod diagnostics;
mod markdown;
mod protocol;
mod requests;
mod workspace;

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};

use dsvm_analysis::Host;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::protocol::DocumentId;
use crate::workspace::Workspace;

type Failure = Box<dyn Error + Send + Sync>;

/// Serves one editor on standard input and output, until that ends it. A script for which no
/// `dsvm.toml` names a host has the bindings of `default_host`.
pub fn serve(default_host: Host) -> Result<(), Failure> {
    let (connection, threads) = Connection::stdio();
    let (id, client) = connection.initialize_start()?;
    let about = json!({"name": "dsvm", "version": env!("CARGO_PKG_VERSION")});
    connection.initialize_finish(
        id,
        json!({"capabilities": requests::capabilities(), "serverInfo": about}),
    )?;
    if client["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true {
        connection.sender.send(watching().into())?;
    }
    let mut workspace = Workspace::new(default_host, protocol::folders(&client));
    for message in &connection.receiver {
        match message {
            Message::Request(request) if connection.handle_shutdown(&request)? => break,
            Message::Request(request) => {
                connection.sender.send(respond(&mut workspace, request).into())?
            }
            Message::Notification(notification) if notification.method == "exit" => break,
            Message::Notification(notification) => _ = note(&mut workspace, notification),
            Message::Response(_) => {}
        }
        // While more is waiting, the problems would be out of date before they were shown.
        while connection.receiver.is_empty()
            && let Some(uri) = workspace.take_unchecked()
        {
            let found = guarded(|| Ok(diagnostics::of(&mut workspace, &uri)));
            let params = found.unwrap_or_else(|bug| diagnostics::only(&uri, 0, &bug));
            connection
                .sender
                .send(Notification::new("textDocument/publishDiagnostics".into(), params).into())?;
        }
    }
    drop(connection);
    Ok(threads.join()?)
}

/// Asks to be told of changes to the files that no editor has open.
fn watching() -> Request {
    let watchers = json!([{"globPattern": "**/*.{ds,dsf,dsi,toml,csv,tsv,json,jsonl}"}]);
    let method = "workspace/didChangeWatchedFiles";
    let registration =
        json!({"id": "files", "method": method, "registerOptions": {"watchers": watchers}});
    Request::new(
        0.into(),
        "client/registerCapability".into(),
        json!({"registrations": [registration]}),
    )
}

/// A fault in one answer must not take the editor's server away.
fn guarded(work: impl FnOnce() -> Result<Value, String>) -> Result<Value, String> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err("dsvm has a bug; please report it".into()))
}

fn respond(workspace: &mut Workspace, Request { id, method, params }: Request) -> Response {
    let Some(answer) = requests::handler(&method) else {
        return Response::new_err(
            id,
            ErrorCode::MethodNotFound as i32,
            format!("dsvm has no `{method}`"),
        );
    };
    match guarded(|| answer(workspace, params)) {
        Ok(result) => Response::new_ok(id, result),
        Err(reason) => Response::new_err(id, ErrorCode::RequestFailed as i32, reason),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Change {
    text_document: DocumentId,
    #[serde(default)]
    content_changes: Vec<WholeText>,
}

#[derive(Deserialize)]
struct WholeText {
    text: String,
}

/// A notification has no answer, so one that is malformed can only be dropped.
fn note(workspace: &mut Workspace, Notification { method, params }: Notification) -> Option<()> {
    let change = || serde_json::from_value::<Change>(params).ok();
    match &*method {
        "textDocument/didOpen" | "textDocument/didChange" => {
            let Change { text_document: DocumentId { uri, version, text }, mut content_changes } =
                change()?;
            workspace.set(uri, version, text.or(content_changes.pop().map(|it| it.text))?);
        }
        "textDocument/didClose" => workspace.close(change()?.text_document.uri),
        "textDocument/didSave" | "workspace/didChangeWatchedFiles" => workspace.forget_analyses(),
        _ => {}
    }
    Some(())
}
