//! The page's own files, which hold nothing secret.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

macro_rules! files {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("../../page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &files![
    "index.html",
    "icon.svg",
    "style.css",
    "api.js",
    "changes.js",
    "comparison.js",
    "confirming.js",
    "dom.js",
    "drafts.js",
    "editor.js",
    "formulas.js",
    "graph.js",
    "highlight.js",
    "hosts.js",
    "main.js",
    "notices.js",
    "numbers.js",
    "patch.js",
    "publishing.js",
    "scripts.js",
    "setup.js",
    "sidebar.js",
    "storage.js",
];

pub fn router() -> Router {
    FILES.iter().fold(Router::new(), |router, &(name, text)| {
        let (path, media_type) = match name.rsplit_once('.').map(|parts| parts.1) {
            Some("html") => ("", "text/html; charset=utf-8"),
            Some("css") => (name, "text/css; charset=utf-8"),
            Some("svg") => (name, "image/svg+xml"),
            _ => (name, "text/javascript; charset=utf-8"),
        };
        router.route(&format!("/{path}"), get(([(CONTENT_TYPE, media_type)], text)))
    })
}
