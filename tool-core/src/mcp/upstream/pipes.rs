//! Messages to and from a child, one a line.
//!
//! rmcp does not match a result to its request. It tries fifteen other kinds of result before a tool's, which is a
//! third of all that a client spends on a call, and misreads an answer that also fits one of those. This is rmcp's
//! transport, made to try a tool's result first.

use std::convert::Infallible;
use std::io;

use rmcp::RoleClient;
use rmcp::model::{CallToolResult, ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage, ServerResult};
use rmcp::service::ServiceRole;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use serde::{Deserialize, Serialize};
use tokio::process::{ChildStdin, ChildStdout};

pub(super) struct Pipes(AsyncRwTransport<CallsFirst, ChildStdout, ChildStdin>);

impl Pipes {
    pub(super) fn new(output: ChildStdout, input: ChildStdin, message_bytes: usize) -> Self {
        Self(AsyncRwTransport::new(output, input).with_max_line_length(message_bytes.max(1)))
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.0.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        Some(match self.0.receive().await? {
            JsonRpcMessage::Response(response) => JsonRpcMessage::response(response.result.into(), response.id),
            JsonRpcMessage::Request(request) => JsonRpcMessage::Request(request),
            JsonRpcMessage::Notification(notification) => JsonRpcMessage::Notification(notification),
            JsonRpcMessage::Error(error) => JsonRpcMessage::Error(error),
        })
    }

    fn close(&mut self) -> impl Future<Output = io::Result<()>> + Send {
        self.0.close()
    }
}

/// No other result that this client asks for has `content`, `structuredContent` or `isError`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum AnyResult {
    Call(CallToolResult),
    Other(Box<ServerResult>),
}

impl From<AnyResult> for ServerResult {
    fn from(result: AnyResult) -> Self {
        match result {
            AnyResult::Call(result) => Self::CallToolResult(result),
            AnyResult::Other(result) => *result,
        }
    }
}

/// Tells the transport which types to read and write. No service runs in this role.
#[derive(Debug, Clone, Copy)]
struct CallsFirst;

impl ServiceRole for CallsFirst {
    type PeerResp = AnyResult;

    type Req = <RoleClient as ServiceRole>::Req;
    type Resp = <RoleClient as ServiceRole>::Resp;
    type Not = <RoleClient as ServiceRole>::Not;
    type PeerReq = <RoleClient as ServiceRole>::PeerReq;
    type PeerNot = <RoleClient as ServiceRole>::PeerNot;
    type Info = ();
    type PeerInfo = ();
    type InitializeError = Infallible;
    const IS_CLIENT: bool = true;
}
