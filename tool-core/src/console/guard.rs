//! What keeps another site from using an approver's browser.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{HOST, ORIGIN, REFERER};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::Console;

pub(super) const LOOPBACK_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

const FOREIGN_HOST: &str = "Refused: this page is not served under that host name. The application names its hosts with `Console::only_hosts`.\n";

const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // With `no-referrer`, the page's own posts would carry `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(super) async fn guard(State(console): State<Arc<Console>>, request: Request, next: Next) -> Response {
    let host = host_of(&request);
    let is_named = |name: &String| host.as_ref().is_some_and(|host| is_host(name, host));
    let mut response = if !console.hosts.iter().any(is_named) {
        (StatusCode::FORBIDDEN, FOREIGN_HOST).into_response()
    } else if !request.method().is_safe() && !is_same_origin(&request, host.as_ref()) {
        (StatusCode::FORBIDDEN, "Refused: the form was sent from another site. Nothing was done.\n").into_response()
    } else {
        next.run(request).await
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// HTTP/2 has no `Host`, and names the authority in the URI.
fn host_of(request: &Request) -> Option<Authority> {
    match request.headers().get(HOST) {
        Some(host) => Authority::try_from(host.as_bytes()).ok().filter(|host| !host.as_str().contains('@')),
        None => request.uri().authority().cloned(),
    }
}

fn is_host(name: &str, host: &Authority) -> bool {
    let Ok(name) = name.to_ascii_lowercase().parse::<Authority>() else { return false };
    let host = host.host().to_ascii_lowercase();
    match name.host().strip_prefix("*.") {
        Some(domain) => host.strip_suffix(domain).is_some_and(|below| below.ends_with('.')),
        None => host == name.host(),
    }
}

/// No page can set or remove these headers, and every browser sends `Origin` with a post. A request with none of
/// them is therefore a program's, which has no one else's cookies.
fn is_same_origin(request: &Request, host: Option<&Authority>) -> bool {
    let headers = request.headers();
    // Unlike `Origin`, this holds behind a proxy that rewrites `Host`.
    if let Some(site) = headers.get("sec-fetch-site") {
        return site == "same-origin";
    }
    headers.get(ORIGIN).or(headers.get(REFERER)).is_none_or(|source| {
        Uri::try_from(source.as_bytes())
            .is_ok_and(|uri| uri.scheme().is_some() && host.is_some() && uri.authority() == host)
    })
}
