//! The rounds of one run: run the open turn's calls, ask the model, act on its reply.

use std::collections::HashSet;
use std::sync::Arc;

use super::answer::AnswerType;
use super::budget::Meter;
use super::controls::Controls;
use super::save::Hold;
use super::send::Ask;
use super::state::State;
use super::{Agent, Failure, PendingRun, RunStatus, spans};
use crate::conversation::{Finish, Reply, ToolChoice};
use crate::gate::turn::Offer;
use crate::gate::{Access, Gate};

const OUT_OF_ROUNDS: &str =
    "No more tools can be called in this run. Answer now with what you have, and say what is missing.";
const BROKEN_REPLY: &str =
    "Your last reply was cut off or malformed, so none of its tool calls ran. Try again with fewer or shorter calls.";

pub(super) struct Driver<'a> {
    pub(super) agent: &'a Agent,
    pub(super) controls: &'a Controls,
    pub(super) id: String,
    pub(super) access: Access,
    pub(super) state: State,
    pub(super) hold: Hold,
    pub(super) meter: Meter,
    pub(super) answer: Option<Arc<AnswerType>>,
    /// The tools whose observed offer has been recorded.
    pub(super) observed: HashSet<&'static str>,
    pub(super) resumed: bool,
    /// What the open turn's reply was offered, if this driver asked for it.
    pub(super) offered: Option<Access>,
    /// Why the owner's context could not be had.
    pub(super) context_error: Option<String>,
}

/// Where the loop stopped.
pub(super) enum Halt {
    Ended(RunStatus, Option<String>),
    Suspended(Box<PendingRun>),
}

impl<'a> Driver<'a> {
    pub(super) fn new(agent: &'a Agent, controls: &'a Controls, id: String, mut state: State, hold: Hold) -> Self {
        state.keep_transcript |= agent.keep_transcripts;
        let limits = state.settings.limits_within(agent.gate.limits());
        let gate = limits.into_iter().fold(agent.gate.clone(), Gate::with_limits);
        let mut access = Access::new(gate, state.caller.clone());
        access.run = Some(id.as_str().into());
        if let Some((span, route)) = controls.span.as_ref().zip(access.chain().first()) {
            spans::name_run(span, route);
        }
        let answer = controls.answer.clone().or_else(|| Some(Arc::new(AnswerType::new(state.settings.answer.take()?))));
        state.settings.answer = answer.as_ref().map(|answer| answer.source.clone());
        let meter = Meter::starting_at(state.usage.total_tokens().saturating_add(state.estimated_tokens));
        let resumed = hold.revision > 0;
        Self {
            agent,
            controls,
            id,
            access,
            state,
            hold,
            meter,
            answer,
            observed: HashSet::new(),
            resumed,
            offered: None,
            context_error: None,
        }
    }

    /// Follows a change to the state's caller.
    pub(super) fn renew_access(&mut self) {
        let run = self.access.run.take();
        self.access = Access::new(self.access.gate.clone(), self.state.caller.clone());
        self.access.run = run;
    }

    pub(super) async fn drive(&mut self) -> Result<Halt, Failure> {
        if let Some(tokens) = self.controls.compact_to {
            return Box::pin(self.compact(tokens)).await;
        }
        loop {
            if let Some(halt) = self.finish_turn().await? {
                return Ok(halt);
            }
            if let Some(halt) = self.compact_if_long().await? {
                return Ok(halt);
            }
            if self.is_over_budget() {
                return Ok(Halt::Ended(RunStatus::OverBudget, None));
            }
            let last_round = self.state.rounds >= self.access.gate.limits().rounds;
            if last_round && !self.controls.cancellation.is_cancelled() {
                self.state.conversation.push_notice(OUT_OF_ROUNDS);
            }
            let choice = if last_round { ToolChoice::None } else { self.state.settings.tool_choice.clone() };
            let Some((offer, reply)) = self.send(Ask::Reply(&choice)).await? else {
                return Ok(Halt::Ended(RunStatus::Cancelled, None));
            };
            if let Some(halt) = self.take_reply(offer, reply, last_round).await {
                return Ok(halt);
            }
        }
    }

    async fn take_reply(&mut self, offer: Offer, reply: Reply, last_round: bool) -> Option<Halt> {
        self.state.rounds = self.state.rounds.saturating_add(1);
        let is_whole_or_text =
            reply.finish == Finish::Complete || (reply.finish == Finish::CutOff && reply.calls.is_empty());
        if is_whole_or_text && !last_round {
            if let Some(objection) = self.state.settings.tool_choice.objection_to(&reply) {
                return self.ask_again(reply, &objection, RunStatus::InvalidAnswer);
            }
            self.state.settings.tool_choice = ToolChoice::Auto;
        }
        match (reply.finish, reply.calls.is_empty()) {
            _ if last_round => return self.take_answer(reply, RunStatus::CutShort),
            (Finish::Complete, true) => return self.take_answer(reply, RunStatus::Finished),
            (Finish::Filtered, _) => return Some(self.end_with(reply, RunStatus::Filtered)),
            (Finish::CutOff, true) => return self.take_answer(reply, RunStatus::Truncated),
            (Finish::CutOff | Finish::Paused, false) | (Finish::Malformed, _) => {
                return self.ask_again(reply, BROKEN_REPLY, RunStatus::Truncated);
            }
            (Finish::Complete, false) => self.open_turn(offer, reply).await,
            (Finish::Paused, true) => self.keep_text(reply),
        }
        None
    }

    fn take_answer(&mut self, reply: Reply, status: RunStatus) -> Option<Halt> {
        let Some(answer) = &self.answer else { return Some(self.end_with(reply, status)) };
        match answer.read(&reply, self.access.gate.limits().into()) {
            Ok(json) => {
                self.keep_text(reply);
                Some(Halt::Ended(status, Some(json)))
            }
            Err(objection) => {
                // Without tools, every provider that has a structured form can be held to it.
                self.state.settings.tool_choice = ToolChoice::None;
                let at_last =
                    if reply.finish == Finish::CutOff { RunStatus::Truncated } else { RunStatus::InvalidAnswer };
                self.ask_again(reply, &objection, at_last)
            }
        }
    }

    fn end_with(&mut self, reply: Reply, status: RunStatus) -> Halt {
        let answer = Some(reply.text.clone()).filter(|text| status == RunStatus::Finished || !text.is_empty());
        self.keep_text(reply);
        Halt::Ended(status, answer)
    }

    /// Tells the model `why`, or ends with the status `at_last` if it has been asked often enough.
    fn ask_again(&mut self, reply: Reply, why: &str, at_last: RunStatus) -> Option<Halt> {
        if self.state.broken_replies >= self.access.gate.limits().broken_replies {
            return Some(self.end_with(reply, at_last));
        }
        self.state.broken_replies += 1;
        self.keep_text(reply);
        self.state.conversation.push_notice(why);
        None
    }

    /// Adds a reply none of whose calls may run. Providers refuse half a call or half a thought back.
    fn keep_text(&mut self, reply: Reply) {
        let whole = reply.calls.is_empty() && matches!(reply.finish, Finish::Complete | Finish::Paused);
        let reply = if whole { reply } else { Reply { calls: Vec::new(), original: None, ..reply } };
        if whole || !reply.text.is_empty() {
            self.state.conversation.push_turn(reply, Vec::new());
        }
    }
}
