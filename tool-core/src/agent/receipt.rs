//! What a run's released calls were, who decided them, and how each ended.

use serde::Serialize;

use super::state::{Metadata, State};
use super::status::RunStatus;
use crate::call::Release;
use crate::conversation::CallStatus;
use crate::gate::{Actor, Reason};
use crate::tool::Effect;
use crate::turn::{Fate, Finding, Slot, Stage};

/// Every call of a run that needed a release. It holds their arguments and previews, and no result.
///
/// A stored run keeps it until it is purged, also when its thread is deleted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Receipt {
    /// The run's id.
    pub run: String,
    /// Whose run it is: an actor with the owner's id and tenant, and no rights.
    pub owner: Actor,
    /// The name of its thread.
    pub thread: Option<String>,
    /// What the application noted on the run.
    pub metadata: Metadata,
    /// How the run stands.
    pub status: RunStatus,
    /// In the order in which the model made them.
    pub calls: Vec<CallReceipt>,
}

/// One call in a [`Receipt`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CallReceipt {
    /// The id that the model knows it by.
    pub id: String,
    /// Its round and its position in that reply, as an [audit record](crate::AuditRecord::call) names it.
    pub place: String,
    /// The tool's name.
    pub tool: String,
    /// What the tool changes.
    pub effect: Effect,
    /// The JSON that was put before whoever decided. A model or an editor wrote it: escape it before showing it.
    pub arguments: String,
    /// What the tool said it would do, if a person was asked about its reply.
    pub preview: Option<String>,
    /// The other writes that its release covers.
    pub calls: Vec<String>,
    /// Each change to its arguments, the earliest first.
    pub edits: Vec<Edit>,
    /// Who or what released it.
    pub released_by: Option<ReleasedBy>,
    /// How it stands.
    #[serde(flatten)]
    pub state: CallState,
}

/// An approver's change to a call's arguments.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Edit {
    /// The editor.
    pub by: Actor,
    /// The arguments before.
    pub before: String,
    /// The arguments after.
    pub after: String,
}

/// Who or what released a call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum ReleasedBy {
    /// This approver.
    Person(Actor),
    /// Its tool's rule.
    Rule,
    /// A grant, which this approver gave, or else the application.
    Grant(Option<Actor>),
}

/// How a call that needed a release stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "state", rename_all = "camelCase")]
#[non_exhaustive]
pub enum CallState {
    /// A person must decide.
    Waits,
    /// Its release lapsed before it began, so a person must decide again.
    WaitsAgain,
    /// It is released, and will be tried.
    NotBegun,
    /// It has been started and has no result. If its process is gone, it is run again where that is safe, and is
    /// otherwise unknown.
    Running,
    /// Its body ended.
    Ran {
        /// Whether it succeeded or failed.
        status: CallStatus,
    },
    /// It may have taken effect. A person must settle it.
    Unknown,
    /// Its outcome was unknown, and a person has looked.
    Settled {
        /// Who.
        by: Actor,
        /// What they found.
        finding: Finding,
    },
    /// It was released, and never began.
    CalledOff {
        /// The person who stopped the run, unless the gate refused the call.
        by: Option<Actor>,
        /// One word, as in the audit trail.
        why: String,
    },
    /// A person said no.
    Denied {
        /// Who.
        by: Actor,
        /// Their words.
        reason: String,
    },
    /// It was taken back while it waited.
    Withdrawn {
        /// By whom.
        by: Actor,
    },
    /// It ended without a release.
    Unreleased,
}

impl Receipt {
    pub(super) fn of(run: &str, state: &State) -> Self {
        let mut slots: Vec<_> = state.slots().collect();
        slots.sort_by_key(|slot| slot.place);
        let mut calls: Vec<_> = slots.into_iter().filter_map(CallReceipt::of).collect();
        if state.status() == RunStatus::Unsettled {
            let abandoned =
                calls.iter_mut().filter(|it| it.state == CallState::Running && it.effect == Effect::NonIdempotentWrite);
            abandoned.for_each(|call| call.state = CallState::Unknown);
        }
        Self {
            run: run.to_owned(),
            owner: state.owner().without_rights(),
            thread: state.thread.as_ref().map(|thread| thread.name.clone()),
            metadata: state.metadata.clone(),
            status: state.status(),
            calls,
        }
    }
}

impl CallReceipt {
    pub(super) fn of(slot: &Slot) -> Option<Self> {
        let (state, release) = match slot.stage.clone() {
            Stage::Free => return None,
            Stage::Waiting { reason: Reason::Lapsed, .. } => (CallState::WaitsAgain, None),
            Stage::Waiting { .. } if slot.lapsed.is_some() => (CallState::WaitsAgain, None),
            Stage::Waiting { .. } => (CallState::Waits, None),
            Stage::Released(release) => (CallState::NotBegun, Some(release)),
            Stage::Started { release, .. } => (CallState::Running, Some(release)),
            Stage::Done { fate, .. } => match fate {
                Fate::Unreleased => (CallState::Unreleased, None),
                Fate::Denied { by, reason } => (CallState::Denied { by, reason }, None),
                Fate::Withdrawn { by } => (CallState::Withdrawn { by }, None),
                Fate::Ran { release, status } => (CallState::Ran { status }, Some(release)),
                Fate::CalledOff { release, by, why } => (CallState::CalledOff { by, why }, Some(release)),
                Fate::Unknown { release } => (CallState::Unknown, Some(release)),
                Fate::Settled { release, by, finding } => (CallState::Settled { by, finding }, Some(release)),
            },
        };
        let edits = slot.proposals.iter().zip(slot.proposals.iter().skip(1)).filter_map(|(before, after)| {
            Some(Edit { by: after.editor.clone()?, before: before.arguments.clone(), after: after.arguments.clone() })
        });
        let proposal = slot.proposal()?.clone();
        Some(Self {
            id: proposal.id,
            place: slot.place.to_string(),
            tool: proposal.tool,
            effect: proposal.effect,
            arguments: proposal.arguments,
            preview: proposal.preview,
            calls: proposal.calls,
            edits: edits.collect(),
            released_by: release.and_then(ReleasedBy::of),
            state,
        })
    }
}

impl ReleasedBy {
    fn of(release: Release) -> Option<Self> {
        match release {
            Release::Person { by, .. } => Some(Self::Person(by)),
            Release::Rule => Some(Self::Rule),
            Release::Grant { given_by, .. } => Some(Self::Grant(given_by)),
            Release::Compound | Release::Unrecorded => None,
        }
    }
}
