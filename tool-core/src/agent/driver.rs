//! The rounds of one run, and when its state is stored.

use std::collections::HashSet;

use tokio_util::sync::CancellationToken;

use super::builder::Start;
use super::state::{OpenTurn, State};
use super::{Agent, Event, Failure, Outcome, PendingRun, RunError, RunStatus, UnknownWrite};
use crate::conversation::{Conversation, Finish, Reply};
use crate::gate::call::Cancellation;
use crate::gate::turn::{ApprovalError, Offer, PendingTurn, Stage, Step, Turn, Watch};
use crate::gate::{Access, Actor};
use crate::store::{Phase, StoreError, StoredRun};
use crate::support::Timestamp;

const OUT_OF_ROUNDS: &str =
    "No more tools can be called in this run. Answer now with what you have, and say what is missing.";
const BROKEN_REPLY: &str =
    "Your last reply was cut off or malformed, so none of its tool calls ran. Try again with fewer or shorter calls.";

type Listener = Box<dyn Fn(&Event) + Send + Sync>;

/// How the application follows and stops a run.
pub(super) struct Controls {
    pub(super) listeners: Vec<Listener>,
    pub(super) streamed: bool,
    pub(super) cancellation: CancellationToken,
}

impl Controls {
    pub(super) fn emit(&self, event: impl FnOnce() -> Event) {
        if !self.listeners.is_empty() {
            let event = event();
            self.listeners.iter().for_each(|listener| listener(&event));
        }
    }
}

pub(super) struct Driver<'a> {
    pub(super) agent: &'a Agent,
    pub(super) controls: &'a Controls,
    pub(super) id: String,
    /// Of the stored run; 0 while it has never needed storing.
    pub(super) revision: u64,
    pub(super) access: Access,
    pub(super) state: State,
    /// The tools whose observed offer has been recorded.
    pub(super) observed: HashSet<&'static str>,
    resumed: bool,
}

/// Where the loop stopped.
enum Halt {
    Ended(RunStatus, Option<String>),
    Suspended(PendingRun),
}

impl<'a> Driver<'a> {
    pub(super) async fn run(
        agent: &'a Agent,
        controls: &'a Controls,
        id: String,
        start: Start,
        owner: Option<Actor>,
    ) -> Result<Outcome, RunError> {
        let begun = Self::begin(agent, controls, id.clone(), start, owner).await;
        let mut driver = begun.map_err(|failure| RunError::new(id, failure, None))?;
        let halt = driver.drive().await;
        driver.finish(halt).await
    }

    async fn begin(
        agent: &'a Agent,
        controls: &'a Controls,
        id: String,
        start: Start,
        owner: Option<Actor>,
    ) -> Result<Self, Failure> {
        let load = async |actor: &Actor| {
            let (stored, mut state) = agent.load(&id, actor).await?.ok_or(ApprovalError::NotPending)?;
            if let Some(owner) = owner {
                if owner.id() != state.caller.actor.id() {
                    return Err(Failure::Approval(ApprovalError::NotTheOwner));
                }
                state.caller.actor = owner;
            }
            Ok(Self::new(agent, controls, id.clone(), stored.revision, state))
        };
        match start {
            Start::New { caller, conversation } => {
                Ok(Self::new(agent, controls, id.clone(), 0, State::new(caller, conversation)))
            }
            Start::Decide { digest, verdict, .. } => {
                let mut driver = load(&verdict.by).await?;
                driver.decide(&digest, verdict).await?;
                Ok(driver)
            }
            Start::Settle { digest, operator, finding, .. } => {
                let mut driver = load(&operator).await?;
                driver.settle(&digest, &operator, finding).await?;
                Ok(driver)
            }
        }
    }

    fn new(agent: &'a Agent, controls: &'a Controls, id: String, revision: u64, mut state: State) -> Self {
        state.keep_transcript |= agent.keep_transcripts;
        let access = Self::access(agent, &id, &state);
        Self { agent, controls, id, revision, access, state, observed: HashSet::new(), resumed: revision > 0 }
    }

