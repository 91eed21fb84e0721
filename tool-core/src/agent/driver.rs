//! A run in the hands of one process.

use std::collections::HashSet;
use std::mem::take;
use std::sync::Arc;

use super::answer::AnswerType;
use super::budget::Meter;
use super::controls::Controls;
use super::digest;
use super::journal::Hold;
use super::mending::Mending;
use super::outcome::Failure;
use super::parent::ParentRun;
use super::pending::PendingRun;
use super::setup::Agent;
use super::signal::Cause;
use super::spans;
use super::state::{Pause, State};
use super::status::RunStatus;
use crate::call::{Parent, unrecorded};
use crate::conversation::{ConversationClass, ToolCall, ToolResult};
use crate::gate::audit::AuditKind;
use crate::gate::{Access, Actor};
use crate::turn::{ApprovalError, Calls, Entered, Grants, Journal};

pub(super) struct Driver<'a> {
    pub(super) agent: &'a Agent,
    pub(super) controls: &'a Controls,
    pub(super) id: String,
    pub(super) access: Access,
    pub(super) state: State,
    pub(super) hold: Hold,
    pub(super) meter: Meter,
    pub(super) answer: Option<Arc<AnswerType>>,
    pub(super) mending: Mending,
    /// The tools whose observed offer has been recorded.
    pub(super) observed: HashSet<&'static str>,
    /// What the open turn's reply was offered, if this driver asked for it.
    pub(super) offered: Option<Access>,
    /// What the open turn's tools are lent for sub-agents.
    pub(super) parent: Option<Arc<ParentRun>>,
    /// Who set this driver going, and so answers for a cancellation.
    pub(super) acting: Actor,
    pub(super) possession: Possession,
    /// Why the owner's rights and context could not be had.
    pub(super) look_up_error: Option<String>,
    /// The calls of the open turn that have no result in the store.
    pub(super) unanswered_in_store: Vec<usize>,
}

/// How far a driver has made the stored run its own.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Possession {
    /// It began the run.
    Began,
    /// It has read a stored run, and saved nothing. Others may be acting on it too, and the first commit wins.
    Read,
    /// It has saved a run that it read.
    Resumed,
    /// It began or resumed the run, and has since let a person decide. Again the first commit wins.
    Contested { was_resumed: bool },
}

/// Where the loop stopped.
pub(super) enum Halt {
    Ended(RunStatus, Option<String>),
    Suspended(Box<PendingRun>),
    Paused(Pause),
}

impl<'a> Driver<'a> {
    /// It is boxed, or each future that it is handed to would make room for it again.
    pub(super) fn new(agent: &'a Agent, controls: &'a Controls, id: String, mut state: State, hold: Hold) -> Box<Self> {
        let limits = state.settings.limits.applied_to(agent.gate.limits());
        let gate = limits.into_iter().fold(agent.gate.clone(), |gate, limits| gate.with_run_limits(limits));
        let mut access = Access::new(gate, state.caller.clone());
        access.run = Some(id.as_str().into());
        if let Some((span, route)) = controls.span.as_ref().zip(access.chain().first()) {
            spans::name_run(span, route);
        }
        let answer = controls.answer.clone().or_else(|| Some(Arc::new(AnswerType::new(state.settings.answer.take()?))));
        state.settings.answer = answer.as_ref().map(|answer| answer.source.clone());
        state.custody.holder.clone_from(&controls.token);
        state.grants.drop_changed(|tool| digest::of_definition(&access, tool));
        Box::new(Self {
            agent,
            controls,
            id,
            access,
            meter: Meter::starting_at(state.usage.total_tokens().saturating_add(state.estimated_tokens)),
            answer,
            mending: Mending::default(),
            observed: HashSet::new(),
            offered: None,
            parent: None,
            acting: state.owner().clone(),
            possession: if hold.revision > 0 { Possession::Read } else { Possession::Began },
            look_up_error: None,
            unanswered_in_store: unanswered(&state),
            state,
            hold,
        })
    }

