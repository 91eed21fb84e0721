//! The rounds of one run: run the open turn's calls, ask the model, act on its reply.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::answer::AnswerType;
use super::budget::Meter;
use super::controls::Controls;
use super::mending::Mending;
use super::save::Hold;
use super::state::State;
use super::{Agent, Failure, PendingRun, RunStatus, spans};
use crate::conversation::ToolChoice;
use crate::gate::{Access, Gate};

const OUT_OF_ROUNDS: &str =
    "No more tools can be called in this run. Answer now with what you have, and say what is missing.";

pub(super) struct Driver<'a> {
    pub(super) agent: &'a Agent,
    pub(super) controls: &'a Controls,
    pub(super) id: String,
    pub(super) access: Access,
    pub(super) state: State,
    pub(super) hold: Hold,
    pub(super) meter: Meter,
    pub(super) mending: Mending,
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
        let gate = limits.into_iter().fold(agent.gate.clone(), Gate::with_run_limits);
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
            mending: Mending::default(),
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
            let (offer, reply) = match self.next_reply(&choice).await? {
                ControlFlow::Continue(replied) => replied,
                ControlFlow::Break(halt) => return Ok(halt),
            };
            if let Some(halt) = self.take_reply(offer, reply, last_round).await {
                return Ok(halt);
            }
        }
    }
}