    fn access(agent: &Agent, id: &str, state: &State) -> Access {
        let mut access = Access::new(agent.gate.clone(), state.caller.clone());
        access.run = Some(id.into());
        access
    }

    async fn drive(&mut self) -> Result<Halt, Failure> {
        // Settling a run that had ended, or that waits for approval, does not start it again.
        if let Some(status) = self.state.ended {
            return Ok(Halt::Ended(status, None));
        }
        if let Some(pending) = PendingRun::of(&self.id, &self.state) {
            return Ok(Halt::Suspended(pending));
        }
        loop {
            self.run_calls().await?;
            let last_round = self.state.rounds >= self.agent.gate.limits().rounds;
            if last_round && !self.controls.cancellation.is_cancelled() {
                self.state.conversation.push_notice(OUT_OF_ROUNDS);
            }
            let Some((offer, reply)) = self.send(!last_round).await? else {
                return Ok(Halt::Ended(RunStatus::Cancelled, None));
            };
            self.state.rounds = self.state.rounds.saturating_add(1);
            self.state.usage += reply.usage;
            let halt = match (reply.finish, reply.calls.is_empty()) {
                _ if last_round => Some(self.end_with(reply, RunStatus::CutShort)),
                (Finish::Complete, true) => Some(self.end_with(reply, RunStatus::Finished)),
                (Finish::Complete, false) => self.open_turn(&offer, reply).await?,
                (Finish::Paused, true) => {
                    self.keep_text(reply);
                    None
                }
                (Finish::Filtered, _) => Some(self.end_with(reply, RunStatus::Filtered)),
                (Finish::CutOff, true) => Some(self.end_with(reply, RunStatus::Truncated)),
                (Finish::CutOff | Finish::Paused, false) | (Finish::Malformed, _) => self.ask_again(reply),
            };
            if let Some(halt) = halt {
                return Ok(halt);
            }
        }
    }

    fn end_with(&mut self, reply: Reply, status: RunStatus) -> Halt {
        let answer = Some(reply.text.clone()).filter(|text| status == RunStatus::Finished || !text.is_empty());
        self.keep_text(reply);
        Halt::Ended(status, answer)
    }

