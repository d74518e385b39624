//! The page's own files, which hold nothing secret.

use axum::Router;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{Html, IntoResponse};
use axum::routing::get;

use super::guard::POLICY;
use crate::error::{Error, Outcome};

macro_rules! files {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("../../page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &files![
    "icon.svg",
    "style.css",
    "address.js",
    "api.js",
    "assistance.js",
    "changes.js",
    "codemirror.js",
    "comparison.js",
    "confirming.js",
    "dom.js",
    "drafts.js",
    "editor.js",
    "experiments.js",
    "finding.js",
    "formulas.js",
    "graph.js",
    "hosts.js",
    "main.js",
    "marks.js",
    "notices.js",
    "numbers.js",
    "patch.js",
    "publishing.js",
    "requests.js",
    "scripts.js",
    "setup.js",
    "sidebar.js",
    "signing-in.js",
    "splitter.js",
    "storage.js",
    "team.js",
    "tokens.js",
    "traffic.js",
    "uploads.js",
    "versions.js",
];

pub fn router() -> Router {
    FILES.iter().fold(Router::new().route("/", get(index)), |router, &(name, text)| {
        let media_type = match name.rsplit_once('.').map(|parts| parts.1) {
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        };
        router.route(&format!("/{name}"), get(([(CONTENT_TYPE, media_type)], text)))
    })
}

/// The editor adds a style element, which needs a nonce and has its icons in it.
async fn index() -> Outcome<impl IntoResponse> {
    let random = [getrandom::u64(), getrandom::u64()].map(|it| it.map_err(Error::bug));
    let nonce: String =
        random.into_iter().map(|it| Ok(format!("{:016x}", it?))).collect::<Outcome<_>>()?;
    let policy = format!("{POLICY}; img-src 'self' data:; style-src 'self' 'nonce-{nonce}'");
    let page = include_str!("../../page/index.html").replace("NONCE", &nonce);
    Ok(([(CONTENT_SECURITY_POLICY, policy)], Html(page)))
}