    /// Follows a change to the state's caller.
    pub(super) fn renew_access(&mut self) {
        let run = self.access.run.take();
        self.access = Access::new(self.access.gate.clone(), self.state.caller.clone());
        self.access.run = run;
    }

    pub(super) fn was_resumed(&self) -> bool {
        matches!(self.possession, Possession::Read | Possession::Resumed | Possession::Contested { was_resumed: true })
    }

    /// A run outside a thread is stored from its first release or suspension on. A sub-agent's never is, since it
    /// only reads.
    pub(super) fn needs_storing(&self) -> bool {
        let has_receipt = self.state.slots().any(|slot| slot.open_release().is_some() || slot.waits());
        self.hold.revision > 0 || self.hold.thread.is_some() || (has_receipt && !self.state.is_sub_agent())
    }

    /// Stores the state as the next revision, with the records of what has happened since the last.
    ///
    /// Whoever holds an older revision can no longer save after this, and so can no longer start a call.
    pub(super) async fn save(&mut self) -> Result<Entered, Failure> {
        let mut records = take(&mut self.hold.records);
        records.extend(self.state.turn.iter_mut().flat_map(|turn| take(&mut turn.records)));
        let gate = &self.access.gate;
        let recorded = if self.needs_storing() {
            self.controls.pulse.send_replace(0);
            let stored =
                self.hold.commit(&*self.agent.store, &self.id, &mut self.state, &mut records, gate.limits()).await;
            if !matches!(stored, Ok(true)) {
                // A write has ended as it has, whoever holds the run now. After an error its record may be stored.
                records
                    .retain(|record| record.kind == AuditKind::WriteEnded && (stored.is_ok() || gate.store.is_none()));
                let _the_run_fails_anyway = gate.record(&records).await;
                stored?;
                let was_contested = matches!(self.possession, Possession::Read | Possession::Contested { .. });
                return Err(if was_contested { ApprovalError::NotPending.into() } else { Failure::TakenOver });
            }
            let recorded = gate.record_committed(&records).await;
            self.note_commit();
            recorded
        } else {
            gate.record(&records).await
        };
        Ok(recorded.map_or_else(|error| Entered::NoMoreWrites(unrecorded(error)), |()| Entered::Whole))
    }

    fn note_commit(&mut self) {
        self.possession = if self.was_resumed() { Possession::Resumed } else { Possession::Began };
        self.unanswered_in_store = unanswered(&self.state);
        if self.state.status() == RunStatus::Busy {
            self.controls.pulse.send_replace(self.hold.revision);
        }
        if self.state.custody.stop_requested {
            self.controls.cancellation.fire(Cause::Stopped);
        }
    }
}

fn unanswered(state: &State) -> Vec<usize> {
    state.open_slots().filter(|slot| slot.result().is_none()).map(|slot| slot.place.index).collect()
}

impl Journal for Driver<'_> {
    type Error = Failure;

    fn standing(&mut self) -> (&mut ConversationClass, &mut Grants) {
        (self.state.conversation.class_mut(), &mut self.state.grants)
    }

    fn take_in(&mut self, call: &ToolCall, result: &mut ToolResult, is_public: bool) {
        // A sub-agent's answer, which the result may hold, can be above its tool's label.
        let is_public = is_public && self.parent.as_ref().is_none_or(|parent| parent.gathered().is_public());
        self.state.conversation.take_in(call, result, is_public, &self.access.gate);
    }

    async fn commit(&mut self, calls: &mut Calls) -> Result<Entered, Failure> {
        // A result must not be stored without the label of the sub-agents' answers in it.
        if let Some(parent) = &self.parent {
            parent.hand_over(&mut self.state);
        }
        self.state.turn = Some(take(calls));
        if unanswered(&self.state).len() < self.unanswered_in_store.len() {
            (self.state.custody.crashes, self.state.custody.postponements) = (0, 0);
        }
        let entered = self.save().await;
        *calls = self.state.turn.take().unwrap_or_default();
        entered
    }
}
