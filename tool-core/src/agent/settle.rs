//! Runs that need an operator: a write whose outcome is unknown, or a process that went away.

use serde::{Deserialize, Serialize};

use super::driver::Driver;
use super::state::State;
use super::{Failure, PendingRun, digest};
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
    saved: Timestamp,
    unknown_writes: Vec<UnknownWrite>,
}

impl UnsettledRun {
    pub(super) fn of(stored: &StoredRun, state: &State) -> Option<Self> {
        let unknown_writes = state.all_unknown_writes();
        (!unknown_writes.is_empty() || state.was_left_midway()).then(|| Self {
            run: stored.id.clone(),
            digest: digest::of_revision(&stored.id, stored.revision),
            phase: stored.phase,
            owner: stored.owner.clone(),
            saved: stored.saved,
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
    fn of(slot: &Slot) -> Self {
        Self { tool: slot.call.name.clone(), arguments: slot.call.arguments.clone() }
    }

    /// The write of a call that has just ended without an outcome.
    pub(super) fn ended_in(slot: &Slot) -> Option<Self> {
        matches!(&slot.stage, Stage::Done(result) if result.status == CallStatus::OutcomeUnknown)
            .then(|| Self::of(slot))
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

impl State {
    fn all_unknown_writes(&self) -> Vec<UnknownWrite> {
        let slots = self.turn.iter().flat_map(|turn| &turn.batch.slots);
        let started = slots.filter(|slot| matches!(slot.stage, Stage::Started(Effect::NonIdempotentWrite)));
        self.unknown_writes.iter().cloned().chain(started.map(UnknownWrite::of)).collect()
    }

    /// Whether it has neither ended nor stopped for approval.
    fn was_left_midway(&self) -> bool {
        self.ended.is_none() && self.turn.as_ref().is_none_or(|turn| turn.batch.waiting().next().is_none())
    }
}

impl Driver<'_> {
    pub(super) async fn settle(&mut self, digest: &str, operator: &Actor, finding: Finding) -> Result<(), Failure> {
        let unknown_writes = self.state.all_unknown_writes();
        if unknown_writes.is_empty() && !self.state.was_left_midway() {
            return Err(ApprovalError::NotPending.into());
        }
        if digest != digest::of_revision(&self.id, self.revision) {
            return Err(ApprovalError::WrongDigest.into());
        }
        if self.state.was_left_midway() {
            self.can_go_on()?;
        }
        self.state.unknown_writes.clear();
        if let Some(turn) = &mut self.state.turn {
            let lapsed = turn.terms.as_ref().is_none_or(|terms| terms.check(&self.access).is_err());
            for slot in &mut turn.batch.slots {
                match slot.stage {
                    Stage::Started(effect) => slot.stage = Stage::Done(finding.result(effect)),
                    Stage::Approved(_) if lapsed => {
                        let text = "The approval of this call lapsed before it could run.";
                        slot.stage = Stage::Done(ToolResult::new(CallStatus::NotApproved, text));
                    }
                    _ => {}
                }
            }
        }
        let phase = match self.state.ended {
            Some(_) => Phase::Ended,
            None if PendingRun::of(&self.id, &self.state).is_some() => Phase::Suspended,
            None => Phase::Running,
        };
        self.claim(phase).await?;
        for write in &unknown_writes {
            let class = self.access.find(&write.tool).map_or(DataClass::SecretAdjacent, |(_, tool)| tool.class());
            let entry = Entry::new(AuditKind::Settled, Some(&write.tool), class);
            self.access.audit(entry.by(operator).detail(finding.as_str())).await;
        }
        Ok(())
    }
}
