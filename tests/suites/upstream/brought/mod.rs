//! The servers that a caller brings. Every gate here is on a simulated web, which can connect only to these tests'
//! own servers on loopback.

mod addresses;
mod callers;
mod calls;
mod lists;
mod releases;
mod server;

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use tool_core::prelude::*;
use tool_core::testing::SimulatedWeb;
use tool_core::upstream::{HttpServer, Servers};
use tool_core::{Access, Actor, Caller, Gate, Limits, Policy, TrustZone};

use self::server::Customer;
use crate::call;

tool_core::upstream! { pub Connected from context:
    #[tool(group = groups::Content, effect = NonIdempotentWrite, sends_to = ExternalGlobal, open(arguments))]
    #[data_class(EditorContent)]
    *
}

/// Pin a note to the wall.
#[tool_core::tool(group = groups::Editing, effect = NonIdempotentWrite, unattended_if = tool_core::flow::untainted)]
#[data_class(PublicContent)]
#[origin(Own)]
fn pin_note() -> &'static str {
    "Pinned."
}

/// Read the source.
#[tool_core::tool(group = groups::Code, effect = ReadOnly)]
#[data_class(SourceCode)]
fn read_source() -> &'static str {
    "fn main() {}"
}

registry! { TOOLS for (): [pin_note, read_source, ..Connected] }

const CRM: &str = "http://crm.test/mcp";
const OTHER: &str = "http://other.test/mcp";

/// The simulation's words for its servers. Each is played on loopback, and nothing connects to the address itself.
const AT_CRM: IpAddr = IpAddr::V4(Ipv4Addr::new(11, 0, 0, 1));
const AT_OTHER: IpAddr = IpAddr::V4(Ipv4Addr::new(11, 0, 0, 2));
const AT_INSIDE: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

/// Two servers with public addresses, and one with a private address that nothing may reach.
struct World {
    gate: Gate,
    crm: Arc<Customer>,
    other: Arc<Customer>,
    inside: Arc<Customer>,
    /// Has `crm.test` resolve to the private address.
    is_rebound: Arc<AtomicBool>,
}

impl World {
    async fn new() -> Self {
        Self::with(|_| {}).await
    }

    async fn with(adjust: impl FnOnce(&mut Limits)) -> Self {
        let (crm, other, inside) = (Customer::start().await, Customer::start().await, Customer::start().await);
        let mut limits = Limits::default();
        // A busy machine must not turn a check into one that did not wait.
        (limits.upstream_wait, limits.tool_timeout) = (Duration::from_secs(60), Duration::from_secs(240));
        adjust(&mut limits);
        let (gate, is_rebound) = (Gate::new(&TOOLS, (), Policy::new()).unwrap(), Arc::<AtomicBool>::default());
        let rebound = is_rebound.clone();
        let web = SimulatedWeb::new(move |name| match name {
            "crm.test" if rebound.load(Ordering::SeqCst) => vec![AT_INSIDE],
            "crm.test" | "crm.example" => vec![AT_CRM],
            "other.test" => vec![AT_OTHER],
            "inside.test" => vec![AT_INSIDE],
            "both.test" => vec![AT_CRM, AT_INSIDE],
            _ => Vec::new(),
        });
        let web = web.with_server(AT_CRM, crm.port).with_server(AT_OTHER, other.port);
        web.with_server(AT_INSIDE, inside.port).install(&gate);
        Self { gate: gate.with_limits(limits), crm, other, inside, is_rebound }
    }

    fn access_of(&self, actor: Actor, servers: Servers) -> Access {
        self.gate.access(Caller::new(actor).with_zone(TrustZone::Local).with_context(servers)).unwrap()
    }

    /// Ann, whose server `crm` is at this URL.
    fn access(&self, url: &str) -> Access {
        self.access_of(Actor::user("ann"), crm_at(url))
    }
}

fn crm_at(url: &str) -> Servers {
    Servers::new().with("crm", HttpServer::new(url))
}

async fn list(access: &Access, arguments: Value) -> Value {
    let result = call(access, "connected_list", arguments).await;
    serde_json::from_str(result.text()).unwrap_or_else(|_| panic!("{result:?}"))
}

/// The entry of the caller's first server.
async fn first_server(access: &Access) -> Value {
    list(access, json!({})).await["servers"][0].take()
}

/// A call of `add_contact` on `crm`, as a model writes it that has just listed the tools.
async fn add_contact(access: &Access, arguments: Value) -> Value {
    let listed = first_server(access).await;
    assert_eq!(listed["tools"][0]["name"], "add_contact", "{listed}");
    json!({"server": "crm", "tool": "add_contact", "version": listed["tools"][0]["version"], "arguments": arguments})
}
