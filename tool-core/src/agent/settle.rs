//! Runs that need an operator: a write whose outcome is unknown, or a process that went away.

use serde::{Deserialize, Serialize};

use super::driver::{Driver, Halt};
use super::state::{Labelled, State};
use super::{Failure, Metadata, PendingRun, RunStatus, digest};
use crate::conversation::{CallStatus, ToolResult};
use crate::gate::Actor;
use crate::gate::audit::{AuditKind, Entry};
use crate::gate::call::interrupted;
use crate::gate::turn::{ApprovalError, Slot, Stage};
use crate::label::DataClass;
use crate::store::{Phase, StoredRun};
use crate::support::Timestamp;
use crate::support::named::named;
use crate::tool::Effect;

/// A run that may need an operator. [`Agent::settle`](crate::Agent::settle) deals with it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UnsettledRun {
    run: String,
    digest: String,
    phase: Phase,
    owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tenant: Option<String>,
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    metadata: Metadata,
    saved: Timestamp,
    unknown_writes: Vec<UnknownWrite>,
}

impl UnsettledRun {
    pub(super) fn of<History: Labelled>(stored: &StoredRun, state: &State<History>) -> Option<Self> {
        let unknown_writes = state.all_unknown_writes();
        (!unknown_writes.is_empty() || state.was_left_midway()).then(|| Self {
            run: stored.row.id.clone(),
            digest: digest::of_revision(&stored.row.id, stored.row.revision),
            phase: stored.row.phase,
            owner: stored.row.owner.clone(),
            tenant: state.caller.actor.tenant().map(str::to_owned),
            metadata: state.metadata.clone(),
            saved: stored.row.saved,
            unknown_writes,
        })
    }

    /// The run's id.
    pub fn run(&self) -> &str {
        &self.run
    }

    /// Stands for the run as it is now. Settling must quote it.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// A run in [`Phase::Running`] may well be alive. Judge by when it was [`saved`](Self::saved).
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// The id of the actor who started it.
    pub fn owner(&self) -> Option<&str> {
        self.owner.as_deref()
    }

    /// The owner's tenant.
    pub fn tenant(&self) -> Option<&str> {
        self.tenant.as_deref()
    }

    /// What the application noted on the run.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Its last sign of life.
    pub fn saved(&self) -> Timestamp {
        self.saved
    }

    /// The writes to look into. There may be none, and then settling only continues the run.
    pub fn unknown_writes(&self) -> &[UnknownWrite] {
        &self.unknown_writes
    }
}

/// A non-idempotent write that started and never reported back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnknownWrite {
    tool: String,
    arguments: String,
}

impl UnknownWrite {
    pub(super) fn of(slot: &Slot) -> Self {
        Self { tool: slot.call.name.clone(), arguments: slot.call.arguments.clone() }
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The JSON that it was given. A model wrote it: escape it before showing it.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }
}

/// What an operator found out about a run's unknown writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Finding {
    /// They took effect.
    Applied,
    /// They did not.
    NotApplied,
    /// It cannot be told.
    Unknown,
}

named!(Finding as "finding" { Applied = "applied", NotApplied = "notApplied", Unknown = "unknown" });

impl Finding {
    /// What the model is told of a call that was running when its process went away.
    fn result(self, effect: Effect) -> ToolResult {
        match (self, effect) {
            (Self::Applied, Effect::NonIdempotentWrite) => {
                ToolResult::new(CallStatus::Ok, "The write took effect, as an operator confirmed. Its output was lost.")
            }
            (Self::NotApplied, Effect::NonIdempotentWrite) => ToolResult::new(
                CallStatus::Interrupted,
                "The write was interrupted and had no effect, as an operator confirmed.",
            ),
            _ => interrupted(effect),
        }
    }
}

impl<History: Labelled> State<History> {
    fn started_writes(&self) -> impl Iterator<Item = &Slot> {
        let slots = self.turn.iter().flat_map(|turn| &turn.batch.slots);
        slots.filter(|slot| matches!(slot.stage, Stage::Started(Effect::NonIdempotentWrite)))
    }

