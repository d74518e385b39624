//! Who may ask. These run before a request's body is read.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use subtle::ConstantTimeEq;

use super::refuse;
use crate::Workbench;

/// All that the read-only token opens.
const FOR_HOSTS: [&str; 2] = ["/api/release", "/api/report"];

const ON_EVERY_RESPONSE: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];

fn header_of(request: &Request, name: HeaderName) -> Option<&str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Another site can point a name of its own at our address, but cannot make an address its own.
fn is_our_name(host: &str, names: &[String]) -> bool {
    let Some(host) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else {
        return false;
    };
    let mut names = names.iter().map(String::as_str).chain(["localhost"]);
    host.host().trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || names.any(|name| name.eq_ignore_ascii_case(host.host()))
}

pub async fn same_site(
    State(names): State<Arc<Vec<String>>>,
    request: Request,
    next: Next,
) -> Response {
    let host = header_of(&request, header::HOST).unwrap_or_default();
    let is_our_origin = |origin: &str| matches!(origin.split_once("://"), Some(("http" | "https", site)) if site.eq_ignore_ascii_case(host));
    let mut response = if !is_our_name(host, &names) {
        refuse(
            StatusCode::FORBIDDEN,
            "this host name is not allowed; see `dsvm serve --allow-host`",
        )
    } else if !header_of(&request, header::ORIGIN).is_none_or(is_our_origin) {
        refuse(StatusCode::FORBIDDEN, "requests from other origins are not allowed")
    } else {
        next.run(request).await
    };
    for (name, value) in ON_EVERY_RESPONSE {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub async fn token(
    State(workbench): State<Arc<Workbench>>,
    request: Request,
    next: Next,
) -> Response {
    let given =
        header_of(&request, header::AUTHORIZATION).and_then(|it| it.strip_prefix("Bearer "));
    let is =
        |token: &str| given.is_some_and(|given| given.as_bytes().ct_eq(token.as_bytes()).into());
    let is_host = is(&workbench.tokens.host);
    if is(&workbench.tokens.editor) || is_host && FOR_HOSTS.contains(&request.uri().path()) {
        next.run(request).await
    } else if is_host {
        refuse(StatusCode::FORBIDDEN, "this token is read-only")
    } else {
        refuse(
            StatusCode::UNAUTHORIZED,
            "this needs the token that the workbench printed at its start",
        )
    }
}
