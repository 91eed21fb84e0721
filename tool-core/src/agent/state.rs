//! All that is needed to resume a run in another process.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::log::Logbook;
use super::settings::Settings;
use super::status::RunStatus;
use super::terms::Terms;
use crate::call::Release;
use crate::conversation::{Conversation, Cut, Usage};
use crate::gate::{Actor, Caller};
use crate::label::Label;
use crate::store::{Phase, ThreadKey};
use crate::support::{Timestamp, is_default};
use crate::tool::Effect;
use crate::turn::{Calls, Fate, Finding, Grants, Slot, Stage};

/// The application's own strings on a run. [`RunBuilder::with_metadata`](crate::RunBuilder::with_metadata) adds one.
pub type Metadata = BTreeMap<String, String>;

/// Serializing it gives the small part that every commit rewrites. The fields that it skips are stored once, as entries.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct State {
    /// From the first suspension on, it is narrowed to the tools that were offered then.
    pub(super) caller: Caller,
    /// When the application last vouched for the caller's rights.
    pub(super) rights_checked: Timestamp,
    /// Whether the caller's rights were taken away, for being too old to believe.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) rights_lapsed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) thread: Option<ThreadLink>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) metadata: Metadata,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) settings: Settings,
    /// How many runs stand above it: 0 unless it is a sub-agent's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) depth: u32,
    pub(super) rounds: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) broken_replies: u32,
    /// How many have been asked about hidden values.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) questions: usize,
    pub(super) usage: Usage,
    /// What counts against the budget for the replies that reported no usage.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) estimated_tokens: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) custody: Custody,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) ended: Option<RunStatus>,
    /// The answer of a run outside a thread that someone else resumed, until its owner fetches it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) kept_answer: Option<Box<(String, Label)>>,
    /// Set only on an anonymous run that an older release stored with its transcript.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) keeps_transcript: bool,
    /// A reply whose calls are not all answered, and which is therefore not yet in the conversation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) turn: Option<Calls>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) terms: Option<Terms>,
    /// The calls of earlier turns whose outcome is unknown and not settled.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) unknown: Vec<Slot>,
    /// The other calls of earlier turns that needed a release.
    #[serde(skip)]
    pub(super) past: Vec<Slot>,
    #[serde(skip)]
    pub(super) conversation: Conversation,
    #[serde(skip)]
    pub(super) grants: Grants,
    #[serde(skip)]
    pub(super) log: Logbook,
}

/// The thread that holds a run's conversation and grants.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct ThreadLink {
    pub(super) name: String,
    /// How many entries the thread had once this state was saved. It shows whether two reads belong together.
    pub(super) length: u64,
}

/// Which process drives a run, and what others have asked of it.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Custody {
    /// A random token of the driver that saved last.
    pub(super) holder: String,
    /// Set while no process drives a run that neither waits nor has ended.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) pause: Option<Pause>,
    /// The one thing that another process may change without taking the run over.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) stop_requested: bool,
    /// How often it has been taken up again, by anything but an edit or a withdrawal.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) resumptions: u32,
    /// How often in a row its process has vanished without a new reply or result.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) crashes: u32,
    /// How often in a row it has been postponed without a new reply or result.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) postponements: u32,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Pause {
    /// Any process may continue it from this time on.
    Until(Timestamp),
    /// Only a person may.
    ForOperator,
}

impl State {
    pub(super) fn new(caller: Caller, conversation: Conversation) -> Self {
        Self {
            caller,
            rights_checked: Timestamp::now(),
            rights_lapsed: false,
            thread: None,
            metadata: Metadata::new(),
            settings: Settings::default(),
            depth: 0,
            rounds: 0,
            broken_replies: 0,
            questions: 0,
            usage: Usage::default(),
            estimated_tokens: 0,
            custody: Custody::default(),
            ended: None,
            kept_answer: None,
            keeps_transcript: false,
            turn: None,
            terms: None,
            unknown: Vec::new(),
            past: Vec::new(),
            conversation,
            grants: Grants::default(),
            log: Logbook::default(),
        }
    }

    pub(super) fn owner(&self) -> &Actor {
        &self.caller.actor
    }

    pub(super) fn thread_key(&self) -> Option<ThreadKey> {
        thread_key(self.owner(), &self.thread.as_ref()?.name)
    }

    /// Whether its conversation is stored with it: not in a thread, and not dropped at its end.
    pub(super) fn holds_conversation(&self) -> bool {
        self.thread.is_none() && (self.ended.is_none() || self.keeps_transcript)
    }

