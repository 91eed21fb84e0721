//! A tool that lives on someone else's server, and what the gate asks of the client that reaches it.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};

use super::{Effect, ToolError};
use crate::policy::{Address, Limits, Policy};
use crate::support::BoxFuture;

/// An upstream's tool, as its snapshot has it.
#[doc(hidden)]
#[derive(Debug)]
pub struct Pinned {
    /// The server's name in the policy.
    pub(crate) upstream: &'static str,
    /// The tool's name on the server.
    pub(crate) name: &'static str,
    /// Its entry in the snapshot, as JSON.
    pub(crate) definition: &'static str,
    pub(crate) driver: UpstreamDriver,
}

impl Pinned {
    pub const fn new(
        upstream: &'static str,
        name: &'static str,
        definition: &'static str,
        driver: UpstreamDriver,
    ) -> Self {
        Self { upstream, name, definition, driver }
    }

    /// The schema of a tool's arguments. The macro has read `definition`, so it is JSON.
    pub fn input_schema(definition: &str) -> schemars::Schema {
        let schema = serde_json::from_str(definition).map(|mut tool: Value| tool["inputSchema"].take());
        schema.ok().and_then(|schema| schema.try_into().ok()).unwrap_or_else(|| false.into())
    }
}

/// One of the two tools for the servers that a caller brings in its context.
#[doc(hidden)]
#[derive(Debug, Clone, Copy)]
pub struct Brought {
    /// Whether it calls the servers' tools. The other lists them.
    pub is_call: bool,
    pub driver: UpstreamDriver,
}

impl Brought {
    /// The arguments that say where a call goes. A grant must pin each.
    pub(crate) const TARGET: [&str; 3] = ["server", "tool", "version"];
}

/// The way to the client's code. It comes with each tool, so that a gate needs no setting up for it.
#[doc(hidden)]
#[derive(Debug, Clone, Copy)]
pub struct UpstreamDriver {
    /// Makes a client for these tools.
    pub(crate) client: fn(Vec<RemoteTool>, OnChange) -> Box<dyn Client>,
    /// A digest of a definition, for the lock file.
    pub(crate) digest: fn(&str) -> String,
}

/// To be called whenever [`Client::has_changed`] comes to answer differently.
pub(crate) type OnChange = Arc<dyn Fn() + Send + Sync>;

/// One upstream, as one caller reaches it.
#[derive(Clone, Copy)]
pub(crate) struct Contact<'a> {
    pub(crate) upstream: &'a str,
    pub(crate) address: &'a Address,
    /// Set for a server that the caller brought, whose link nobody else may use.
    pub(crate) holder: Option<&'a Holder>,
    /// The caller's own token, if the policy asks for one.
    pub(crate) token: Option<&'a str>,
    /// The gate's own limits, for the link that this caller may share with others.
    pub(crate) link_limits: &'a Limits,
    /// How long this caller waits for a list, and how old a list it takes. A run may have changed these.
    pub(crate) caller_limits: &'a Limits,
}

/// Who brought a server, and which.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Holder {
    pub(crate) tenant: Option<String>,
    pub(crate) user: Option<String>,
    pub(crate) url: String,
    /// Tells anonymous callers apart, who have no name to do so.
    pub(crate) nonce: Option<String>,
}

/// A registered tool whose body is on a server.
#[derive(Clone, Copy)]
pub(crate) struct RemoteTool {
    /// Its name in the registry.
    pub(crate) name: &'static str,
    pub(crate) effect: Effect,
    /// There is none if a caller brings the server.
    pub(crate) pinned: Option<&'static Pinned>,
}

/// One call, on its way to a server.
pub(crate) struct RemoteCall<'a> {
    pub(crate) tool: RemoteTool,
    pub(crate) contact: Contact<'a>,
    pub(crate) arguments: Map<String, Value>,
    /// The time that the gate gives it.
    pub(crate) timeout: Duration,
    /// Ends when the caller asks it to stop.
    pub(crate) stopped: Option<BoxFuture<'a, ()>>,
}

/// Takes a server's place in a test. It gives a call's MCP result, or `None` for a server that is down.
pub(crate) type StandIn = Arc<dyn Fn(&RemoteCall<'_>) -> Option<Value> + Send + Sync>;

/// One gate's connections.
pub(crate) trait Client: Any + Send + Sync {
    /// Whether the server's definition differed from the pinned one when it was last seen.
    fn has_changed(&self, tool: RemoteTool, contact: Contact<'_>) -> bool;

    /// Starts to bring that knowledge up to date, unless it is. The future waits for that, within limits.
    fn look(&self, contact: Contact<'_>) -> Option<BoxFuture<'static, ()>>;

    /// Has the server carry out one call, at most once. If the server never took the call, the error's extent is
    /// `NotBegun`, and it comes before the call's timeout or its cancellation would leave that in doubt.
    fn call<'a>(&'a self, call: RemoteCall<'a>) -> BoxFuture<'a, Result<RemoteAnswer, ToolError>>;

    /// Sends this upstream's calls to `stand_in` from now on. It is `false` if the upstream has one already.
    fn replace_server(&self, upstream: &str, stand_in: StandIn) -> bool;

    /// Ends the connections that this policy no longer describes.
    fn keep(&self, policy: &Policy);

    /// Ends every connection, and waits until its child is gone.
    fn close(&self) -> BoxFuture<'_, ()>;
}

/// The output of a call that did not fail.
pub(crate) struct RemoteAnswer {
    pub(crate) text: String,
    /// Each image is its media type and its bytes.
    pub(crate) images: Vec<(&'static str, Vec<u8>)>,
}
