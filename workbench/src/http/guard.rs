//! Who may ask. These run before a request's body is read.

use std::net::IpAddr;
use std::str::FromStr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::refuse;
use crate::store::Role;
use crate::{Workbench, access};

/// All that a host's token opens.
const FOR_HOSTS: [&str; 4] = ["/api/release", "/api/model", "/api/report", "/metrics"];

pub const POLICY: &str =
    "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const ON_EVERY_RESPONSE: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];

fn header_of(request: &Request, name: HeaderName) -> Option<&str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

/// A name by which browsers reach the workbench, on any port.
#[derive(Clone, Debug)]
pub struct AllowedHost(String);

impl FromStr for AllowedHost {
    type Err = &'static str;

    /// It may be written as the browser shows it, with a scheme and a port.
    fn from_str(text: &str) -> Result<AllowedHost, &'static str> {
        let name = name_in(site_of(text).unwrap_or(text).trim_end_matches('/'));
        let name = name.filter(|name| !name.contains(['*', ',']));
        name.map(AllowedHost).ok_or("write one host name, such as bench.example.com")
    }
}

fn site_of(origin: &str) -> Option<&str> {
    origin.strip_prefix("https://").or_else(|| origin.strip_prefix("http://"))
}

/// The host of `site`, without its port.
fn name_in(site: &str) -> Option<String> {
    let authority = site.parse::<Authority>().ok().filter(|_| !site.contains('@'))?;
    Some(authority.host().to_ascii_lowercase())
}

fn is_allowed(site: &str, allowed: &[AllowedHost]) -> bool {
    name_in(site).is_some_and(|name| allowed.iter().any(|it| it.0 == name))
}

/// Another site can point a name of its own at our address, but cannot make an address its own.
fn is_our_name(host: &str, allowed: &[AllowedHost]) -> bool {
    let is_local = |name: String| {
        name == "localhost" || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
    };
    name_in(host).is_some_and(is_local) || is_allowed(host, allowed)
}

/// A proxy may put its own `Host` in place of the browser's, so an allowed name need not match it.
fn is_our_origin(origin: &str, host: &str, allowed: &[AllowedHost]) -> bool {
    site_of(origin).is_some_and(|site| site.eq_ignore_ascii_case(host) || is_allowed(site, allowed))
}

pub async fn same_site(
    State(allowed): State<Arc<Vec<AllowedHost>>>,
    request: Request,
    next: Next,
) -> Response {
    let host = header_of(&request, header::HOST).unwrap_or_default();
    let origin = header_of(&request, header::ORIGIN);
    let forbid = |what: String| {
        let reason = format!("{what} is not allowed; see `dsvm serve --allow-host`");
        refuse(StatusCode::FORBIDDEN, &reason)
    };
    let mut response = if !is_our_name(host, &allowed) {
        forbid(format!("the host name `{host}`"))
    } else if let Some(origin) = origin.filter(|origin| !is_our_origin(origin, host, &allowed)) {
        forbid(format!("the origin `{origin}`"))
    } else {
        next.run(request).await
    };
    for (name, value) in ON_EVERY_RESPONSE {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

pub async fn token(
    State(workbench): State<Arc<Workbench>>,
    mut request: Request,
    next: Next,
) -> Response {
    let given =
        header_of(&request, header::AUTHORIZATION).and_then(|it| it.strip_prefix("Bearer "));
    let caller = match access::identify(&workbench, given.unwrap_or_default()).await {
        Ok(caller) => caller,
        Err(problem) => return refuse(StatusCode::UNAUTHORIZED, &problem),
    };
    let needed = if FOR_HOSTS.contains(&request.uri().path()) { Role::Host } else { Role::Ci };
    if let Err(error) = caller.require(needed) {
        return error.into_response();
    }
    request.extensions_mut().insert(caller);
    next.run(request).await
}