    pub(super) fn is_sub_agent(&self) -> bool {
        self.depth > 0
    }

    pub(super) fn waits(&self) -> bool {
        self.turn.as_ref().is_some_and(Calls::waits)
    }

    /// Whether it has neither ended nor stopped for approval.
    pub(super) fn is_midway(&self) -> bool {
        self.ended.is_none() && !self.waits()
    }

    pub(super) fn open_slots(&self) -> impl Iterator<Item = &Slot> {
        self.turn.iter().flat_map(|turn| &turn.slots)
    }

    /// Every call that has needed a release, and the other calls of the open turn.
    pub(super) fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.past.iter().chain(&self.unknown).chain(self.open_slots())
    }

    pub(super) fn slots_mut(&mut self) -> impl Iterator<Item = &mut Slot> {
        self.past.iter_mut().chain(&mut self.unknown).chain(self.turn.iter_mut().flat_map(|turn| &mut turn.slots))
    }

    /// The writes that a person must look into, if the run's process is gone.
    pub(super) fn unknown_writes(&self) -> impl Iterator<Item = &Slot> {
        self.unknown.iter().chain(self.open_slots()).filter(|slot| is_unknown(slot) || is_started_unrepeatably(slot))
    }

    pub(super) fn has_open_release(&self) -> bool {
        self.open_slots().any(|slot| slot.open_release().is_some())
    }

    pub(super) fn status(&self) -> RunStatus {
        let is_irregular = |slot: &Slot| {
            let Stage::Done { fate, .. } = &slot.stage else { return false };
            matches!(
                fate,
                Fate::CalledOff { .. } | Fate::Unknown { .. } | Fate::Settled { finding: Finding::Unknown, .. }
            )
        };
        match (self.ended, self.custody.pause) {
            (Some(RunStatus::Finished), _) if self.slots().any(is_irregular) => RunStatus::Incomplete,
            (Some(status), _) => status,
            _ if self.waits() => RunStatus::Suspended,
            (None, Some(Pause::Until(_))) => RunStatus::Postponed,
            (None, Some(Pause::ForOperator)) => RunStatus::Unsettled,
            (None, None) => RunStatus::Busy,
        }
    }

    /// The phase to store it in. A purge takes suspended and ended runs, so a run is neither while it holds a write
    /// in doubt, or a person's release that has not ended.
    pub(super) fn phase(&self) -> Phase {
        let is_owed = |slot: &Slot| {
            slot.result().is_none()
                && (slot.doubtful_tries > 0 || matches!(slot.last_release(), Some(Release::Person { .. })))
        };
        match self.status() {
            RunStatus::Busy | RunStatus::Postponed => Phase::Running,
            RunStatus::Unsettled => Phase::Unsettled,
            _ if self.unknown_writes().next().is_some() || self.open_slots().any(is_owed) => Phase::Unsettled,
            RunStatus::Suspended => Phase::Suspended,
            _ => Phase::Ended,
        }
    }

    /// Moves the open turn into the conversation. Every call of it must have its result.
    pub(super) fn close_turn(&mut self) {
        let Some(mut turn) = self.turn.take() else { return };
        self.log.close(&self.conversation, &mut turn);
        turn.slots.iter().for_each(|slot| slot.note_doubt(&mut self.conversation.class_mut().unattended));
        let results = turn.take_results();
        self.conversation.push_turn(turn.reply, results);
        for slot in turn.slots.into_iter().filter(|slot| slot.proposal().is_some()) {
            if is_unknown(&slot) { &mut self.unknown } else { &mut self.past }.push(slot);
        }
        self.terms = None;
    }

    /// Puts `notice` in the place of the messages that `cut` removes from what the model is sent.
    pub(super) fn shorten(&mut self, cut: Cut, notice: &str) {
        self.log.shorten(&mut self.conversation, cut, notice);
    }
}

/// The anonymous actor has no threads.
pub(super) fn thread_key(owner: &Actor, name: &str) -> Option<ThreadKey> {
    Some(ThreadKey { tenant: owner.tenant().map(str::to_owned), owner: owner.id()?.to_owned(), name: name.to_owned() })
}

pub(super) fn is_unknown(slot: &Slot) -> bool {
    matches!(slot.stage, Stage::Done { fate: Fate::Unknown { .. }, .. })
}

/// Whether a write that must not be repeated has been started, and has no result.
pub(super) fn is_started_unrepeatably(slot: &Slot) -> bool {
    matches!(slot.stage, Stage::Started { .. })
        && slot.proposal().is_none_or(|it| it.effect == Effect::NonIdempotentWrite)
}
