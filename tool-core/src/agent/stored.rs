//! The stored forms of a run and of a thread.
//!
//! A run is a head, which each commit rewrites, and entries, each written once. Its conversation is a
//! [log](super::log): among its own entries, or in its thread.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::log::{Logbook, Replay};
use super::outline::RunOutline;
use super::state::State;
use super::status::RunStatus;
use crate::conversation::ConversationClass;
use crate::store::{Phase, StoreError, StoredRun};
use crate::support::is_default;
use crate::support::version::Version;
use crate::turn::{Grants, Place, Proposal, Slot, Stage};

/// Versions 1 and 2 are [read apart](super::legacy).
pub(super) const RUN_VERSION: u32 = 3;

#[derive(Serialize, Deserialize)]
pub(super) struct RunHead<'a, S> {
    pub(super) version: Version<RUN_VERSION>,
    pub(super) run: S,
    /// Only while the run keeps a conversation of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) carried: Option<Carried<'a>>,
    /// Only while the run waits for a person.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) outline: RunOutline,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ThreadHead<'a> {
    pub(super) version: Version<1>,
    /// The start of its first message.
    pub(super) title: Cow<'a, str>,
    /// Of its latest run.
    pub(super) status: RunStatus,
    /// How many entries its log has.
    pub(super) length: u64,
    pub(super) carried: Carried<'a>,
}

/// What belongs to a conversation, and is not in its log because it changes.
#[derive(Serialize, Deserialize)]
pub(super) struct Carried<'a> {
    pub(super) class: Cow<'a, ConversationClass>,
    pub(super) grants: Cow<'a, Grants>,
}

/// An entry of a run that is no transcript. Together they are its receipt.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum ReceiptEntry<'a> {
    /// A later one with the same place and edition replaces it.
    Proposal { place: Place, edition: usize, proposal: Cow<'a, Proposal> },
    /// A call of a closed turn, which will not change again.
    Closed(Cow<'a, Slot>),
}

impl<'a> Carried<'a> {
    pub(super) fn of(state: &'a State) -> Self {
        Self { class: Cow::Borrowed(state.conversation.class()), grants: Cow::Borrowed(&state.grants) }
    }
}

/// The format of a stored head. It is an error if that is none that this release knows.
pub(super) fn version_of(what: &str, head: &str, newest: u32) -> Result<u32, StoreError> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }

    match serde_json::from_str(head) {
        Ok(Versioned { version }) if version <= newest => Ok(version),
        Ok(Versioned { version }) => {
            Err(unreadable(what, &format!("it has format version {version}; upgrade tool-core")))
        }
        Err(error) => Err(corrupt(what, &error)),
    }
}

fn unreadable(what: &str, why: &str) -> StoreError {
    StoreError::new(format!("{what} cannot be read and was left as it is: {why}"))
}

/// It gives only the place, since serde's own message may quote the transcript.
pub(super) fn corrupt(what: &str, error: &serde_json::Error) -> StoreError {
    unreadable(what, &format!("it is corrupt at line {}, column {}", error.line(), error.column()))
}

pub(super) fn contradictory(what: &str) -> StoreError {
    unreadable(what, "it is corrupt: its parts contradict each other")
}

impl ThreadHead<'static> {
    pub(super) fn read(head: &str) -> Result<Self, StoreError> {
        version_of("the thread", head, 1)?;
        serde_json::from_str(head).map_err(|error| corrupt("the thread", &error))
    }
}

impl State {
    /// The state with its label, grants and receipt, and without its messages.
    pub(super) fn from_head(what: &str, stored: &StoredRun) -> Result<Self, StoreError> {
        let head: RunHead<'_, Self> = serde_json::from_str(&stored.head).map_err(|error| corrupt(what, &error))?;
        let mut state = head.run;
        head.carried.into_iter().for_each(|carried| state.carry(carried));
        let mut proposals = BTreeMap::new();
        for entry in stored.entries.iter().filter(|entry| !entry.transcript) {
            match serde_json::from_str(&entry.body).map_err(|error| corrupt(what, &error))? {
                ReceiptEntry::Proposal { place, edition, proposal } => {
                    drop(proposals.insert((place, edition), proposal))
                }
                ReceiptEntry::Closed(slot) => state.past.push(slot.into_owned()),
            }
        }
        for slot in state.slots_mut() {
            while let Some(proposal) = proposals.remove(&(slot.place, slot.proposals.len())) {
                slot.proposals.push(Proposal { is_stored: true, ..proposal.into_owned() });
            }
        }
        if state.fits(stored) { Ok(state) } else { Err(contradictory(what)) }
    }

    pub(super) fn fits(&self, StoredRun { row, .. }: &StoredRun) -> bool {
        let is_whole = |(index, slot): (usize, &Slot)| {
            slot.place.index == index
                && (slot.proposal().is_some() || matches!(slot.stage, Stage::Free | Stage::Done { .. }))
        };
        let phase_fits = match self.waits() {
            true => self.terms.is_some() && matches!(row.phase, Phase::Suspended | Phase::Unsettled),
            false => row.phase != Phase::Suspended,
        };
        phase_fits
            && self.open_slots().enumerate().all(is_whole)
            && row.owner.as_deref() == self.owner().id()
            && row.tenant.as_deref().is_none_or(|tenant| self.owner().tenant() == Some(tenant))
    }

    pub(super) fn carry(&mut self, Carried { class, grants }: Carried<'_>) {
        *self.conversation.class_mut() = class.into_owned();
        self.grants = grants.into_owned();
    }

    /// Takes its messages, and its open turn's reply and results, from its log. It says whether they fit.
    pub(super) fn restore(&mut self, mut replay: Replay) -> bool {
        if let Some(turn) = &mut self.turn {
            let Some((reply, results)) = replay.open.take().filter(|(_, it)| it.len() == turn.slots.len()) else {
                return false;
            };
            turn.reply = reply;
            for (slot, logged) in turn.slots.iter_mut().zip(results) {
                match (&mut slot.stage, logged) {
                    (Stage::Done { result, .. }, Some(logged)) => (*result, slot.is_logged) = (logged, true),
                    (Stage::Done { .. }, None) | (_, Some(_)) => return false,
                    (_, None) => {}
                }
            }
        }
        replay.close();
        let class = std::mem::take(self.conversation.class_mut());
        self.conversation = replay.conversation;
        *self.conversation.class_mut() = class;
        self.log = Logbook::after(&self.conversation, self.turn.is_some());
        true
    }
}
