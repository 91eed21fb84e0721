//! One `tools/call`, as a turn of one call.

use std::sync::OnceLock;

use rmcp::ErrorData;
use rmcp::model::{
    CallToolResponse, ClientResult, ElicitResult, InputRequest, InputRequiredResult, InputResponses,
    ProgressNotificationParam, ServerRequest,
};
use rmcp::service::PeerRequestOptions;
use tokio::sync::mpsc;

use super::history::History;
use super::question::{lacks_forms, question, verdict};
use super::request::{McpContext, internal, is_stateless};
use super::{Server, result};
use crate::call::{Cancellation, Progress, cap, catch};
use crate::conversation::{CallStatus, ConversationClass, ToolCall, ToolResult};
use crate::gate::{Access, Offer};
use crate::tool::ToolInfo;
use crate::turn::{PendingTurn, ReadyTurn, Turn, Watch};

/// The key of our one entry in `inputRequests` and `inputResponses`.
const APPROVAL: &str = "approval";

/// The reports that may wait for a slow client. Later ones are dropped rather than stall the tool.
const PROGRESS_BACKLOG: usize = 64;

const STALE: &str = "`requestState` is unknown, expired, used up or another call's, so nothing ran for this request";
const CANNOT_ASK: &str = "This call needs a person's approval, which this client cannot ask for, so it did not run.";
const NOT_ALONE: &str = "This call needs a second person's approval, which cannot be had here, so it did not run.";
const WITHHELD: &str = "The tool ran, but its result is withheld. Do not repeat the call.";
const TOO_MANY: &str =
    "Rules have released as many writes as they may, so this call did not run. Make it again to ask a person.";
const UNANSWERED: &str = "This call needs a person's approval and got no answer, so it did not run.";

pub(super) struct IncomingCall<'a> {
    pub(super) server: &'a Server,
    pub(super) context: &'a McpContext,
    pub(super) access: Access,
    pub(super) can_ask: bool,
    pub(super) call: ToolCall,
}

type Response = Result<CallToolResponse, ErrorData>;

