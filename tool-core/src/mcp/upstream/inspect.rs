//! Taking a snapshot of a server, and comparing a server with one. Each uses a connection of its own.

use std::fmt;

use serde::Serialize;
use tokio::time::timeout;

use super::connection::Connection;
use super::definition::Definition;
use super::fault::{FaultKind, LinkFault, UpstreamError};
use super::listing::{ListingRoom, ToolListing};
use crate::gate::{Context, Gate, Tokens};
use crate::support::version::Version;
use crate::support::{UnknownName, escape};

/// What a server lists: names, descriptions and schemas, sorted. It displays as the file that
/// [`upstream!`](macro@crate::upstream) reads, with every invisible character escaped.
#[derive(Debug, Clone, Serialize)]
pub struct Snapshot {
    version: Version<1>,
    tools: Vec<Definition>,
    #[serde(skip)]
    warnings: Vec<String>,
}

impl Snapshot {
    /// The tools' names on the server.
    pub fn tools(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().map(|tool| tool.name.as_str())
    }

    /// A sentence for each entry of the server's list that was left out, because it cannot be used.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.warnings.iter().map(String::as_str)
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
pub struct SnapshotDifference {
    upstream: &'static str,
    tool: &'static str,
    message: String,
}

impl SnapshotDifference {
    /// The tool's name in the registry.
    pub fn tool(&self) -> &str {
        self.tool
    }
}

impl fmt::Display for SnapshotDifference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` of `{}`: {}", self.tool, self.upstream, self.message)
    }
}

/// Asks one of the policy's upstreams for its tools. No code need use it yet.
///
/// `context` matters only where the policy takes the token from there.
pub async fn snapshot(gate: &Gate, upstream: &str, context: &Context) -> Result<Snapshot, UpstreamError> {
    let listing = list(gate, upstream, context, |_| true).await.map_err(|fault| fault.at(upstream))?;
    let mut snapshot = Snapshot { version: Version, tools: Vec::new(), warnings: Vec::new() };
    for (name, entry) in listing.tools {
        match entry {
            Ok(definition) => snapshot.tools.push(definition),
            Err(flaw) => snapshot.warnings.push(format!("`{}` was left out: {flaw}", escape::line(&name))),
        }
    }
    if listing.has_nameless_entry {
        snapshot.warnings.push("an entry whose name cannot be read was left out".to_owned());
    }
    Ok(snapshot)
}

/// Compares each registered tool of one upstream with what the server lists now. The gate withholds those that differ.
pub async fn check(gate: &Gate, upstream: &str, context: &Context) -> Result<Vec<SnapshotDifference>, UpstreamError> {
    let tools = gate.tools().iter().filter_map(|tool| Some((tool, tool.pinned?)));
    let tools: Vec<_> = tools.filter(|(_, pinned)| pinned.upstream == upstream).collect();
    let is_pinned = |name: &str| tools.iter().any(|(_, pinned)| pinned.name == name);
    let live = list(gate, upstream, context, is_pinned).await.map_err(|fault| fault.at(upstream))?;
    let mut differences = Vec::new();
    for (tool, pinned) in tools {
        let messages = live.differences_from(&Definition::of(pinned)).into_iter();
        differences.extend(messages.map(|message| SnapshotDifference {
            upstream: pinned.upstream,
            tool: tool.name(),
            message,
        }));
    }
    Ok(differences)
}

async fn list(
    gate: &Gate,
    name: &str,
    context: &Context,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<ToolListing, LinkFault> {
    let (policy, limits) = (gate.policy(), gate.own_limits());
    let unknown = || match policy.upstreams.is_empty() {
        true => format!("the policy has no `[upstreams.{name}]`"),
        false => UnknownName::new("upstream", name, policy.upstreams.keys().map(String::as_str)).to_string(),
    };
    let upstream = policy.upstreams.get(name).ok_or_else(|| LinkFault::new(FaultKind::Setup, unknown()))?;
    if let Some(in_clear) = policy.upstream_in_clear(upstream) {
        return Err(LinkFault::new(FaultKind::Setup, in_clear));
    }
    let address = &upstream.address;
    let no_token =
        || LinkFault::new(FaultKind::Setup, "it takes each caller's own token, and the context has none for it");
    let token = address.api_key_from_context.then(|| Tokens::find(context, name).ok_or_else(no_token)).transpose()?;
    let listing = async {
        let connection = Connection::open(address, token, limits, None).await?;
        Ok::<_, LinkFault>((connection.list(ListingRoom::of_upstream(limits), is_wanted).await, connection))
    };
    let (tools, connection) =
        timeout(limits.upstream_start, listing).await.map_err(|_| LinkFault::too_slow(limits))??;
    connection.close().await;
    tools
}
