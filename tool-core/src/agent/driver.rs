//! The rounds of one run: run the open turn's calls, ask the model, act on its reply.

use std::collections::HashSet;

use super::child::Ancestry;
use super::controls::Controls;
use super::save::Hold;
use super::state::State;
use super::{Agent, Failure, PendingRun, RunStatus};
use crate::conversation::{Finish, Reply};
use crate::gate::Access;
use crate::gate::turn::Offer;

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
    /// Set for a sub-agent.
    pub(super) parent: Option<Ancestry>,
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
        let mut access = Access::new(agent.gate.clone(), state.caller.clone());
        access.run = Some(id.as_str().into());
        let resumed = hold.revision > 0;
        Self {
            agent,
            controls,
            id,
            access,
            state,
            hold,
            parent: None,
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
        loop {
            if let Some(halt) = self.finish_turn().await? {
                return Ok(halt);
            }
            let last_round = self.state.rounds >= self.access.gate.limits().rounds;
            if last_round && !self.controls.cancellation.is_cancelled() {
                self.state.conversation.push_notice(OUT_OF_ROUNDS);
            }
            let Some((offer, reply)) = self.send(!last_round).await? else {
                return Ok(Halt::Ended(RunStatus::Cancelled, None));
            };
            if let Some(halt) = self.take_reply(offer, reply, last_round).await {
                return Ok(halt);
            }
        }
    }

    async fn take_reply(&mut self, offer: Offer, reply: Reply, last_round: bool) -> Option<Halt> {
        self.state.rounds = self.state.rounds.saturating_add(1);
        self.state.usage += reply.usage;
        self.state.conversation.class_mut().absorb(&offer.seen);
        match (reply.finish, reply.calls.is_empty()) {
            _ if last_round => return Some(self.end_with(reply, RunStatus::CutShort)),
            (Finish::Complete, true) => return Some(self.end_with(reply, RunStatus::Finished)),
            (Finish::Filtered, _) => return Some(self.end_with(reply, RunStatus::Filtered)),
            (Finish::CutOff, true) => return Some(self.end_with(reply, RunStatus::Truncated)),
            (Finish::CutOff | Finish::Paused, false) | (Finish::Malformed, _) => return self.ask_again(reply),
            (Finish::Complete, false) => self.open_turn(offer, reply).await,
            (Finish::Paused, true) => self.keep_text(reply),
        }
        None
    }

    fn end_with(&mut self, reply: Reply, status: RunStatus) -> Halt {
        let answer = Some(reply.text.clone()).filter(|text| status == RunStatus::Finished || !text.is_empty());
        self.keep_text(reply);
        Halt::Ended(status, answer)
    }

    fn ask_again(&mut self, reply: Reply) -> Option<Halt> {
        if self.state.broken_replies >= self.access.gate.limits().broken_replies {
            return Some(self.end_with(reply, RunStatus::Truncated));
        }
        self.state.broken_replies += 1;
        self.keep_text(reply);
        self.state.conversation.push_notice(BROKEN_REPLY);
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
