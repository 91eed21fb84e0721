//! The way to a server at a URL: its token, its headers and its proxy.

use std::collections::HashMap;
use std::env;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{StatusCode, redirect};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;

use super::fault::{FaultKind, LinkFault};
use super::posting::ScreeningClient;
use crate::policy::{Address, Limits};
use crate::support::http_client::{self, RESERVED_HEADERS};
use crate::support::http_url;
use crate::support::open_web::{PublicOnly, Web};

/// A host that never accepts the connection fails a call as unsent, well before a tool's default timeout.
const CONNECT_TIME: Duration = Duration::from_secs(10);

/// The caller's own token, or else the one in the environment.
pub(super) fn token(address: &Address, own: Option<&str>) -> Result<Option<String>, LinkFault> {
    let token = match (own, &address.api_key_env) {
        (Some(own), _) => own.to_owned(),
        (None, Some(variable)) => {
            let value = env::var(variable).ok().filter(|value| !value.trim().is_empty());
            value.ok_or_else(|| LinkFault::unset(variable, "api_key_env"))?.trim().to_owned()
        }
        (None, None) => return Ok(None),
    };
    if !token.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return Err(LinkFault::new(FaultKind::Setup, "its token holds characters that no token has"));
    }
    Ok(Some(token))
}

/// It has a client of its own, so no two credentials share a socket. That client follows no redirect, but
/// for a brought server's within its origin.
pub(super) fn transport(
    url: &str,
    address: &Address,
    token: Option<&str>,
    limits: &Limits,
    web: Option<&Arc<Web>>,
) -> Result<StreamableHttpClientTransport<ScreeningClient>, LinkFault> {
    let setup = |error: reqwest::Error| LinkFault::new(FaultKind::Setup, error.without_url());
    let parse = |url| http_url::parse(url).map_err(|problem| LinkFault::new(FaultKind::Setup, problem));
    let client = http_client::builder().map_err(|error| LinkFault::new(FaultKind::Setup, error))?;
    let mut client = client.no_proxy().connect_timeout(CONNECT_TIME);
    if let Some(proxy) = &address.proxy {
        client = client.proxy(reqwest::Proxy::all(parse(proxy)?).map_err(setup)?);
    }
    if let Some(web) = web {
        let redirects = within_origin(limits.egress_redirects);
        client = client.dns_resolver(Arc::new(PublicOnly(web.clone()))).redirect(redirects).referer(false);
    }
    let config = StreamableHttpClientTransportConfig::with_uri(parse(url)?.as_str())
        .custom_headers(headers(address, token)?)
        // A call that timed out in a queue of rmcp's would look like one that was sent.
        .max_concurrent_requests(usize::MAX)
        // rmcp would send the call again, in a session whose tools nobody has compared.
        .reinit_on_expired_session(false);
    let client = ScreeningClient::new(client.build().map_err(setup)?, limits.upstream_message_bytes);
    Ok(StreamableHttpClientTransport::with_client(client, config))
}

/// Many servers send `/mcp` on to `/mcp/`. The origin has passed the open web's checks, and its name is resolved by
/// the same rules each time. Any other origin would get a token and a call that were meant for this one.
fn within_origin(most: usize) -> redirect::Policy {
    redirect::Policy::custom(move |attempt| {
        let (next, earlier) = (attempt.url(), attempt.previous());
        let keeps_request = matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
        let stays = earlier.first().is_some_and(|first| first.origin() == next.origin());
        if keeps_request && stays && !http_url::has_credentials(next) && earlier.len() <= most {
            attempt.follow()
        } else {
            attempt.stop()
        }
    })
}

fn headers(address: &Address, token: Option<&str>) -> Result<HashMap<HeaderName, HeaderValue>, LinkFault> {
    let credential = token.map(|token| match address.token_header() {
        "authorization" => ("authorization", format!("Bearer {token}")),
        other => (other, token.to_owned()),
    });
    let listed = address.headers.iter().map(|(name, value)| (name.as_str(), value.clone()));
    let header = |(name, value): (&str, String)| {
        let name = HeaderName::try_from(name).ok().filter(|name| !RESERVED_HEADERS.contains(&name.as_str()))?;
        let mut value = HeaderValue::try_from(value).ok()?;
        value.set_sensitive(true);
        Some((name, value))
    };
    let headers: Option<_> = listed.chain(credential).map(header).collect();
    let problem = "one of its headers is malformed, or is one that the HTTP client sets, such as `host`";
    headers.ok_or_else(|| LinkFault::new(FaultKind::Setup, problem))
}
