//! A server at a URL.

use std::env;

use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;

use super::child::unset;
use super::fault::{Fault, Kind};
use crate::policy::{Address, Limits};
use crate::support::{http_client, http_url};

/// The bearer token: the caller's own, or else the one in the environment.
pub(super) fn token(address: &Address, own: Option<&str>) -> Result<Option<String>, Fault> {
    let token = match (own, &address.api_key_env) {
        (Some(own), _) => own.to_owned(),
        (None, Some(variable)) => {
            let value = env::var(variable).ok().filter(|value| !value.trim().is_empty());
            value.ok_or_else(|| unset(variable))?.trim().to_owned()
        }
        (None, None) => return Ok(None),
    };
    if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Fault::new(Kind::Setup, "its token holds characters that no token has"));
    }
    Ok(Some(token))
}

/// It has a client of its own, so no two credentials share a socket. That client follows no redirect.
pub(super) fn transport(
    url: &str,
    proxy: Option<&str>,
    token: Option<String>,
    limits: &Limits,
) -> Result<StreamableHttpClientTransport<reqwest::Client>, Fault> {
    let setup = |error: reqwest::Error| Fault::new(Kind::Setup, error.without_url());
    let parse = |url| http_url::parse(url).map_err(|problem| Fault::new(Kind::Setup, problem));
    let mut client = http_client::builder().map_err(|error| Fault::new(Kind::Setup, error))?.no_proxy();
    if let Some(proxy) = proxy {
        client = client.proxy(reqwest::Proxy::all(parse(proxy)?).map_err(setup)?);
    }
    let mut config = StreamableHttpClientTransportConfig::with_uri(parse(url)?.as_str())
        .max_sse_event_size(limits.upstream_message_bytes)
        .max_json_response_size(limits.upstream_message_bytes)
        // rmcp would send the call again, in a session whose tools nobody has compared.
        .reinit_on_expired_session(false);
    config.auth_header = token;
    Ok(StreamableHttpClientTransport::with_client(client.build().map_err(setup)?, config))
}