    fn ask_again(&mut self, reply: Reply) -> Option<Halt> {
        if self.state.broken_replies >= self.agent.gate.limits().broken_replies {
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

    async fn open_turn(&mut self, offer: &Offer, mut reply: Reply) -> Result<Option<Halt>, Failure> {
        self.state.conversation.make_ids_unique(&mut reply);
        let cancellation = Cancellation(Some(&self.controls.cancellation));
        let batch = match offer.accept_unless(reply.calls.clone(), cancellation).await {
            Turn::NeedsApproval(pending) if !cancellation.is_requested() => pending.undecided.batch,
            Turn::Ready(ready) | Turn::NeedsApproval(PendingTurn { undecided: ready, .. }) => {
                self.state.turn = Some(OpenTurn { reply, batch: ready.batch, terms: None });
                return Ok(None);
            }
        };
        // However the policy changes during the pause, the run is never offered more than it is now.
        self.state.caller = self.state.caller.clone().with_tools(offer.tools().map(|tool| tool.name()));
        self.access = Self::access(self.agent, &self.id, &self.state);
        let pending = self.suspend(reply, batch).await?;
        let Some(approver) = &self.agent.approver else { return Ok(Some(Halt::Suspended(pending))) };
        let digest = pending.digest().to_owned();
        match self.controls.cancellation.run_until_cancelled(approver(pending)).await {
            Some(verdict) => self.decide(&digest, verdict).await.map(|()| None),
            None => Ok(Some(Halt::Ended(RunStatus::Cancelled, None))),
        }
    }

    /// Runs what is left of the open turn. An approval is stored as spent before its call starts.
    async fn run_calls(&mut self) -> Result<(), Failure> {
        for slot in self.state.turn.iter().flat_map(|turn| &turn.batch.slots) {
            if let Stage::Done(result) = &slot.stage {
                self.controls.emit(|| Event::CallEnded { call: slot.call.clone(), result: result.clone() });
            }
        }
        while let Some(step) = self.state.turn.as_mut().and_then(|turn| turn.batch.begin_step(&self.access)) {
            if step.spends_approval()
                && let Err(failure) = self.save(Phase::Running).await
            {
                if let Some(turn) = &mut self.state.turn {
                    turn.batch.abandon_step(step);
                }
                return Err(failure);
            }
            self.run_step(step).await;
            if self.revision > 0 {
                self.save(Phase::Running).await?;
            }
        }
        self.state.close_turn();
        Ok(())
    }

    async fn run_step(&mut self, step: Step) {
        let Some(turn) = &mut self.state.turn else { return };
        let controls = self.controls;
        let watch = Watch {
            started: Some(&|call| controls.emit(|| Event::CallStarted { call: call.clone() })),
            progress: Some(&|call, progress| controls.emit(|| Event::Progress { call: call.clone(), progress })),
            finished: Some(&|call, result| {
                controls.emit(|| Event::CallEnded { call: call.clone(), result: result.clone() })
            }),
            cancellation: Cancellation(Some(&controls.cancellation)),
        };
        let slots: Vec<usize> = step.slots().collect();
        turn.batch.run_step(step, &self.access, self.state.conversation.class_mut(), watch).await;
        self.state
            .unknown_writes
            .extend(slots.into_iter().filter_map(|slot| UnknownWrite::ended_in(&turn.batch.slots[slot])));
    }

    /// Stores the state as the next revision. Whoever else holds an older one can no longer save, and so
    /// can no longer start a write.
    pub(super) async fn save(&mut self, phase: Phase) -> Result<(), Failure> {
        let state = serde_json::to_string(&self.state).map_err(StoreError::new)?;
        let owner = self.state.caller.actor.id().map(str::to_owned);
        let revision = self.revision.saturating_add(1);
        let stored = StoredRun::new(self.id.clone(), revision, phase, owner, Timestamp::now(), state);
        if !self.agent.store.save(&stored).await? {
            return Err(Failure::TakenOver);
        }
        self.revision = revision;
        Ok(())
    }

    async fn finish(mut self, halt: Result<Halt, Failure>) -> Result<Outcome, RunError> {
        if !matches!(halt, Ok(Halt::Suspended(_))) {
            self.state.close_turn();
        }
        let stored = match &halt {
            Ok(Halt::Ended(status, _)) => self.store_ended(*status).await,
            // Someone waited for this run. An outage should not cost them the answer, so it can be settled.
            Err(Failure::Model(_)) if self.resumed => self.save(Phase::Unsettled).await,
            // The stored run is waiting, or no longer ours, or out of reach.
            Ok(Halt::Suspended(_)) | Err(Failure::Approval(_) | Failure::TakenOver | Failure::Store(_)) => Ok(()),
            Err(_) => self.store_ended(RunStatus::Failed).await,
        };
        if let Err(failure) = stored {
            tracing::error!(?failure, "the end of the run could not be stored; it will be listed as unsettled");
        }
        let Self { id: run, state: State { conversation, usage, .. }, .. } = self;
        let (status, answer, pending) = match halt {
            Ok(Halt::Ended(status, answer)) => (status, answer, None),
            Ok(Halt::Suspended(pending)) => (RunStatus::Suspended, None, Some(pending)),
            Err(failure) => return Err(RunError::new(run, failure, Some(conversation))),
        };
        tracing::debug!(%status, "the run stopped");
        Ok(Outcome { run, status, answer, usage, pending, conversation })
    }

    async fn store_ended(&mut self, status: RunStatus) -> Result<(), Failure> {
        // A run that had ended before was just stored by the settling.
        if self.state.ended.replace(status).is_some() || (self.revision == 0 && !self.state.keep_transcript) {
            return Ok(());
        }
        let phase = if self.state.unknown_writes.is_empty() { Phase::Ended } else { Phase::Unsettled };
        if self.state.keep_transcript {
            return self.save(phase).await;
        }
        let transcript = std::mem::replace(&mut self.state.conversation, Conversation::new());
        let stored = self.save(phase).await;
        self.state.conversation = transcript;
        stored
    }
}
