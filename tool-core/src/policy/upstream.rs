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
        Self { address, trust_zone: None, accepts: Vec::new() }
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

    /// Lists a command's variables beside `PATH` and `HOME`. `NAME` passes this program's on, and `NAME=value` sets one.
    pub fn with_env(mut self, variables: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.address.env = super::owned(variables);
        self
    }

    /// Names the environment variable that holds the bearer token for a URL. Every caller then shares it.
    pub fn with_api_key_env(mut self, variable: impl Into<String>) -> Self {
        self.address.api_key_env = Some(variable.into());
        self
    }

    /// Has each caller reach a URL with its own bearer token, from the [`Tokens`](crate::upstream::Tokens) in its
    /// context. A caller without one is not offered the server's tools.
    pub fn with_api_key_from_context(mut self) -> Self {
        self.address.api_key_from_context = true;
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

impl Address {
    /// Each key that is missing, malformed or out of place, with what is wrong. No message repeats a value.
    pub(crate) fn mistakes(&self) -> impl Iterator<Item = (Option<&'static str>, &'static str)> {
        const FOR_URL: &str = "this key is for a `url`; a command gets its credentials through `env`";
        let (is_command, is_url) = (self.command.is_some(), self.url.is_some());
        let has_program = |command: &[String]| command.first().is_some_and(|program| !program.trim().is_empty());
        let is_variable = |entry: &String| {
            let name = entry.split('=').next().unwrap_or_default();
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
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
