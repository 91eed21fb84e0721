//! One gate's links: one for each upstream and credential.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rmcp::model::CallToolRequestParams;
use serde_json::{Map, Value};
use tokio::time::{Instant, timeout};

use super::answer::Reader;
use super::definition::Definition;
use super::fault::{Fault, Kind};
use super::link::{InFlight, Link, Pins};
use crate::policy::Policy;
use crate::support::BoxFuture;
use crate::tool::remote::{Answer, Client, Contact, OnChange};
use crate::tool::{ToolError, ToolInfo};

pub(super) struct Pool {
    servers: BTreeMap<&'static str, Server>,
    /// By the tool's name in the registry.
    readers: BTreeMap<&'static str, Reader>,
    on_change: OnChange,
}

struct Server {
    pins: Arc<Pins>,
    /// By the caller's token. The link that all callers share is under the empty one.
    links: Mutex<HashMap<String, Held>>,
}

/// A link that ends when the pool lets go of it.
struct Held {
    link: Arc<Link>,
    used: Instant,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.link.stop.cancel();
    }
}

impl Server {
    fn links(&self) -> MutexGuard<'_, HashMap<String, Held>> {
        self.links.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Pool {
    pub(super) fn boxed(tools: Vec<&'static ToolInfo>, on_change: OnChange) -> Box<dyn Client> {
        let (mut pins, mut readers) = (BTreeMap::<_, Pins>::new(), BTreeMap::new());
        for (tool, pinned) in tools.into_iter().filter_map(|tool| Some((tool, tool.pinned?))) {
            let definition = Definition::of(pinned);
            readers.insert(tool.name(), Reader::new(tool, pinned, &definition));
            pins.entry(pinned.upstream).or_default().insert(tool.name(), definition);
        }
        let servers =
            pins.into_iter().map(|(name, pins)| (name, Server { pins: pins.into(), links: Mutex::default() }));
        Box::new(Self { servers: servers.collect(), readers, on_change })
    }

    fn link(&self, contact: Contact<'_>, now: Instant) -> Option<Arc<Link>> {
        let (server, token) = (self.servers.get(contact.upstream)?, contact.token.unwrap_or_default());
        let mut links = server.links();
        if let Some(held) = links.get_mut(token).filter(|held| held.link.address == *contact.address) {
            held.used = now;
            return Some(held.link.clone());
        }
        let is_full = links.len() >= contact.limits.upstream_connections;
        let stalest = is_full.then(|| links.iter().min_by_key(|(_, held)| held.used).map(|(token, _)| token.clone()));
        let evicted = stalest.flatten().and_then(|token| links.remove(&token));
        let link = Arc::new(Link::new(contact, server.pins.clone(), self.on_change.clone()));
        links.insert(token.to_owned(), Held { link: link.clone(), used: now });
        drop(links);
        self.forget(evicted.iter().map(|held| &*held.link));
        Some(link)
    }

    /// Tells the gate that what these links knew is gone. No lock may be held, since the gate takes its own.
    fn forget<'a>(&self, mut links: impl Iterator<Item = &'a Link>) {
        if links.any(Link::has_any_changed) {
            (self.on_change)();
        }
    }

    async fn send(
        &self,
        tool: &ToolInfo,
        contact: Contact<'_>,
        arguments: Map<String, Value>,
        time: Duration,
    ) -> Result<Answer, ToolError> {
        let (asked, recheck) = (Instant::now(), contact.limits.upstream_recheck);
        let unsent = |fault: Fault| fault.at(contact.upstream).before_sending();
        let found = self.link(contact, asked).zip(self.readers.get(tool.name()));
        let (link, reader) = found.ok_or_else(|| unsent(Kind::Setup.into()))?;
        let session = match link.poll(asked, recheck).map_err(unsent)? {
            Some(session) => session,
            // The gate's own timeout would make a write that was never sent look like one whose answer is lost.
            None => {
                let ready = timeout(time / 2, link.ready(asked, recheck)).await;
                ready.unwrap_or_else(|_| Err(Kind::StillStarting.into())).map_err(unsent)?
            }
        };
        if link.has_changed(tool.name()) {
            return Ok(Answer::Changed);
        }
        let in_flight = InFlight::new(&link, &session);
        let response = session.peer.call_tool_once(CallToolRequestParams::new(reader.name()).with_arguments(arguments));
        let response = response.await;
        if Reader::is_from_server(&response) {
            in_flight.answered();
        }
        reader.read(response, &session.secrets)
    }
}

impl Client for Pool {
    fn has_changed(&self, tool: &ToolInfo, contact: Contact<'_>) -> bool {
        let Some(links) = self.servers.get(contact.upstream).map(Server::links) else { return true };
        let held = links.get(contact.token.unwrap_or_default());
        held.is_some_and(|held| held.link.address == *contact.address && held.link.has_changed(tool.name()))
    }

    fn look(&self, contact: Contact<'_>) -> Option<BoxFuture<'static, ()>> {
        let (asked, limits) = (Instant::now(), contact.limits);
        let (link, recheck, wait) = (self.link(contact, asked)?, limits.upstream_recheck, limits.upstream_wait);
        if !matches!(link.poll(asked, recheck), Ok(None)) {
            return None;
        }
        let since = link.awaited_since(asked)?;
        Some(Box::pin(async move {
            // The model sees only the snapshot, and a call is compared before it is sent, so an offer can go ahead.
            let _not_ready = timeout(wait.saturating_sub(since.elapsed()), link.ready(asked, recheck)).await;
        }))
    }

    fn call<'a>(
        &'a self,
        tool: &'a ToolInfo,
        contact: Contact<'a>,
        arguments: Map<String, Value>,
        timeout: Duration,
    ) -> BoxFuture<'a, Result<Answer, ToolError>> {
        Box::pin(self.send(tool, contact, arguments, timeout))
    }

    fn keep(&self, policy: &Policy) {
        for (&name, server) in &self.servers {
            let address = policy.upstreams.get(name).map(|upstream| &upstream.address);
            server.links().retain(|_, held| Some(&held.link.address) == address);
        }
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        let held = self.servers.values().flat_map(|server| std::mem::take(&mut *server.links()).into_values());
        let links: Vec<_> = held.map(|held| held.link.clone()).collect();
        self.forget(links.iter().map(|link| &**link));
        Box::pin(async move {
            for link in links {
                link.stopped().await;
            }
        })
    }
}
