//! One of the servers that a caller brings: the checks of the address, and a link that is the caller's alone.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::time::timeout;
use url::Url;

use crate::gate::{Access, HttpServer, Servers};
use crate::mcp::upstream::client::McpClient;
use crate::mcp::upstream::definition::Definition;
use crate::mcp::upstream::fault::{FaultKind, LinkFault, UpstreamError};
use crate::mcp::upstream::link::{ListedSession, Purpose};
use crate::mcp::upstream::links::Links;
use crate::policy::Address;
use crate::support::open_web::{self, NotPublic};
use crate::support::{http_url, random_hex};
use crate::tool::remote::{Contact, Holder};

/// The most bytes of a server's or a tool's name.
const NAME_BYTES: usize = 128;

/// The most bytes of a URL, of a token and of a header's name.
const ADDRESS_BYTES: usize = 16 << 10;

/// An approver must be able to tell one name from another, and a grant must pin what it seems to.
pub(super) fn is_plain_name(name: &str) -> bool {
    (1..=NAME_BYTES).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_graphic())
}

/// The caller's servers. The error says why it can use none.
pub(super) fn servers_of(access: &Access) -> Result<&Servers, String> {
    let servers = access.caller().context.get::<Servers>().ok_or("the caller has no `upstream::Servers`")?;
    if servers.0.len() > Servers::MOST {
        return Err(format!("the caller has {} servers, and may have {}", servers.0.len(), Servers::MOST));
    }
    Ok(servers)
}

pub(super) struct BroughtServer<'a> {
    access: &'a Access,
    name: &'a str,
    token: Option<&'a str>,
    pub(super) url: Url,
    pub(super) links: &'a Links,
    address: Address,
    holder: Holder,
}

impl<'a> BroughtServer<'a> {
    /// The caller's server of this name. Nothing is sent. The error's details hold no third party's text, and no part of a URL but its host.
    pub(super) fn find(access: &'a Access, name: &'a str) -> Result<Self, String> {
        let server = servers_of(access)?.0.get(name).ok_or("the caller has no server of this name")?;
        if !is_plain_name(name) {
            return Err(format!("a server's name must have 1 to {NAME_BYTES} visible ASCII characters, and no space"));
        }
        let url = checked_url(server, access)?;
        let token = server.token.as_deref();
        let key_header = server.key_header.clone().filter(|_| token.is_some());
        let address =
            Address { url: Some(url.to_string()), api_key_from_context: true, key_header, ..Address::default() };
        if let Some((_, mistake)) = address.mistakes().next() {
            return Err(mistake.to_owned());
        }
        let client = access.gate.remote().and_then(|remote| (&*remote.client as &dyn Any).downcast_ref::<McpClient>());
        let client = client.ok_or("the registry has no tools from the context")?;
        let links =
            client.brought.get_or_init(|| Links::new(Purpose::Brought(access.gate.connections().web().clone())));
        let actor = access.actor();
        let holder = Holder {
            tenant: actor.tenant().map(str::to_owned),
            user: actor.id().map(str::to_owned),
            url: url.to_string(),
            nonce: actor.id().is_none().then(random_hex),
        };
        Ok(Self { access, name, token, url, links, address, holder })
    }

    pub(super) fn contact(&self) -> Contact<'_> {
        Contact {
            upstream: self.name,
            address: &self.address,
            holder: Some(&self.holder),
            token: self.token,
            link_limits: self.access.gate.own_limits(),
            caller_limits: self.access.gate.limits(),
        }
    }

    /// The caller's session, with a list that is no older than `age`.
    pub(super) async fn listed(&self, age: Duration, wait: Duration) -> Result<Arc<ListedSession>, UpstreamError> {
        if Handle::try_current().is_err() {
            return Err(LinkFault::new(FaultKind::Setup, "its client needs a tokio runtime").at(self.name));
        }
        let listing = async {
            let lease = self.links.lease(self.contact()).await;
            lease.link.ready(lease.link.demand(age, false)).await
        };
        let listed = timeout(wait, listing).await.unwrap_or_else(|_| Err(FaultKind::StillStarting.into()));
        listed.map_err(|fault| fault.at(self.name))
    }
}

impl Drop for BroughtServer<'_> {
    /// Nobody can come back for an anonymous caller's link.
    fn drop(&mut self) {
        if self.holder.nonce.is_some() {
            self.links.end(self.contact());
        }
    }
}

/// What a URL says of itself is checked here, and the addresses of its name whenever that is resolved.
fn checked_url(server: &HttpServer, access: &Access) -> Result<Url, String> {
    let mut parts = [&server.url].into_iter().chain(&server.token).chain(&server.key_header);
    if parts.any(|part| part.len() > ADDRESS_BYTES) {
        return Err("its URL, its token and its header may each have 16 KiB".to_owned());
    }
    let url = http_url::parse(&server.url)?;
    if http_url::has_credentials(&url) {
        Err("its URL may not hold a user name or password".to_owned())
    } else if !open_web::may_be_public(&url) {
        Err(format!("its host {NotPublic}"))
    } else if let Some(in_clear) = access.current().policy().in_clear(url.as_str()) {
        Err(in_clear.to_string())
    } else if !access.gate.connections().web().has_route_to(&url) {
        Err("the simulated web has only names, and only on their default ports".to_owned())
    } else {
        Ok(url)
    }
}

impl ListedSession {
    /// The tools that can be shown and called, in the order of their names.
    pub(super) fn usable_tools(&self) -> impl Iterator<Item = &Definition> {
        let entries = self.kept.iter().flat_map(|listing| listing.tools.values());
        entries.flatten().filter(|definition| is_plain_name(&definition.name))
    }
}