impl IncomingCall<'_> {
    /// `session` is the history of the request's session, if it is in one.
    pub(super) async fn answer(
        &self,
        session: Option<&History>,
        handle: Option<String>,
        responses: Option<InputResponses>,
    ) -> Response {
        let place = match self.server.actors.enter(self.access.actor(), &self.server.limits) {
            Ok(place) => place,
            Err(exhausted) => return self.respond(&ToolResult::new(CallStatus::NotRun, exhausted.to_string())),
        };
        let history = session.unwrap_or(&place.history);
        if let Some(handle) = handle {
            let pending = self.server.approvals.take(&handle, &self.access, &self.call);
            let pending = pending.ok_or_else(|| ErrorData::invalid_params(STALE, None))?;
            let answer = responses.and_then(|mut responses| responses.remove(APPROVAL));
            // Without an answer the protocol wants the question put again.
            if let Some(answer) = answer.and_then(|answer| serde_json::from_value(answer).ok()) {
                return self.run(pending.answer_in_person(verdict(&answer)).await, history).await;
            }
        }
        // The client has its history already, so there is no send to check.
        let mut offer = Offer { access: self.access.clone(), seen: history.class() };
        self.access.taint_if_outside(&mut offer.seen);
        match offer.accept_unless(vec![self.call.clone()], Cancellation(Some(&self.context.ct))).await {
            Turn::Ready(ready) => self.run(ready, history).await,
            Turn::NeedsApproval(pending) => self.seek_approval(pending, history).await,
        }
    }

    fn tool(&self) -> Option<&'static ToolInfo> {
        self.access.find(self.call.name()).map(|(_, tool)| tool)
    }

    async fn seek_approval(&self, pending: PendingTurn, history: &History) -> Response {
        if pending.needs_second_person() {
            return self.give_up(pending, "needsSecondPerson", NOT_ALONE).await;
        }
        if !self.can_ask {
            let refusal = self.give_up(pending, "cannotAsk", CANNOT_ASK).await;
            return if is_stateless(self.context) { Err(lacks_forms()) } else { refusal };
        }
        let question = question(&pending, history.is_incomplete()).map_err(internal)?;
        if let Some(tool) = self.tool().filter(|_| pending.calls().any(|call| call.preview().is_some())) {
            history.expect_text_of(tool);
        }
        if is_stateless(self.context) {
            let handle = self.server.approvals.keep(&self.access, pending, &self.server.limits);
            let requests = [(APPROVAL.to_owned(), InputRequest::Elicitation(question))].into();
            return Ok(InputRequiredResult::new(Some(requests), Some(handle.map_err(internal)?)).into());
        }
        match self.elicit(ServerRequest::ElicitRequest(question)).await {
            Some(answer) => self.run(pending.answer_in_person(verdict(&answer)).await, history).await,
            None => self.give_up(pending, "unanswered", UNANSWERED).await,
        }
    }

    /// Asks within the call, as the revisions before 2026-07-28 do.
    async fn elicit(&self, question: ServerRequest) -> Option<ElicitResult> {
        let mut asked =
            self.context.peer.send_cancellable_request(question, PeerRequestOptions::no_options()).await.ok()?;
        let in_time = tokio::time::timeout(self.server.limits.answer_time, &mut asked.rx);
        match self.context.ct.run_until_cancelled(in_time).await {
            Some(Ok(Ok(Ok(ClientResult::ElicitResult(answer))))) => Some(answer),
            Some(Ok(_)) => None,
            None | Some(Err(_)) => {
                // Takes the form off the person's screen.
                let _client_gone = asked.cancel(None).await;
                None
            }
        }
    }

    async fn give_up(&self, pending: PendingTurn, reason: &'static str, text: &str) -> Response {
        let _refused_and_recorded = pending.give_up(reason, Some(text)).await;
        self.respond(&ToolResult::new(CallStatus::NotApproved, text))
    }

    async fn run(&self, ready: ReadyTurn, history: &History) -> Response {
        let (reports, backlog) = mpsc::channel(PROGRESS_BACKLOG);
        let (mut class, began) = (history.class(), OnceLock::new());
        let started = |_: &ToolCall| {
            let Some(tool) = self.tool() else { return };
            history.expect_text_of(began.get_or_init(|| tool));
        };
        let count_release = || match history.count_release(self.access.gate.limits().unattended_writes) {
            true => Ok(()),
            false => Err(ToolResult::new(CallStatus::NotApproved, TOO_MANY)),
        };
        let run = async {
            let progress = move |_: &ToolCall, progress| drop(reports.try_send(progress));
            let cancellation = Cancellation(Some(&self.context.ct));
            let watch = Watch {
                started: Some(&started),
                progress: Some(&progress),
                cancellation,
                abortion: cancellation,
                offloads: true,
                ..Watch::default()
            };
            let results = ready.run_watched(&mut class, watch, Some(&count_release)).await;
            history.note_doubts(&class);
            results
        };
        let (results, _) = tokio::join!(run, self.context.ct.run_until_cancelled(self.forward(backlog)));
        // Answering is a send, and the policy may have changed while the tool ran.
        if let Some(tool) = began.get() {
            let mut sent = ConversationClass::new();
            sent.join(tool.name(), tool.label());
            if let Err(refused) = self.access.offer(&sent).await {
                return self.respond(&ToolResult::new(CallStatus::Failed, WITHHELD).caused_by(refused));
            }
        }
        self.respond(results.first().ok_or_else(|| internal("a call had no result"))?)
    }

    async fn forward(&self, mut backlog: mpsc::Receiver<Progress>) {
        let Some(token) = self.context.meta.get_progress_token() else { return };
        let mut reported = None;
        while let Some(Progress { done, total, message }) = backlog.recv().await {
            // The protocol wants each figure to be higher than the last. A report is the tool's output too.
            if Some(done) <= reported || !self.access.current().decide(self.call.name()).is_offered() {
                continue;
            }
            reported = Some(done);
            let mut report = ProgressNotificationParam::new(token.clone(), done as f64);
            report.total = total.map(|total| total as f64);
            report.message = message.map(|message| cap(message, self.server.gate.limits().result_bytes));
            if self.context.peer.notify_progress(report).await.is_err() {
                return;
            }
        }
    }

    fn respond(&self, result: &ToolResult) -> Response {
        if let Some(observer) = &self.server.observer {
            // A write may have happened, so its result must still go out.
            let _panic = catch(|| observer(&self.call, result));
        }
        result::encode(&self.access, self.call.name(), result).map(Into::into)
    }
}
