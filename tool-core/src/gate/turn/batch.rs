//! The calls of one reply, and how far each has got. A stored run holds this.

use serde::{Deserialize, Serialize};

use super::PendingCall;
use crate::conversation::{CallStatus, ToolCall, ToolResult};
use crate::gate::audit::{AuditKind, AuditRecord, Entry};
use crate::gate::call::{interrupted, never_started};
use crate::gate::{Access, Actor};
use crate::tool::Effect;

/// Calls are kept by position, since a model may give two of them one id.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Batch {
    pub(crate) slots: Vec<Slot>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Slot {
    /// For a call that needed a release, its arguments are the ones that were shown or checked.
    pub(crate) call: ToolCall,
    pub(crate) stage: Stage,
    /// Everyone who has changed its arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) editors: Vec<Actor>,
}

/// A release can be taken back until its call starts. A call whose body may have begun only moves to `Done`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Stage {
    Waiting(Box<PendingCall>),
    Approved(Actor),
    Unattended(Unattended),
    /// Needs no release.
    Ready,
    /// Its release is spent, and it may have run.
    Started(Effect),
    Done(ToolResult),
}

/// What releases a call without a person.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Unattended {
    Rule,
    Grant,
}

impl Slot {
    pub(super) fn new(call: ToolCall, stage: Stage) -> Self {
        Self { call, stage, editors: Vec::new() }
    }

    pub(crate) fn waiting(&self) -> Option<&PendingCall> {
        match &self.stage {
            Stage::Waiting(call) => Some(call),
            _ => None,
        }
    }

    pub(crate) fn ended_unknown(&self) -> bool {
        matches!(&self.stage, Stage::Done(result) if result.status() == CallStatus::OutcomeUnknown)
    }

    /// Whether `actor` had a hand in this call, and so is no second person to it.
    pub(super) fn involves(&self, actor: &Actor, access: &Access) -> bool {
        self.editors.iter().chain([access.actor()]).any(|involved| involved.identity() == actor.identity())
    }

    fn into_result(self) -> ToolResult {
        let mut result = match self.stage {
            Stage::Done(result) => result,
            Stage::Started(effect) => interrupted(effect),
            Stage::Waiting(_) | Stage::Approved(_) | Stage::Unattended(_) | Stage::Ready => never_started(),
        };
        if !self.editors.is_empty() && !matches!(result.status, CallStatus::NotApproved | CallStatus::NotRun) {
            let (arguments, text) = (self.call.arguments, result.text);
            result.text = format!(
                "An approver edited this call, so it ran with the approver's arguments, not yours or the user's: \
                 {arguments}\nIts result: {text}"
            );
            result.json = false;
        }
        result
    }
}

impl Batch {
    pub(crate) fn waiting(&self) -> impl Iterator<Item = &PendingCall> {
        self.slots.iter().filter_map(Slot::waiting)
    }

    pub(crate) fn waits(&self) -> bool {
        self.waiting().next().is_some()
    }

    /// An audit record of this kind for each waiting call.
    pub(crate) fn waiting_records(&self, kind: AuditKind, access: &Access, by: &Actor) -> Vec<AuditRecord> {
        self.waiting().map(|call| access.record_of(Entry::new(kind, Some(&call.tool), call.class).by(by))).collect()
    }

    /// Ends the waiting calls, where there is nobody to ask.
    pub(crate) async fn refuse_waiting(&mut self, access: &Access) {
        for slot in self.slots.iter_mut().filter(|slot| slot.waiting().is_some()) {
            slot.stage = Stage::Done(match access.find(&slot.call.name) {
                Some((_, tool)) => access.refuse_unreleased(tool).await,
                None => never_started(),
            });
        }
    }

    /// One result per call, whatever became of it.
    pub(crate) fn into_results(self) -> Vec<ToolResult> {
        self.slots.into_iter().map(Slot::into_result).collect()
    }
}
