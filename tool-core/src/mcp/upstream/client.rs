//! What a gate holds of its upstreams, and the one way in for its calls.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use tokio::time::timeout;

use super::answer::{AnswerReader, CallReply};
use super::definition::Definition;
use super::delivery::deliver;
use super::fault::{FaultKind, LinkFault};
use super::link::{Link, ListedSession, Pins, Purpose};
use super::links::Links;
use crate::gate::Denial;
use crate::policy::Policy;
use crate::support::BoxFuture;
use crate::support::secrets::Secrets;
use crate::tool::ToolError;
use crate::tool::remote::{Client, Contact, OnChange, RemoteAnswer, RemoteCall, RemoteTool, StandIn};

pub(super) struct McpClient {
    servers: BTreeMap<&'static str, UpstreamServer>,
    /// By the tool's name in the registry.
    readers: BTreeMap<&'static str, AnswerReader>,
    /// The links to the servers that callers have brought.
    pub(super) brought: OnceLock<Links>,
}

struct UpstreamServer {
    links: Links,
    stand_in: OnceLock<StandIn>,
}

impl McpClient {
    pub(super) fn boxed(tools: Vec<RemoteTool>, on_change: OnChange) -> Box<dyn Client> {
        let (mut pins, mut readers) = (BTreeMap::<_, Pins>::new(), BTreeMap::new());
        for (tool, pinned) in tools.into_iter().filter_map(|tool| Some((tool, tool.pinned?))) {
            let definition = Definition::of(pinned);
            readers.insert(tool.name, AnswerReader::new(pinned.upstream, tool.effect, &definition));
            pins.entry(pinned.upstream).or_default().insert(tool.name, definition);
        }
        let server = |pins| {
            let purpose = Purpose::Pinned { pins: Arc::new(pins), on_change: on_change.clone() };
            UpstreamServer { links: Links::new(purpose), stand_in: OnceLock::new() }
        };
        let servers = pins.into_iter().map(|(name, pins)| (name, server(pins))).collect();
        Box::new(Self { servers, readers, brought: OnceLock::new() })
    }

    async fn send(&self, call: RemoteCall<'_>) -> Result<RemoteAnswer, ToolError> {
        let upstream = call.contact.upstream;
        let unsent = |kind| LinkFault::from(kind).at(upstream).before_sending();
        let found = self.servers.get(upstream).zip(self.readers.get(call.tool.name));
        let ((server, reader), pinned) = found.zip(call.tool.pinned).ok_or_else(|| unsent(FaultKind::Setup))?;
        let Some(stand_in) = server.stand_in.get() else {
            let tool = call.tool.name;
            let confirm = |link: &Link, _: &ListedSession| match link.has_changed(tool) {
                true => Err(ToolError::new(Denial::ChangedUpstream)),
                false => Ok(reader),
            };
            return deliver(call, &server.links, pinned.name, confirm).await;
        };
        let result = stand_in(&call).ok_or_else(|| unsent(FaultKind::Unreachable))?;
        reader.read(CallReply::Result(result), &Secrets::default())
    }
}

impl Client for McpClient {
    fn has_changed(&self, tool: RemoteTool, contact: Contact<'_>) -> bool {
        self.servers.get(contact.upstream).is_none_or(|server| server.links.has_changed(tool.name, contact))
    }

    /// The model sees only the snapshot, and a call is compared before it is sent. So an offer goes ahead without a
    /// list if there is no room for a link, or the server is slow or known to fail.
    fn look(&self, contact: Contact<'_>) -> Option<BoxFuture<'static, ()>> {
        let server = self.servers.get(contact.upstream).filter(|server| server.stand_in.get().is_none())?;
        let (lease, limits) = (server.links.try_lease(contact)?, contact.caller_limits);
        let demand = lease.link.demand(limits.upstream_recheck, false);
        if !matches!(lease.link.poll(demand), Ok(None)) {
            return None;
        }
        let (since, wait) = (lease.link.awaited_since(demand)?, limits.upstream_wait);
        Some(Box::pin(async move {
            let _not_ready = timeout(wait.saturating_sub(since.elapsed()), lease.link.ready(demand)).await;
        }))
    }

    fn call<'a>(&'a self, call: RemoteCall<'a>) -> BoxFuture<'a, Result<RemoteAnswer, ToolError>> {
        Box::pin(self.send(call))
    }

    fn replace_server(&self, upstream: &str, stand_in: StandIn) -> bool {
        self.servers.get(upstream).is_some_and(|server| server.stand_in.set(stand_in).is_ok())
    }

    fn keep(&self, policy: &Policy) {
        for (&name, server) in &self.servers {
            server.links.keep(policy.upstreams.get(name).map(|upstream| &upstream.address));
        }
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        let pools = self.servers.values().map(|server| &server.links).chain(self.brought.get());
        let links: Vec<_> = pools.flat_map(Links::end_all).collect();
        Box::pin(async move {
            for link in links {
                link.stopped().await;
            }
        })
    }
}
