//! The rounds of one run: run the open turn's calls, ask the model, act on its reply.

use std::ops::ControlFlow;

use super::driver::{Driver, Halt};
use super::outcome::Failure;
use super::status::RunStatus;
use crate::conversation::{Conversation, Reply, ToolChoice};
use crate::support::Timestamp;

const OUT_OF_ROUNDS: &str =
    "No more tools can be called in this run. Answer now with what you have, and say what is missing.";

impl Driver<'_> {
    pub(super) async fn drive(&mut self) -> Result<Halt, Failure> {
        if let Some(tokens) = self.controls.compact_to {
            return Box::pin(self.compact(tokens)).await;
        }
        loop {
            if let Some(halt) = self.finish_turn().await? {
                return Ok(halt);
            }
            self.drop_stale_rights();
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
            if self.state.log.is_behind(&self.state.conversation) {
                self.save().await?;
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

    /// Once the calls that a person released have run, a resumed run keeps only rights that are known to hold.
    fn drop_stale_rights(&mut self) {
        let is_too_old = self.state.rights_checked.plus(self.access.gate.limits().rights_lifetime) <= Timestamp::now();
        let is_stale = self.look_up_error.is_some() || (is_too_old && self.agent.on_resume.is_none());
        let plain = self.state.owner().without_rights();
        if self.was_resumed() && is_stale && *self.state.owner() != plain {
            (self.state.caller.actor, self.state.rights_lapsed) = (plain, true);
            self.renew_access();
        }
    }

    pub(super) fn is_over_budget(&self) -> bool {
        self.access.gate.limits().run_tokens.is_some_and(|budget| self.meter.used() >= budget)
    }

    /// Counts a reply to the run's conversation, or to the one `sent` in its place.
    pub(super) fn count(&mut self, reply: &Reply, sent: Option<&Conversation>) {
        self.state.usage += reply.usage;
        self.controls.trace.count(reply.usage);
        self.meter.add(reply.usage.total_tokens());
        // A provider that reports no usage must not make the budget endless.
        if reply.usage.total_tokens() == 0 && self.access.gate.limits().run_tokens.is_some() {
            let estimate = sent.unwrap_or(&self.state.conversation).estimated_tokens() as u64;
            self.state.estimated_tokens = self.state.estimated_tokens.saturating_add(estimate);
            self.meter.add(estimate);
        }
    }
}
