//! The server: a gate's tools on stdio or streamable HTTP.

mod accept;
mod actors;
mod approval;
mod call;
mod changes;
mod client_keys;
mod handler;
mod held;
mod history;
mod http;
mod limits;
mod lines;
mod loopback;
mod message;
mod question;
mod request;
mod resource;
mod result;
mod stdio;

use std::sync::Arc;
use std::{fmt, io};

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use self::actors::Actors;
use self::approval::Approvals;
pub use self::http::{HttpBody, HttpService};
pub use self::limits::ServerLimits;
pub use self::resource::Resource;
use crate::conversation::{ToolCall, ToolResult};
use crate::gate::{Caller, Gate};
use crate::support::UnknownName;

type Observer = dyn Fn(&ToolCall, &ToolResult) + Send + Sync;

/// An MCP server. Every listing and every call goes through its gate.
///
/// Clones share their pending approvals, what they know of each actor, and their [`shutdown`](Self::shutdown).
///
/// ```no_run
/// use tool_core::{Actor, Caller, Gate, TrustZone, mcp};
///
/// async fn serve(gate: Gate) -> Result<(), Box<dyn std::error::Error>> {
///     let caller = Caller::new(Actor::user("dev")).with_zone(TrustZone::ExternalEu);
///     Ok(mcp::Server::new(gate, caller)?.serve_stdio().await?)
/// }
/// ```
///
#[doc = include_str!("reference.md")]
#[derive(Clone)]
pub struct Server {
    gate: Gate,
    caller: Caller,
    name: String,
    version: String,
    instructions: Option<String>,
    verbatim_schemas: bool,
    only_source: bool,
    limits: ServerLimits,
    observer: Option<Arc<Observer>>,
    approvals: Arc<Approvals>,
    actors: Arc<Actors>,
    stop: CancellationToken,
}

impl Server {
    /// A server cannot know its client's provider, so `caller` declares it, by a zone or a
    /// configuration. Its actor and context are those of stdio: over HTTP each request brings its own.
    ///
    /// It fails if the policy lacks the caller's configuration.
    pub fn new(gate: Gate, caller: Caller) -> Result<Self, UnknownName> {
        gate.access(caller.clone())?;
        Ok(Self {
            gate,
            caller,
            name: env!("CARGO_PKG_NAME").to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            instructions: None,
            verbatim_schemas: false,
            only_source: false,
            limits: ServerLimits::default(),
            observer: None,
            approvals: Arc::default(),
            actors: Arc::default(),
            stop: CancellationToken::new(),
        })
    }

    /// Sets the name and version that clients are told. The default is this crate's.
    #[must_use]
    pub fn with_identity(self, name: impl Into<String>, version: impl Into<String>) -> Self {
        Self { name: name.into(), version: version.into(), ..self }
    }

    /// Sets advice for the client's model. Every client gets it, so it must be public.
    #[must_use]
    pub fn with_instructions(self, instructions: impl Into<String>) -> Self {
        Self { instructions: Some(instructions.into()), ..self }
    }

    /// Lists input schemas as schemars writes them: JSON Schema 2020-12 with `$schema` and `$defs`.
    ///
    /// The default is [`Dialect::Mcp`](crate::Dialect::Mcp), which writes types in place because a
    /// client may relay it to any provider. Arguments that are no plain struct keep that form.
    #[must_use]
    pub fn with_verbatim_schemas(self) -> Self {
        Self { verbatim_schemas: true, ..self }
    }

    /// Declares that a client's model reads nothing but its user's words and this server's tools, so that a
    /// session starts untainted. Otherwise it starts tainted, since the client's history is unknown.
    ///
    /// It has an effect only on a client that opens with `initialize`. In revision 2026-07-28 neither a
    /// connection nor a process is a conversation, so every request counts as tainted, on stdio too.
    #[must_use]
    pub fn only_source(self) -> Self {
        Self { only_source: true, ..self }
    }

    /// Sets the server's own limits. The gate's [`Limits`](crate::Limits) apply as well.
    #[must_use]
    pub fn with_limits(self, limits: ServerLimits) -> Self {
        Self { limits, ..self }
    }

    /// Shows the application each call's result, with the [cause](ToolResult::cause) of a failure,
    /// which no client gets.
    #[must_use]
    pub fn on_result(self, observer: impl Fn(&ToolCall, &ToolResult) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..self }
    }

    /// Serves one client on standard input and output, until the input ends.
    ///
    /// On Unix, whatever else the process prints meanwhile goes to standard error. It takes
    /// standard input for good, so call it once.
    pub async fn serve_stdio(&self) -> io::Result<()> {
        stdio::serve(self).await
    }

    /// Serves one client on a pair of byte streams, framed as on stdio, until the input ends.
    pub async fn serve_streams(
        &self,
        input: impl AsyncRead + Unpin + Send + 'static,
        output: impl AsyncWrite + Unpin + Send + 'static,
    ) -> io::Result<()> {
        lines::serve(self, input, output).await
    }

    /// Serves streamable HTTP at the path `/mcp`, until [`shutdown`](Self::shutdown).
    ///
    /// Nothing is authenticated and every client is the anonymous actor of the caller's tenant, so this
    /// fails unless `listener` is on a loopback address. For anything more, mount [`http`](Self::http).
    pub async fn serve_loopback(&self, listener: TcpListener) -> io::Result<()> {
        loopback::serve(self, listener).await
    }

    /// Streamable HTTP as a tower service, to mount behind the application's authentication.
    pub fn http(&self) -> HttpService {
        HttpService::new(self.clone())
    }

    /// The offered tools whose rule is asked only in a session that began under `only_source`.
    #[cfg(feature = "cli")]
    pub(crate) fn rules_that_need_only_source(access: &crate::gate::Access) -> Vec<&'static str> {
        access.offered().filter(|tool| history::keeps_rule_out_if_unseen(tool)).map(|tool| tool.name()).collect()
    }

    /// Cancels the calls in flight and ends every session and stream, for good.
    pub fn shutdown(&self) {
        self.stop.cancel();
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("name", &self.name).field("caller", &self.caller).finish_non_exhaustive()
    }
}
