//! One message a line, on a pair of byte streams. Nothing that arrives ends the connection.
//!
//! rmcp has such a transport, but it leaves a malformed line unanswered and keeps no argument text.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ErrorCode, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer, ServiceExt};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::Server;
use super::handler::{McpHandler, SUBSCRIPTIONS};
use super::message::{Arrival, IncomingMessage, RpcRefusal, invalid, too_long, without_bom};

/// The messages that may wait in each direction.
const BACKLOG: usize = 16;

/// How long the last replies wait for a client that has stopped reading.
const FAREWELL: Duration = Duration::from_secs(5);

pub(super) async fn serve(
    server: &Server,
    input: impl AsyncRead + Unpin + Send + 'static,
    output: impl AsyncWrite + Unpin + Send + 'static,
) -> io::Result<()> {
    let server = Arc::new(server.clone());
    let (stop, calls) = (server.stop.child_token(), TaskTracker::new());
    let ended = stop.child_token();
    let _stop_if_dropped = stop.clone().drop_guard();
    let (received, incoming) = mpsc::channel(BACKLOG);
    let (outgoing, unsent) = mpsc::channel(BACKLOG);

    let reading = read(server.clone(), BufReader::new(input), received, outgoing.clone());
    let reading = ended.clone().run_until_cancelled_owned(reading);
    let (input_ended, output_ended) = (ended.clone().drop_guard(), stop.clone().drop_guard());
    let reader = AbortOnDropHandle::new(tokio::spawn(async move {
        let _guard = input_ended;
        reading.await.unwrap_or(Ok(()))
    }));
    let writer = AbortOnDropHandle::new(tokio::spawn(async move {
        let _guard = output_ended;
        write(output, unsent).await
    }));

    let handler = McpHandler::new(server.clone(), calls.clone(), ended);
    handler.begin_session(server.caller.actor());
    // The opening fails only if a stream ends first, and the two tasks know why.
    if let Ok(session) = handler.serve_with_ct(Lines { incoming, outgoing, has_asked: false }, stop.clone()).await {
        session.waiting().await?;
    }
    stop.cancel();
    calls.close();
    calls.wait().await;
    reader.await??;
    match tokio::time::timeout(FAREWELL, writer).await {
        Ok(Ok(Err(error))) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
        _ => Ok(()),
    }
}

async fn read(
    server: Arc<Server>,
    mut input: impl AsyncBufRead + Unpin,
    received: mpsc::Sender<ClientJsonRpcMessage>,
    replies: mpsc::Sender<ServerJsonRpcMessage>,
) -> io::Result<()> {
    let limit = server.limits.message_bytes;
    // Calls and subscriptions cannot fill every place, so that the message which ends one is still read.
    let places = server.limits.calls_per_actor.saturating_add(SUBSCRIPTIONS + BACKLOG);
    let places = Arc::new(Semaphore::new(places.min(Semaphore::MAX_PERMITS)));
    loop {
        // rmcp queues requests and replies without a bound, so a line is read only when there is room for both.
        let (Ok(place), Ok(())) = (places.clone().acquire_owned().await, replies.reserve().await.map(drop)) else {
            return Ok(());
        };
        let (line, whole) = read_line(&mut input, limit).await?;
        let parsed = if line.is_empty() {
            return Ok(());
        } else if !whole {
            while !read_line(&mut input, 1 << 16).await?.1 {}
            Err(too_long(&line, limit))
        } else if without_bom(&line).trim_ascii().is_empty() {
            Ok(None)
        } else {
            parse(&server, &line, place)
        };
        let open = match parsed {
            Ok(Some(message)) => received.send(message).await.is_ok(),
            Ok(None) => true,
            Err(refusal) => replies.send(refusal.into()).await.is_ok(),
        };
        if !open {
            return Ok(());
        }
    }
}

/// Reads up to `limit` bytes and a line feed, and says whether that was all of the line.
async fn read_line(input: &mut (impl AsyncBufRead + Unpin), limit: usize) -> io::Result<(Vec<u8>, bool)> {
    let mut line = Vec::new();
    input.take((limit as u64).saturating_add(1)).read_until(b'\n', &mut line).await?;
    let whole = line.len() <= limit || line.ends_with(b"\n");
    Ok((line, whole))
}

fn parse(
    server: &Server,
    line: &[u8],
    place: OwnedSemaphorePermit,
) -> Result<Option<ClientJsonRpcMessage>, RpcRefusal> {
    let IncomingMessage { json, arguments, id, method } = IncomingMessage::read(line)?;
    let mut message = match serde_json::from_str(&json) {
        Ok(message) => message,
        // A notification is never answered.
        Err(_) if method.is_some() && id.is_none() => return Ok(None),
        Err(_) => return Err(invalid("the message is not one of JSON-RPC 2.0", method.and(id))),
    };
    // Left to rmcp, an unknown first request would settle the revision and shut out `initialize`.
    if let JsonRpcMessage::Request(request) = &message
        && let ClientRequest::CustomRequest(custom) = &request.request
    {
        let error = match custom.method.as_str() {
            "initialize" | "server/discover" | "subscriptions/listen" | "tools/call" | "tools/list" => {
                ErrorData::invalid_params("`params` lacks a field, or has one of the wrong type", None)
            }
            _ => ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "there is no such method", None),
        };
        return Err(RpcRefusal(error, id));
    }
    let arrival = Arrival::new(&server.gate, server.caller.clone(), arguments);
    message.insert_extension(Arrival { _place: Some(Arc::new(place)), ..arrival });
    Ok(Some(message))
}

async fn write(
    mut output: impl AsyncWrite + Unpin,
    mut unsent: mpsc::Receiver<ServerJsonRpcMessage>,
) -> io::Result<()> {
    while let Some(message) = unsent.recv().await {
        let mut line = serde_json::to_vec(&message)?;
        line.push(b'\n');
        output.write_all(&line).await?;
        output.flush().await?;
    }
    Ok(())
}

/// rmcp drops these futures at any point. A channel never loses half a line to that.
struct Lines {
    incoming: mpsc::Receiver<ClientJsonRpcMessage>,
    outgoing: mpsc::Sender<ServerJsonRpcMessage>,
    has_asked: bool,
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.has_asked |= matches!(message, JsonRpcMessage::Request(_));
        let outgoing = self.outgoing.clone();
        async move { outgoing.send(message).await.map_err(|_| io::ErrorKind::BrokenPipe.into()) }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            match self.incoming.recv().await? {
                // rmcp gives up on a connection that opens with an answer.
                JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) if !self.has_asked => {}
                message => return Some(message),
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
