//! One entry of `own_sites` or `endpoints`.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};

use super::{Policy, Problem};
use crate::label::TrustZone;

/// An own site or a configured endpoint, and how far the operator trusts it with what a tool sends there.
///
/// A bare address converts into one that is [`TrustZone::ExternalGlobal`] and accepts no tag.
///
/// ```
/// use tool_core::{Endpoint, Policy, TrustZone};
///
/// let search = Endpoint::new("https://search.internal").with_trust_zone(TrustZone::PrivateHosted);
/// let policy = Policy::new().with_own_site("https://www.example.org").with_endpoint("rag", search);
/// ```
///
/// | Address | Allows | In `destinations()` |
/// |---|---|---|
/// | `https://www.example.org`, or `www.example.org` | https on port 443 | `https://www.example.org` |
/// | `search.internal:8983` | http or https on port 8983 | `http://search.internal:8983` |
/// | `search.internal` | http on port 80, https on port 443 | `https://search.internal` |
///
/// A public host gets no plain http, whatever its entry says, unless
/// [`Policy::with_plain_http`](crate::Policy::with_plain_http) lists it. An entry with a path, a wildcard, a user name
/// or another scheme is a policy error, and so are endpoints for a group of another scope.
///
/// The label that a request is judged by is the conversation's from before the call, with what its nested calls
/// returned. A third party's text holds up no read. If a denied request makes the tool fail, the model is told why.
#[derive(Clone, PartialEq, Eq)]
#[must_use]
pub struct Endpoint {
    pub(crate) url: String,
    pub(crate) zone: TrustZone,
    pub(crate) accepts: Vec<String>,
}

impl Endpoint {
    /// An origin such as `https://www.example.org`, or a host and port such as `search.internal:8983`.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), zone: TrustZone::default(), accepts: Vec::new() }
    }

    /// Declares where it runs.
    pub fn with_trust_zone(mut self, zone: TrustZone) -> Self {
        self.zone = zone;
        self
    }

    /// Lists the [tags](crate::tags) that it may get. Without this it gets none, whatever its zone.
    pub fn with_accepts(mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.accepts = super::owned(tags);
        self
    }

    /// Why its address would not do what its author meant, as the end of a sentence about the entry.
    ///
    /// The form is checked without the `url` crate, which the default build lacks, so that a policy is valid in every
    /// build or in none. This admits nothing by itself: the client compares parsed URLs.
    pub(crate) fn fault(&self) -> Option<&'static str> {
        let entry = self.url.trim();
        let (scheme, rest) = entry.split_once("://").unwrap_or(("https", entry));
        let (authority, tail) = rest.split_at(rest.find(['/', '\\', '?', '#']).unwrap_or(rest.len()));
        if !["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known)) {
            Some("is neither http nor https; use one of them")
        } else if authority.contains('@') {
            Some("holds a user name or password; remove it")
        } else if authority.contains(['*', ',']) {
            Some("is not one host; there are no wildcards, so give each host an entry of its own")
        } else if !is_host_and_port(authority) {
            Some("is not an address; write `https://host`, or `host:port`")
        } else if !matches!(tail, "" | "/") {
            Some("has a path, query or fragment, which would restrict nothing; end it after the host and port")
        } else {
            None
        }
    }
}

impl<Url: Into<String>> From<Url> for Endpoint {
    fn from(url: Url) -> Self {
        Self::new(url)
    }
}

// The address is left out because people put credentials in URLs.
impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint").field("trust_zone", &self.zone).finish_non_exhaustive()
    }
}

/// An endpoint or an own site, with its place in the policy.
pub(crate) struct ListedEndpoint<'a> {
    /// The keys that lead to its list.
    pub(crate) list: Vec<&'a str>,
    /// From 1.
    pub(crate) number: usize,
    /// `None` for an own site.
    pub(crate) group: Option<&'a str>,
    pub(crate) endpoint: &'a Endpoint,
}

impl ListedEndpoint<'_> {
    /// `predicate` ends a sentence about the entry, which is counted and not quoted: people put credentials in URLs.
    pub(crate) fn problem(&self, predicate: impl fmt::Display) -> Problem {
        Problem::at_value(&self.list, &self.endpoint.url, format!("entry {} {predicate}", self.number))
    }
}

impl Policy {
    /// The own sites, and then every group's endpoints.
    pub(crate) fn all_endpoints(&self) -> impl Iterator<Item = ListedEndpoint<'_>> {
        let of_groups = self.endpoints.iter().map(|(group, endpoints)| (Some(group.as_str()), endpoints));
        [(None, &self.own_sites)].into_iter().chain(of_groups).flat_map(|(group, endpoints)| {
            let list = group.map_or(vec!["egress", "own_sites"], |group| vec!["egress", "endpoints", group]);
            (1..).zip(endpoints).map(move |(number, endpoint)| ListedEndpoint {
                list: list.clone(),
                number,
                group,
                endpoint,
            })
        })
    }
}

pub(super) fn is_host_and_port(authority: &str) -> bool {
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let (host, port) = authority.rsplit_once(':').filter(|(_, port)| is_number(port)).unwrap_or((authority, ""));
    let is_host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) => address.parse::<Ipv6Addr>().is_ok(),
        None if host.split('.').count() == 4 && host.split('.').all(is_number) => host.parse::<Ipv4Addr>().is_ok(),
        None => {
            !host.is_empty() && !host.contains(|c: char| c.is_whitespace() || c.is_control() || ":<>[]^|%".contains(c))
        }
    };
    is_host && (port.is_empty() || port.parse::<u16>().is_ok())
}
