//! Taking a snapshot of a server, and comparing a server with one. Each uses a connection of its own.

use std::fmt;

use serde::Serialize;
use tokio::time::timeout;

use super::connection::Connection;
use super::definition::Definition;
use super::fault::{Fault, Kind, UpstreamError};
use super::link::too_slow;
use crate::gate::{Context, Gate, Tokens};
use crate::support::version::Version;
use crate::support::{UnknownName, escape};

/// What a server lists: names, descriptions and schemas, sorted. It displays as the file that
/// [`upstream!`](macro@crate::upstream) reads, with every invisible character escaped.
#[derive(Debug, Clone, Serialize)]
pub struct Snapshot {
    version: Version<1>,
    tools: Vec<Definition>,
}

impl Snapshot {
    /// The tools' names on the server.
    pub fn tools(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().map(|tool| tool.name.as_str())
    }
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", escape::json(&serde_json::to_string_pretty(self).map_err(|_| fmt::Error)?))
    }
}

/// One way in which a server's tool departs from its snapshot. It displays as a sentence, and serializes as
/// `{"upstream", "tool", "message"}`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Difference {
    upstream: &'static str,
    tool: &'static str,
    message: String,
}

impl Difference {
    /// The tool's name in the registry.
    pub fn tool(&self) -> &str {
        self.tool
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` of `{}`: {}", self.tool, self.upstream, self.message)
    }
}

/// Asks one of the policy's upstreams for its tools. No code need use it yet.
///
/// `context` matters only where the policy takes the token from there.
pub async fn snapshot(gate: &Gate, upstream: &str, context: &Context) -> Result<Snapshot, UpstreamError> {
    let mut tools = list(gate, upstream, context).await.map_err(|fault| fault.at(upstream))?;
    tools.sort_by(|a, b| a.name.cmp(&b.name));
    if let Some(twins) = tools.windows(2).find(|pair| pair[0].name == pair[1].name) {
        return Err(Fault::new(Kind::Malformed, format_args!("it lists `{}` twice", twins[0].name)).at(upstream));
    }
    Ok(Snapshot { version: Version::FIRST, tools })
}

/// Compares each registered tool of one upstream with what the server lists now. The gate withholds those that differ.
pub async fn check(gate: &Gate, upstream: &str, context: &Context) -> Result<Vec<Difference>, UpstreamError> {
    let live = list(gate, upstream, context).await.map_err(|fault| fault.at(upstream))?;
    let mut differences = Vec::new();
    for tool in gate.tools() {
        let Some(pinned) = tool.pinned.filter(|pinned| pinned.upstream == upstream) else { continue };
        let messages = Definition::of(pinned).differences(&live).into_iter();
        differences.extend(messages.map(|message| Difference {
            upstream: pinned.upstream,
            tool: tool.name(),
            message,
        }));
    }
    Ok(differences)
}

async fn list(gate: &Gate, name: &str, context: &Context) -> Result<Vec<Definition>, Fault> {
    let (policy, limits) = (gate.policy(), gate.limits());
    let unknown = || match policy.upstreams.is_empty() {
        true => format!("the policy has no `[upstreams.{name}]`"),
        false => UnknownName::new("upstream", name, policy.upstreams.keys().map(String::as_str)).to_string(),
    };
    let address = &policy.upstreams.get(name).ok_or_else(|| Fault::new(Kind::Setup, unknown()))?.address;
    let no_token = || Fault::new(Kind::Setup, "it takes each caller's own token, and the context has none for it");
    let token = address.api_key_from_context.then(|| Tokens::find(context, name).ok_or_else(no_token)).transpose()?;
    let listing = async {
        let connection = Connection::open(address, token, limits).await?;
        Ok::<_, Fault>((connection.list().await, connection))
    };
    let (tools, connection) = timeout(limits.upstream_start, listing).await.map_err(|_| too_slow(limits))??;
    connection.close().await;
    tools
}
