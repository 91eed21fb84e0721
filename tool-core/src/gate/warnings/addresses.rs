//! Warnings about where a party is, and how it is reached.

use crate::label::TrustZone;
use crate::policy::{ListedEndpoint, Policy, Problem, Provider};
use crate::schema::Adapter;
use crate::support::address::{Distance, Location};
use crate::support::escape;

const OLLAMA_PORT: u16 = 11434;

pub(super) fn warnings(policy: &Policy) -> Vec<Problem> {
    let mut warnings = Vec::new();
    for (name, provider) in &policy.providers {
        let path = ["providers", name];
        warnings.extend(undeclared_zone(name, provider));
        warnings.extend(public_addresses(path, provider.zone(), Some(provider.url()), provider.proxy()));
        warnings.extend(ollama_in_another_format(name, provider));
        warnings.extend(policy.provider_in_clear(provider).map(|in_clear| {
            let message = format!("no configuration that can reach it sends anything: {in_clear}");
            Problem::at_value(&["providers", name, "url"], "", message)
        }));
    }
    for entry in policy.all_endpoints() {
        warnings.extend(endpoint_in_clear(&entry, policy));
        warnings.extend(public_endpoint(&entry));
        #[cfg(any(feature = "http", feature = "policy-file"))]
        warnings.extend(unusable_host(&entry));
    }
    warnings
}

fn undeclared_zone(name: &str, provider: &Provider) -> Option<Problem> {
    let message = format!("it has no `trust_zone`, so it counts as {}; declare where it runs", provider.zone());
    provider.trust_zone.is_none().then(|| Problem::at_key(&["providers", name], message))
}

fn ollama_in_another_format(name: &str, provider: &Provider) -> Option<Problem> {
    let message = "its port is Ollama's, whose other formats drop old messages in silence when the context is full; \
        use `adapter = \"ollama\"`, with a `url` that has no `/v1`";
    (provider.adapter != Adapter::Ollama && provider.location.port == Some(OLLAMA_PORT))
        .then(|| Problem::at_value(&["providers", name, "adapter"], "", message))
}

/// For a provider or an upstream, whose table is at `path`.
pub(super) fn public_addresses(
    path: [&str; 2],
    zone: TrustZone,
    url: Option<&str>,
    proxy: Option<&str>,
) -> Vec<Problem> {
    let warning = |(key, url): (&str, Option<&str>)| {
        Some(Problem::at_value(&[path[0], path[1], key], "", format!("the zone is {}", local_but_public(zone, url?)?)))
    };
    [("url", url), ("proxy", proxy)].into_iter().filter_map(warning).collect()
}

/// An own site is exempt: it has a public name wherever it runs.
fn public_endpoint(entry: &ListedEndpoint<'_>) -> Option<Problem> {
    let doubt = entry.group.and(local_but_public(entry.endpoint.zone, &entry.endpoint.url))?;
    Some(entry.problem(format_args!("is {doubt}")))
}

fn local_but_public(zone: TrustZone, url: &str) -> Option<String> {
    let location = Location::of(url);
    let host = escape::line(&location.host);
    (zone == TrustZone::Local && location.distance() > Distance::PrivateNetwork)
        .then(|| format!("local, but `{host}` looks like a public address; is it on the premises?"))
}

/// An entry without a scheme means https at a public host. That is news only if it has a port that suggests http.
fn endpoint_in_clear(entry: &ListedEndpoint<'_>, policy: &Policy) -> Option<Problem> {
    let url = &entry.endpoint.url;
    let in_clear = policy.in_clear(url)?;
    if url.contains("://") {
        return Some(entry.problem(format_args!("allows nothing: {in_clear}")));
    }
    let message = "has no scheme and looks like a public host, so it allows https only; write `https://`, or list the \
        host in `egress.allow_plain_http`";
    Location::of(url).port.filter(|&port| port != 443).map(|_| entry.problem(message))
}

/// An entry that has the right form, but a host that no URL can have, such as a malformed international name.
#[cfg(any(feature = "http", feature = "policy-file"))]
fn unusable_host(entry: &ListedEndpoint<'_>) -> Option<Problem> {
    let url = entry.endpoint.url.as_str();
    let address = url.split_once("://").map_or(url, |(_, address)| address).trim();
    let fault = crate::support::http_url::parse(&format!("http://{address}")).err()?;
    Some(entry.problem(format_args!("allows nothing: {fault}")))
}
