//! One call: the wait for a connection whose list has been compared, and the exchange on it.
//!
//! A call is sent again only when the server has said that it did not take it, or has asked for it.

use std::borrow::Borrow;
use std::time::Duration;

use rmcp::model::{CallToolRequestParams, CallToolResponse};
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::time::{Instant, sleep};

use super::answer::{AnswerReader, CallReply};
use super::fault::{FaultKind, LinkFault};
use super::link::{Link, ListedSession};
use super::links::Links;
use super::message;
use crate::support::BoxFuture;
use crate::tool::ToolError;
use crate::tool::remote::{RemoteAnswer, RemoteCall};

/// How often a server may hand back its state and ask for the call again.
const MOST_CONTINUATIONS: u32 = 8;

/// The pause before such a request grows by this each time.
const CONTINUATION_PAUSE: Duration = Duration::from_millis(50);

/// Calls the tool that has this `name` on the server. `confirm` is asked with the list of the very session that would
/// take the call, and gives the reader for its answer or refuses it.
pub(super) async fn deliver<Reader: Borrow<AnswerReader>>(
    call: RemoteCall<'_>,
    links: &Links,
    name: &str,
    confirm: impl Fn(&Link, &ListedSession) -> Result<Reader, ToolError>,
) -> Result<RemoteAnswer, ToolError> {
    let RemoteCall { tool, contact, arguments, timeout, stopped } = call;
    let stopped = stopped.unwrap_or_else(|| Box::pin(std::future::pending()));
    let mut patience = Patience { since: Instant::now(), allowed: timeout / 2, stopped };
    let unsent = |fault: LinkFault| fault.at(contact.upstream).before_sending();
    let request = CallToolRequestParams::new(name.to_owned()).with_arguments(arguments);

    let lease = patience.wait(links.lease(contact)).await;
    let lease = lease.ok_or_else(|| unsent(LinkFault::no_free_connection(contact.link_limits)))?;
    // No operator has vouched for a brought server, so its word on how long a list holds counts for nothing.
    let recheck = if contact.holder.is_some() { Duration::ZERO } else { contact.caller_limits.upstream_recheck };
    let mut may_renew = true;
    loop {
        let demand = lease.link.demand(recheck, tool.effect.is_write());
        let in_flight = patience.wait(lease.link.begin_call(demand)).await;
        let in_flight = in_flight.unwrap_or_else(|| Err(FaultKind::StillStarting.into())).map_err(unsent)?;
        let session = in_flight.session.clone();
        let reader = confirm(&lease.link, &session)?;
        let reply = exchange(&session.peer, request.clone()).await;
        if reply.is_surely_from_server() {
            in_flight.answered();
        }
        if matches!(&reply, CallReply::Fault(fault) if fault.kind == FaultKind::SessionLost) {
            session.signals.retired.cancel();
            if std::mem::take(&mut may_renew) {
                continue;
            }
        }
        return reader.borrow().read(reply, &session.secrets);
    }
}

/// How long a call waits before it is sent. It gives up before the gate would: the gate's timeout, or its
/// cancellation, makes a write that was never sent look like one whose answer is lost.
struct Patience<'a> {
    since: Instant,
    allowed: Duration,
    stopped: BoxFuture<'a, ()>,
}

impl Patience<'_> {
    async fn wait<T>(&mut self, future: impl Future<Output = T>) -> Option<T> {
        let (since, allowed) = (self.since, self.allowed);
        tokio::select! {
            biased;
            () = &mut self.stopped => None,
            output = future => (since.elapsed() <= allowed).then_some(output),
            // The timer is made only if there is a wait, so that a call outside tokio gets its error and no panic.
            () = async { sleep(allowed.saturating_sub(since.elapsed())).await } => None,
        }
    }
}

/// Sends the call, and goes on with it for as long as the server asks for nothing but its own state back.
async fn exchange(peer: &Peer<RoleClient>, mut request: CallToolRequestParams) -> CallReply {
    for continuation in 0..=MOST_CONTINUATIONS {
        if continuation > 0 {
            sleep(CONTINUATION_PAUSE * continuation).await;
        }
        let fault = match peer.call_tool_once(request.clone()).await {
            Ok(CallToolResponse::Complete(result)) => return CallReply::Result(message::result_as_sent(result)),
            Ok(CallToolResponse::InputRequired(asked)) => {
                if asked.request_state.is_some() && asked.input_requests.is_none_or(|requests| requests.is_empty()) {
                    request.request_state = asked.request_state;
                    continue;
                }
                FaultKind::AskedForInput.into()
            }
            Ok(_) => LinkFault::new(FaultKind::Malformed, "it made a task of the call, which nobody asked for"),
            Err(ServiceError::McpError(error)) if continuation == 0 && LinkFault::carried_by(&error).is_none() => {
                return CallReply::ProtocolError(error);
            }
            Err(error) => error.into(),
        };
        // The server has begun the call, so even a refusal of the continuation leaves its outcome open.
        return CallReply::Fault(if continuation > 0 { fault.into_unfinished() } else { fault });
    }
    let detail = format!("it asked for the call again more than {MOST_CONTINUATIONS} times");
    CallReply::Fault(LinkFault::new(FaultKind::Unfinished, detail))
}
