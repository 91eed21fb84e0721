//! One connection to a server, from its handshake to its end.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{ProtocolVersion, SubscriptionFilter};
use rmcp::service::{ClientCacheConfig, ClientLifecycleMode, ClientServiceExt, RunningService, Subscription};
use rmcp::transport::Transport;
use rmcp::{Peer, RoleClient};
use tokio::time::timeout;

use super::child::ServerProcess;
use super::fault::{FaultKind, LinkFault};
use super::http;
use super::listing::{ListingRoom, ToolListing};
use super::pipes::Pipes;
use super::tap::{Declining, Signals, Tap};
use crate::policy::{Address, Limits};
use crate::support::open_web::Web;
use crate::support::secrets::Secrets;

/// How long a server has to confirm a subscription, or to take its leave.
const COURTESY: Duration = Duration::from_secs(2);

pub(super) struct Connection {
    service: RunningService<RoleClient, Declining>,
    pub(super) signals: Arc<Signals>,
    pub(super) secrets: Arc<Secrets>,
    /// A server of revision 2026-07-28 announces changes only while this is open.
    subscription: Option<Subscription>,
    child: Option<ServerProcess>,
}

impl Connection {
    /// Sets no time limit of its own. With a `web`, it connects to public addresses only.
    pub(super) async fn open(
        address: &Address,
        token: Option<&str>,
        limits: &Limits,
        web: Option<&Arc<Web>>,
    ) -> Result<Self, LinkFault> {
        let newest =
            ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::LATEST], legacy_version: None };
        if let Some(url) = &address.url {
            let token = http::token(address, token)?;
            let secrets = Arc::new(Secrets::of(token.clone()));
            let transport = http::transport(url, address, token.as_deref(), limits, web)?;
            let connection = Self::greet(transport, newest).await.map_err(|fault| fault.hiding(&secrets))?;
            return Ok(Self { secrets, ..connection });
        }
        match Self::start(address, limits, newest).await {
            // Some older servers exit on any request that comes before `initialize`.
            Err(fault) if matches!(fault.kind, FaultKind::Closed | FaultKind::SessionLost) => {
                Self::start(address, limits, ClientLifecycleMode::Initialize).await
            }
            started => started,
        }
    }

    async fn start(address: &Address, limits: &Limits, mode: ClientLifecycleMode) -> Result<Self, LinkFault> {
        let (child, output, input) =
            ServerProcess::start(address.command.as_deref().unwrap_or_default(), &address.env)?;
        match Self::greet(Pipes::new(output, input, limits.upstream_message_bytes), mode).await {
            Ok(connection) => Ok(Self { child: Some(child), ..connection }),
            Err(fault) => Err(child.explain(fault, &address.env).await),
        }
    }

    async fn greet(
        transport: impl Transport<RoleClient> + 'static,
        mode: ClientLifecycleMode,
    ) -> Result<Self, LinkFault> {
        let signals = Arc::<Signals>::default();
        let service = Declining.serve_with_lifecycle(Tap::new(transport, signals.clone()), mode).await?;
        // The cache would keep a list for as long as the server likes, and serve it again on an error.
        service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        Ok(Self { service, signals, secrets: Arc::default(), subscription: None, child: None })
    }

    pub(super) fn peer(&self) -> &Peer<RoleClient> {
        self.service.peer()
    }

    /// Those of the server's tools whose names are wanted.
    pub(super) async fn list(
        &self,
        room: ListingRoom,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<ToolListing, LinkFault> {
        ToolListing::fetch(self.peer(), room, is_wanted).await.map_err(|fault| fault.hiding(&self.secrets))
    }

    /// Asks to be told of changes, if the server needs asking. A refusal leaves it one that announces none.
    pub(super) async fn subscribe(&mut self) {
        let needs_asking = self.service.peer_info().is_some_and(|server| {
            let announces = server.capabilities.tools.as_ref().is_some_and(|tools| tools.list_changed == Some(true));
            announces && !server.protocol_version.has_initialize()
        });
        if needs_asking && self.subscription.is_none() {
            let mut filter = SubscriptionFilter::default();
            filter.tools_list_changed = Some(true);
            self.subscription = timeout(COURTESY, self.service.listen(filter)).await.ok().and_then(Result::ok);
        }
    }

    /// Ends when the subscription does, and never if there is none.
    pub(super) async fn unsubscribed(&mut self) {
        let Some(subscription) = &mut self.subscription else { return std::future::pending().await };
        while let Ok(Some(_)) = subscription.next().await {}
        self.subscription = None;
    }

    pub(super) fn has_child(&self) -> bool {
        self.child.is_some()
    }

    /// Ends it in good order, and waits until its child is gone. Dropping it ends the child without that wait.
    pub(super) async fn close(mut self) {
        self.subscription = None;
        let _unanswered = self.service.close_with_timeout(COURTESY).await;
        if let Some(child) = self.child {
            child.end().await;
        }
    }
}
