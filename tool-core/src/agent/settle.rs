//! Taking over a run whose process went away, and recording what became of the writes that are in doubt.

use super::digest;
use super::driver::{Driver, Halt};
use super::outcome::Failure;
use super::state::{Pause, State, is_started_unrepeatably, is_unknown};
use super::status::RunStatus;
use crate::call::{interrupted, never_started};
use crate::conversation::{CallStatus, ToolResult};
use crate::gate::audit::{AuditEntry, AuditKind};
use crate::gate::{Access, Actor};
use crate::label::DataClass;
use crate::tool::Effect;
use crate::turn::{ApprovalError, Fate, Finding, Slot, Stage};

/// How often in a row a run's process may vanish, with nothing gained, before the run is left to an operator.
const MOST_CRASHES: u32 = 3;

/// The same for a run whose owner's rights, context or configuration cannot be had.
const MOST_POSTPONEMENTS: u32 = 10;

/// What an operator found out about each of a run's unknown writes. A single [`Finding`] stands for all of them.
///
/// ```
/// use tool_core::Finding;
/// use tool_core::approval::Findings;
///
/// let findings = Findings::from(Finding::Applied).except("call00002", Finding::NotApplied);
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Findings {
    otherwise: Finding,
    by_id: Vec<(String, Finding)>,
}

impl From<Finding> for Findings {
    fn from(otherwise: Finding) -> Self {
        Self { otherwise, by_id: Vec::new() }
    }
}

impl Findings {
    /// Gives the write with this [id](crate::UnknownWrite::id) a finding of its own.
    pub fn except(mut self, call: &str, finding: Finding) -> Self {
        self.by_id.push((call.to_owned(), finding));
        self
    }

    fn of(&self, slot: &Slot) -> Finding {
        self.by_id.iter().rfind(|(id, _)| has_id(slot, id)).map_or(self.otherwise, |(_, finding)| *finding)
    }
}

fn has_id(slot: &Slot, id: &str) -> bool {
    slot.proposal().is_some_and(|proposal| proposal.id == id)
}

/// What the model is told of a write that was running when its process went away.
fn told(finding: Finding) -> ToolResult {
    match finding {
        Finding::Applied => {
            ToolResult::new(CallStatus::Ok, "The write took effect, as an operator confirmed. Its output was lost.")
        }
        Finding::NotApplied => ToolResult::new(
            CallStatus::Interrupted,
            "The write was interrupted and had no effect, as an operator confirmed.",
        ),
        Finding::Unknown => interrupted(Effect::NonIdempotentWrite),
    }
}

impl State {
    /// An owner who said "not applied" could have the model ask for the write again, as if for the first time.
    pub(super) fn may_settle(&self, operator: &Actor, access: &Access) -> Result<(), ApprovalError> {
        let needs_another = |slot: &&Slot| {
            let tool = slot.proposal().and_then(|proposal| access.find(&proposal.tool));
            slot.needs_second_person || tool.is_some_and(|(_, tool)| access.may_need_second_person(tool))
        };
        let guarded = self.unknown_writes().find(needs_another).and_then(Slot::proposal);
        match guarded.filter(|_| operator.identity() == self.owner().identity()) {
            Some(proposal) => Err(ApprovalError::SecondPersonNeeded { tool: proposal.tool.clone() }),
            None => Ok(()),
        }
    }
}

