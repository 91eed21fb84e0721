use std::collections::BTreeMap;
use std::fmt;

use crate::label::TrustZone;

/// Where someone else's MCP server runs, and how far the operator trusts it with a call's arguments.
///
/// ```
/// use tool_core::upstream::Upstream;
/// use tool_core::{Policy, TrustZone};
///
/// let files = Upstream::command(["mcp-server-filesystem", "/srv/site"]).with_trust_zone(TrustZone::Local);
/// let tickets = Upstream::url("https://tickets.example.org/mcp").with_api_key_env("TICKETS_TOKEN");
/// let policy = Policy::new().with_upstream("files", files).with_upstream("tickets", tickets);
/// ```
#[derive(Clone, PartialEq, Eq)]
#[must_use]
pub struct Upstream {
    pub(crate) address: Address,
    pub(crate) trust_zone: Option<TrustZone>,
    pub(crate) accepts: Vec<String>,
    pub(crate) is_shared: bool,
}

/// All that a connection depends on. A gate refuses a policy that mixes the keys of a command with those of a URL.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Address {
    pub(crate) command: Option<Vec<String>>,
    /// Each is `NAME` or `NAME=value`.
    pub(crate) env: Vec<String>,
    pub(crate) url: Option<String>,
    pub(crate) proxy: Option<String>,
    pub(crate) api_key_env: Option<String>,
    pub(crate) api_key_from_context: bool,
    /// In lower case, as are the names in `headers`.
    pub(crate) key_header: Option<String>,
    pub(crate) headers: BTreeMap<String, String>,
}

impl Upstream {
    /// A program and its arguments. It is started as a child, with no shell, and speaks on stdio.
    pub fn command(command: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::at(Address { command: Some(super::owned(command)), ..Address::default() })
    }

    /// A server that speaks streamable HTTP.
    pub fn url(url: impl Into<String>) -> Self {
        Self::at(Address { url: Some(url.into()), ..Address::default() })
    }

    fn at(address: Address) -> Self {
        Self { address, trust_zone: None, accepts: Vec::new(), is_shared: false }
    }

    /// Declares where it runs.
    pub fn with_trust_zone(mut self, zone: TrustZone) -> Self {
        self.trust_zone = Some(zone);
        self
    }

    /// Lists the [tags](crate::tags) that it may get. Without this it gets none, whatever its zone.
    pub fn with_accepts(mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.accepts = super::owned(tags);
        self
    }

    /// Lets actors of every tenant use it, although it serves them all as one and may show one what another stored.
    ///
    /// Without this, an actor with a tenant gets only the upstreams that it reaches
    /// [with its own token](Self::with_api_key_from_context).
    pub fn shared(mut self) -> Self {
        self.is_shared = true;
        self
    }

    /// Lists a command's variables beside `PATH` and `HOME`. `NAME` passes this program's on, and `NAME=value` sets one.
    pub fn with_env(mut self, variables: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.address.env = super::owned(variables);
        self
    }

    /// Names the environment variable that holds the token for a URL. Every caller then shares it.
    pub fn with_api_key_env(mut self, variable: impl Into<String>) -> Self {
        self.address.api_key_env = Some(variable.into());
        self
    }

    /// Has each caller reach a URL with its own token, from the [`Tokens`](crate::upstream::Tokens) in its
    /// context. A caller without one is not offered the server's tools.
    pub fn with_api_key_from_context(mut self) -> Self {
        self.address.api_key_from_context = true;
        self
    }

    /// Names the header for the token, such as `x-api-key`. In `authorization`, the default, it goes as a bearer token.
    pub fn with_key_header(mut self, name: &str) -> Self {
        self.address.key_header = Some(name.to_ascii_lowercase());
        self
    }

    /// Adds a header to each request to a URL. This is no place for a key.
    pub fn with_header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.address.headers.insert(name.to_ascii_lowercase(), value.into());
        self
    }

    /// Reaches a URL through this proxy, which then sees what the server sees. The proxy variables are ignored.
    pub fn with_proxy(mut self, url: impl Into<String>) -> Self {
        self.address.proxy = Some(url.into());
        self
    }

    /// Its zone: the declared one, else [`TrustZone::ExternalGlobal`].
    pub fn zone(&self) -> TrustZone {
        self.trust_zone.unwrap_or_default()
    }
}

fn is_protocol_header(name: &str) -> bool {
    matches!(name, "accept" | "content-type" | "last-event-id") || name.starts_with("mcp-")
}

impl Address {
    pub(crate) fn token_header(&self) -> &str {
        self.key_header.as_deref().unwrap_or("authorization")
    }

    /// Each key that is missing, malformed or out of place, with what is wrong. No message repeats a value.
    pub(crate) fn mistakes(&self) -> impl Iterator<Item = (Option<&'static str>, &'static str)> {
        const FOR_URL: &str = "this key is for a `url`; a command gets its credentials through `env`";
        const PROTOCOLS: &str = "MCP itself sets `accept`, `content-type`, `last-event-id` and the `mcp-` headers";
        let (is_command, is_url) = (self.command.is_some(), self.url.is_some());
        let has_program = |command: &[String]| command.first().is_some_and(|program| !program.trim().is_empty());
        let is_variable = |entry: &String| {
            let name = entry.split('=').next().unwrap_or_default();
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        let has_token = self.api_key_from_context || self.api_key_env.is_some();
        let rules = [
            (!is_command && !is_url, None, "say where it is, with `command` or with `url`"),
            (is_command && is_url, Some("url"), "give `command` or `url`, not both"),
            (!self.command.as_deref().is_none_or(has_program), Some("command"), "expected a program and its arguments"),
            (!self.env.iter().all(is_variable), Some("env"), "expected `NAME` or `NAME=value` in each entry"),
            (!is_command && !self.env.is_empty(), Some("env"), "this key is for a `command`"),
            (!is_url && self.proxy.is_some(), Some("proxy"), "this key is for a `url`"),
            (!is_url && self.api_key_env.is_some(), Some("api_key_env"), FOR_URL),
            (!is_url && self.api_key_from_context, Some("api_key_from_context"), FOR_URL),
            (
                self.api_key_from_context && self.api_key_env.is_some(),
                Some("api_key_env"),
                "a token comes from the environment or from the context, not both",
            ),
            (!is_url && self.key_header.is_some(), Some("key_header"), FOR_URL),
            (
                is_url && self.key_header.is_some() && !has_token,
                Some("key_header"),
                "there is no token to put in it; add `api_key_env` or `api_key_from_context`",
            ),
            (self.key_header.as_deref().is_some_and(is_protocol_header), Some("key_header"), PROTOCOLS),
            (!is_url && !self.headers.is_empty(), Some("headers"), "this key is for a `url`"),
            (self.headers.keys().any(|name| is_protocol_header(name)), Some("headers"), PROTOCOLS),
            (
                has_token && self.headers.contains_key(self.token_header()),
                Some("headers"),
                "one of these is the header that the token goes in",
            ),
        ];
        rules.into_iter().filter_map(|(is_broken, key, message)| is_broken.then_some((key, message)))
    }
}

// The address is left out because people put credentials in URLs and arguments.
impl fmt::Debug for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Upstream").field("trust_zone", &self.trust_zone).finish_non_exhaustive()
    }
}
