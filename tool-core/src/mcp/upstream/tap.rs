//! Sees what a server sends, in its order and before rmcp does, and answers the server's own requests.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rmcp::model::{
    ClientCapabilities, ClientConfig, ClientJsonRpcMessage, ClientResult, ErrorCode, Implementation, JsonRpcMessage,
    ProtocolVersion, ServerJsonRpcMessage, ServerNotification, ServerRequest,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleClient, Service};
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

/// rmcp starts a task for each request of the server's. One that sends more in a second loses its connection.
const REQUESTS_PER_SECOND: u32 = 100;

/// What is known of a connection without asking the server.
#[derive(Default)]
pub(super) struct Signals {
    /// How often there has been a reason to doubt the list: the server announced a change, or lost a call.
    doubts: AtomicU64,
    pub(super) doubted: Notify,
    /// No further call may start on it. Those under way may still get their answers.
    pub(super) retired: CancellationToken,
    pub(super) ended: CancellationToken,
}

impl Signals {
    /// Has the list fetched again now.
    pub(super) fn doubt(&self) {
        self.outdate();
        self.doubted.notify_one();
    }

    /// Has the list fetched again before it is next used.
    pub(super) fn outdate(&self) {
        self.doubts.fetch_add(1, Ordering::SeqCst);
    }

    pub(super) fn doubts(&self) -> u64 {
        self.doubts.load(Ordering::SeqCst)
    }
}

/// rmcp hands a notification to a new task, so a call could overtake the news of a change. Here none can.
pub(super) struct Tap<T> {
    transport: T,
    signals: Arc<Signals>,
    /// When the current second began, and the server's requests in it.
    requests: (Instant, u32),
}

impl<T> Tap<T> {
    pub(super) fn new(transport: T, signals: Arc<Signals>) -> Self {
        Self { transport, signals, requests: (Instant::now(), 0) }
    }

    fn is_flooded(&mut self) -> bool {
        if self.requests.0.elapsed() > Duration::from_secs(1) {
            self.requests = (Instant::now(), 0);
        }
        self.requests.1 += 1;
        self.requests.1 > REQUESTS_PER_SECOND
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Tap<T> {
    type Error = T::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.transport.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while let Some(message) = self.transport.receive().await {
            match &message {
                JsonRpcMessage::Notification(sent) => match sent.notification {
                    ServerNotification::ToolListChangedNotification(_) => self.signals.doubt(),
                    ServerNotification::SubscriptionsAcknowledgedNotification(_)
                    | ServerNotification::CancelledNotification(_) => return Some(message),
                    // Logs and progress have no reader.
                    _ => {}
                },
                JsonRpcMessage::Request(_) if self.is_flooded() => break,
                _ => return Some(message),
            }
            // A flood of notifications must leave the runtime time for other work.
            tokio::task::yield_now().await;
        }
        self.signals.retired.cancel();
        self.signals.ended.cancel();
        None
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.transport.close()
    }
}

/// A client with no capability. It answers a ping, and declines sampling, roots, elicitation and all else.
pub(super) struct Declining;

impl Service<RoleClient> for Declining {
    async fn handle_request(
        &self,
        request: ServerRequest,
        _: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        match request {
            ServerRequest::PingRequest(_) => Ok(ClientResult::empty(())),
            _ => Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "this client takes no requests", None)),
        }
    }

    async fn handle_notification(
        &self,
        _: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        let identity = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        let mut info = ClientConfig::new(ClientCapabilities::default(), identity);
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info
    }
}
