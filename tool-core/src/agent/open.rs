//! Reading a stored run: only for someone who may know of it, and with its thread if it is to go on.

use super::journal::{Hold, ThreadHold};
use super::legacy;
use super::log::Replay;
use super::setup::Agent;
use super::state::State;
use super::stored::{RUN_VERSION, ThreadHead, contradictory, version_of};
use crate::gate::Actor;
use crate::gate::audit::AuditRecord;
use crate::store::{RunRow, StoreError, StoredRun, StoredThread};
use crate::support::Timestamp;

/// A run as it was read. Unless it is of an old format, it has no messages until it is [opened](Agent::open).
pub(super) struct Found {
    pub(super) stored: StoredRun,
    pub(super) state: State,
    /// Set for a run of an old format, with the audit records that it still owes.
    pub(super) legacy: Option<Vec<AuditRecord>>,
}

impl Found {
    pub(super) fn row(&self) -> &RunRow {
        &self.stored.row
    }

    /// Whether a process has shown, not too long ago, that it drives the run.
    pub(super) fn is_alive(&self) -> bool {
        self.state.is_midway() && self.state.custody.pause.is_none() && self.row().due > Some(Timestamp::now())
    }
}

fn name_of(run: &str) -> String {
    format!("run {run:?}")
}

impl Agent {
    /// Reads `stored`, whoever asks.
    pub(super) fn read(&self, stored: StoredRun) -> Result<Found, StoreError> {
        let what = &name_of(&stored.row.id);
        if version_of(what, &stored.head, RUN_VERSION)? == RUN_VERSION {
            return Ok(Found { state: State::from_head(what, &stored)?, stored, legacy: None });
        }
        let describe =
            |name: &str| self.gate.toolbox().catalogue().find(name).map(|(_, tool)| (*tool.label(), tool.effect()));
        let (state, unlogged) = legacy::read(what, &stored, &describe)?;
        Ok(Found { stored, state, legacy: Some(unlogged) })
    }

    /// Reads `stored` if `viewer` may know of it. To anyone else not even its damage shows.
    ///
    /// Both the store's columns and the state itself must say so, and a store that mixes up tenants shows nothing.
    pub(super) fn read_for(&self, viewer: &Actor, stored: StoredRun) -> Result<Option<Found>, StoreError> {
        let row_allows = viewer.oversees((stored.row.tenant.as_deref(), stored.row.owner.as_deref()));
        match self.read(stored) {
            Ok(found) => Ok(viewer.oversees(found.state.owner().identity()).then_some(found)),
            Err(error) if row_allows => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// A run that `viewer` may not see looks like one that does not exist.
    pub(super) async fn find(&self, run: &str, viewer: &Actor) -> Result<Option<Found>, StoreError> {
        self.store.load(run).await?.map_or(Ok(None), |stored| self.read_for(viewer, stored))
    }

    /// Gives a run its conversation, and a hold with which to save it. There is none if it has moved on meanwhile.
    pub(super) async fn open(&self, found: Found) -> Result<Option<(State, Hold)>, StoreError> {
        // A run that has ended no longer touches its thread, unless its transcript is yet to move there.
        let thread = match found.state.thread_key().filter(|_| found.state.ended.is_none() || found.legacy.is_some()) {
            Some(key) => self.store.load_thread(&key, 0).await?,
            None => None,
        };
        found.open_in(thread)
    }
}

impl Found {
    /// [`Agent::open`], for a caller who has read the run's thread already.
    pub(super) fn open_in(self, thread: Option<StoredThread>) -> Result<Option<(State, Hold)>, StoreError> {
        let Self { stored, mut state, legacy } = self;
        let (id, mut hold) = (&stored.row.id, Hold::of(&stored, &state));
        let log = match (legacy, state.thread_key()) {
            (Some(unlogged), key) => {
                if thread.as_ref().is_some_and(|thread| !thread.head.is_empty()) {
                    return Ok(None);
                }
                hold.rewrite_with(unlogged);
                hold.thread = key.map(|key| ThreadHold::new(key, id, thread.map_or(0, |thread| thread.row.revision)));
                return Ok(Some((state, hold)));
            }
            (None, None) => {
                Replay::of(stored.entries.iter().filter(|entry| entry.transcript).map(|entry| &*entry.body))
            }
            (None, Some(_)) if state.ended.is_some() => return Ok(Some((state, hold))),
            (None, Some(_)) => {
                let length = state.thread.as_ref().map(|link| link.length);
                let belongs =
                    |thread: &StoredThread| thread.row.run == *id && Some(thread.entries.len() as u64) == length;
                let Some(thread) = thread.filter(belongs) else { return Ok(None) };
                let head = ThreadHead::read(&thread.head)?;
                hold.thread = Some(ThreadHold::of(thread.row, &head));
                state.carry(head.carried);
                Replay::of(thread.entries.iter().map(String::as_str))
            }
        };
        match log.is_some_and(|log| state.restore(log)) {
            true => Ok(Some((state, hold))),
            false => Err(contradictory(&name_of(id))),
        }
    }
}