    pub(super) fn all_unknown_writes(&self) -> Vec<UnknownWrite> {
        self.unknown_writes.iter().cloned().chain(self.started_writes().map(UnknownWrite::of)).collect()
    }

    /// The tools of [`all_unknown_writes`](Self::all_unknown_writes), without copying any arguments.
    pub(super) fn unknown_tools(&self) -> impl Iterator<Item = &str> {
        self.unknown_writes.iter().map(UnknownWrite::tool).chain(self.started_writes().map(|slot| slot.call.name()))
    }

    pub(super) fn add_unknown_writes(&mut self, writes: Vec<UnknownWrite>) {
        self.void_grants_after(&writes);
        self.unknown_writes.extend(writes);
    }

    /// After an unknown outcome, every call of that tool asks a person.
    fn void_grants_after(&mut self, writes: &[UnknownWrite]) {
        self.grants.retain(|grant| writes.iter().all(|write| write.tool != grant.tool()));
    }

    /// Whether it has neither ended nor stopped for approval.
    fn was_left_midway(&self) -> bool {
        self.ended.is_none() && !self.waits()
    }
}

impl Driver<'_> {
    /// `None` means that the run goes on. One that had ended, or that waits for approval, stays so.
    pub(super) async fn settle(
        &mut self,
        digest: &str,
        operator: &Actor,
        finding: Finding,
    ) -> Result<Option<Halt>, Failure> {
        let writes = self.state.all_unknown_writes();
        self.check_settler(digest, operator, &writes)?;
        // A sub-agent's answer has nowhere to go once its call has ended.
        let only_ends = self.state.is_sub_agent() || self.controls.cancellation.is_cancelled();
        if self.state.was_left_midway() && !only_ends {
            self.fetch_context().await;
            self.can_go_on()?;
            self.look_for_lost_count().await?;
        }
        for write in &writes {
            let tool = self.access.find(&write.tool).map(|(_, tool)| tool);
            let entry = Entry::new(
                AuditKind::Settled,
                Some(&write.tool),
                tool.map_or(DataClass::SecretAdjacent, |it| it.class()),
            );
            self.hold.records.push(self.access.record_of(entry.by(operator).detail(finding.as_str())));
            if tool.is_some_and(|tool| tool.rule().is_some()) {
                self.state.conversation.class_mut().unattended.in_doubt.insert(write.tool.clone());
            }
        }
        self.state.void_grants_after(&writes);
        self.state.unknown_writes.clear();
        if let Some(turn) = &mut self.state.turn {
            turn.drop_lapsed_approvals(&self.access);
            for slot in &mut turn.batch.slots {
                if let Stage::Started(effect) = slot.stage {
                    slot.stage = Stage::Done(finding.result(effect));
                }
            }
        }
        if let Some(status) = self.state.ended {
            return Ok(Some(Halt::Ended(status, None)));
        }
        if self.state.was_left_midway() && only_ends {
            return Ok(Some(Halt::Ended(RunStatus::Cancelled, None)));
        }
        self.save().await?;
        Ok(PendingRun::of(&self.id, &self.state).map(|pending| Halt::Suspended(pending.into())))
    }

    fn check_settler(&self, digest: &str, operator: &Actor, writes: &[UnknownWrite]) -> Result<(), ApprovalError> {
        if writes.is_empty() && !self.state.was_left_midway() {
            return Err(ApprovalError::NotPending);
        }
        if digest != digest::of_revision(&self.id, self.hold.revision) {
            return Err(ApprovalError::WrongDigest);
        }
        // An owner who said "not applied" could have the model ask for the write again, as if for the first time.
        if operator.identity() == self.access.actor().identity() {
            let mut tools = writes.iter().filter_map(|write| self.access.find(&write.tool)).map(|(_, tool)| tool);
            if let Some(tool) = tools.find(|tool| self.access.may_need_second_person(tool)) {
                return Err(ApprovalError::SecondPersonNeeded { tool: tool.name().to_owned() });
            }
        }
        Ok(())
    }
}
