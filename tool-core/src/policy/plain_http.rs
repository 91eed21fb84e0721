//! Nothing goes over plain http to a public host, unless the policy names that host.

use std::fmt;

use super::endpoint::is_host_and_port;
use super::{Policy, Problem, Provider, Upstream};
use crate::support::address::Location;
use crate::support::escape;

/// A public host that would be sent something unencrypted. It displays that fact, and the two ways to mend it.
pub(crate) struct InClear {
    pub(crate) host: String,
}

impl Policy {
    /// The public host that a request to `url` would reach unencrypted, if the policy does not allow that.
    pub(crate) fn in_clear(&self, url: &str) -> Option<InClear> {
        self.in_clear_at(&Location::of(url))
    }

    fn in_clear_at(&self, location: &Location) -> Option<InClear> {
        let is_allowed = location.is_https || !location.is_public() || self.plain_http.contains(&location.host);
        (!is_allowed).then(|| InClear { host: location.host.clone() })
    }

    pub(crate) fn provider_in_clear(&self, provider: &Provider) -> Option<InClear> {
        self.in_clear_by_way_of(&provider.location, provider.proxy())
    }

    pub(crate) fn upstream_in_clear(&self, Upstream { address, .. }: &Upstream) -> Option<InClear> {
        self.in_clear_by_way_of(&Location::of(address.url.as_deref()?), address.proxy.as_deref())
    }

    /// An https request is tunnelled through its proxy. A plain one is as open on the way there as afterwards.
    fn in_clear_by_way_of(&self, location: &Location, proxy: Option<&str>) -> Option<InClear> {
        self.in_clear_at(location).or_else(|| self.in_clear(proxy.filter(|_| !location.is_https)?))
    }

    /// The entries of `allow_plain_http` that could match no host. They are not quoted, since a URL may hold a key.
    pub(crate) fn malformed_plain_hosts(&self) -> impl Iterator<Item = Problem> {
        let is_bare =
            |host: &str| is_host_and_port(host) && !host.contains(['*', ',']) && Location::of(host).host == host;
        self.plain_http.iter().filter(move |host| !is_bare(host)).map(|host| {
            let message = "expected one bare host, such as `llm.example.com`, with no scheme, port or wildcard";
            Problem::at_value(&["egress", "allow_plain_http"], host, message)
        })
    }
}

impl fmt::Display for InClear {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "`{}` looks like a public host, and would be reached over plain http; use https, or list the host in \
             `egress.allow_plain_http`",
            escape::line(&self.host)
        )
    }
}
