//! The MCP servers that a caller brings in its context.

use std::collections::BTreeMap;
use std::fmt;

/// One caller's own MCP servers, by name, for the tools of [`upstream! { … from context: … }`](macro@crate::upstream).
/// Put it in that caller's context. A caller without any server is not offered those tools.
///
/// ```
/// use tool_core::upstream::{HttpServer, Servers};
/// use tool_core::{Actor, Caller};
///
/// let crm = HttpServer::new("https://crm.example.org/mcp").with_token("ann's token");
/// let caller = Caller::new(Actor::user("ann")).with_context(Servers::new().with("crm", crm));
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Servers(pub(crate) BTreeMap<String, HttpServer>);

impl Servers {
    /// How many servers one caller can use. With more, none is reached.
    pub const MOST: usize = 32;

    /// No server at all.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a server, in place of any other of this name. Models and approvers know it by the name, which must have
    /// 1 to 128 visible ASCII characters, and no space.
    pub fn with(mut self, name: impl Into<String>, server: HttpServer) -> Self {
        self.0.insert(name.into(), server);
        self
    }
}

/// A server that speaks streamable HTTP at a public address. A customer may have typed all of it: it is checked each
/// time that it is used, and a mistake makes this server alone unavailable.
#[derive(Clone)]
#[must_use]
#[cfg_attr(not(feature = "upstream"), expect(dead_code))]
pub struct HttpServer {
    pub(crate) url: String,
    pub(crate) token: Option<String>,
    pub(crate) key_header: Option<String>,
}

impl HttpServer {
    /// The server at this URL, which needs no token.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), token: None, key_header: None }
    }

    /// Sets the token that goes to this server, and to no other. A blank one is none.
    pub fn with_token(self, token: impl AsRef<str>) -> Self {
        Self { token: Some(token.as_ref().trim().to_owned()).filter(|token| !token.is_empty()), ..self }
    }

    /// Names the header for the token, such as `x-api-key`. In `authorization`, the default, it goes as a bearer token.
    pub fn with_key_header(self, name: &str) -> Self {
        Self { key_header: Some(name.to_ascii_lowercase()), ..self }
    }
}

// The URL is left out because people put credentials in it.
impl fmt::Debug for HttpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpServer").finish_non_exhaustive()
    }
}