impl Driver<'_> {
    /// `None` means that the run goes on. One that had ended, or that waits for approval, stays so.
    pub(super) async fn settle(
        &mut self,
        digest: &str,
        operator: &Actor,
        findings: &Findings,
    ) -> Result<Option<Halt>, Failure> {
        self.follow_stricter_effects();
        self.check_settling(digest, operator, findings)?;
        let is_midway = self.state.is_midway();
        // A sub-agent's answer has nowhere to go once its call has ended.
        let only_ends = is_midway && (self.state.is_sub_agent() || self.controls.cancellation.calls_off());
        if is_midway && !only_ends {
            self.look_up_owner().await?;
            self.can_go_on()?;
        }
        self.record_findings(operator, findings);
        if only_ends {
            self.call_off(operator, "givenUp", &never_started());
            self.record_findings(operator, findings);
            return Ok(Some(Halt::Ended(RunStatus::Cancelled, None)));
        }
        if let Some(status) = self.state.ended {
            return Ok(Some(Halt::Ended(status, None)));
        }
        if !is_midway {
            return Ok(Some(Halt::Suspended(self.save_waiting().await?.into())));
        }
        self.state.custody.crashes = 0;
        self.take_up().await.map(|()| None)
    }

    fn check_settling(&self, digest: &str, operator: &Actor, findings: &Findings) -> Result<(), ApprovalError> {
        if self.state.unknown_writes().next().is_none() && !self.state.is_midway() {
            return Err(ApprovalError::NotPending);
        }
        if digest != digest::of_revision(&self.id, self.hold.revision) {
            return Err(ApprovalError::WrongDigest);
        }
        match findings.by_id.iter().find(|(id, _)| !self.state.unknown_writes().any(|slot| has_id(slot, id))) {
            Some((id, _)) => Err(ApprovalError::UnknownCall { id: id.clone() }),
            None => self.state.may_settle(operator, &self.access),
        }
    }

    fn record_findings(&mut self, operator: &Actor, findings: &Findings) {
        for slot in self.state.slots_mut().filter(|slot| is_unknown(slot) || is_started_unrepeatably(slot)) {
            let (finding, by) = (findings.of(slot), operator.without_rights());
            self.hold.records.extend(slot.record(
                &self.access,
                AuditKind::Settled,
                Some(operator),
                Some(finding.as_str()),
            ));
            match &mut slot.stage {
                Stage::Started { release, .. } => {
                    let release = release.clone();
                    slot.end(Fate::Settled { release, by, finding }, told(finding));
                }
                // The model has been told that the outcome is unknown, and a history is never rewritten.
                Stage::Done { fate, .. } => {
                    if let Fate::Unknown { release } = fate {
                        *fate = Fate::Settled { release: release.clone(), by, finding };
                    }
                }
                _ => {}
            }
        }
        self.state.past.append(&mut self.state.unknown);
    }

    /// Continues a run that no process drives any more. `None` means that it goes on here.
    pub(super) async fn take_over(&mut self) -> Result<Option<Halt>, Failure> {
        self.follow_stricter_effects();
        let custody = &mut self.state.custody;
        custody.crashes += u32::from(custody.pause.is_none());
        if custody.stop_requested {
            self.controls.cancellation.fire(super::signal::Cause::Stopped);
            return Ok(Some(Halt::Ended(RunStatus::Cancelled, None)));
        }
        if custody.crashes > MOST_CRASHES {
            return Ok(Some(self.give_up("crashes")));
        }
        if self.state.open_slots().any(is_started_unrepeatably) {
            return Ok(Some(Halt::Paused(Pause::ForOperator)));
        }
        let is_looked_up = self.look_up_owner().await.is_ok();
        if is_looked_up && self.can_go_on().is_ok() {
            return self.take_up().await.map(|()| None);
        }
        Ok(Some(if self.state.custody.postponements >= MOST_POSTPONEMENTS {
            self.give_up("cannotResume")
        } else {
            self.postpone()
        }))
    }

    /// A started write is repeated only if its tool said that this is safe, and still does after a deploy.
    fn follow_stricter_effects(&mut self) {
        let started = self.state.slots_mut().filter(|slot| matches!(slot.stage, Stage::Started { .. }));
        for proposal in started.filter_map(|slot| slot.proposals.last_mut()) {
            let today = self.access.find(&proposal.tool).map(|(_, tool)| tool.effect());
            if today == Some(Effect::NonIdempotentWrite) && proposal.effect == Effect::IdempotentWrite {
                (proposal.effect, proposal.is_stored) = (Effect::NonIdempotentWrite, false);
            }
        }
    }

    fn give_up(&mut self, why: &str) -> Halt {
        tracing::error!(why, "the run is given up, and waits for an operator to settle it");
        let entry = AuditEntry::new(AuditKind::GivenUp, None, DataClass::PublicContent).detail(why);
        self.hold.records.push(self.access.record_of(entry));
        Halt::Paused(Pause::ForOperator)
    }

    /// Makes a midway run this driver's. No write that must not be repeated is under way by now, so each started call
    /// gets its release back. The commit comes first, so that a run which kills its process is counted.
    async fn take_up(&mut self) -> Result<(), Failure> {
        let State { turn, terms, grants, conversation, custody, .. } = &mut self.state;
        (custody.pause, custody.resumptions) = (None, custody.resumptions + 1);
        if let Some(turn) = turn {
            for slot in &mut turn.slots {
                if let (Stage::Started { release, .. }, Some(proposal)) = (slot.stage.clone(), slot.proposal()) {
                    grants.give_back(&release, proposal.effect, &mut conversation.class_mut().unattended);
                    if proposal.effect.is_write() {
                        slot.note_doubtful_try();
                    }
                    slot.stage = Stage::Released(release);
                }
            }
            terms.iter_mut().for_each(|terms| terms.lapse(turn, &self.access));
        }
        // A call that has come to wait again is saved with its question.
        if !self.state.waits() {
            self.save().await?;
        }
        Ok(())
    }
}
