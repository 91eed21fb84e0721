//! Reading a thread, and ending what its last run left open.

use super::error::ThreadError;
use crate::agent::controls::Controls;
use crate::agent::driver::Driver;
use crate::agent::open::Found;
use crate::agent::outcome::Failure;
use crate::agent::setup::Agent;
use crate::agent::state::thread_key;
use crate::agent::stored::ThreadHead;
use crate::agent::withdraw::end_unheld;
use crate::gate::Actor;
use crate::store::{StoreError, StoredThread, ThreadKey};

const NAME_BYTES: usize = 256;

pub(super) fn key_of(owner: &Actor, name: &str) -> Result<ThreadKey, ThreadError> {
    let key = thread_key(owner, name).ok_or(ThreadError::Anonymous)?;
    if (1..=NAME_BYTES).contains(&name.len()) { Ok(key) } else { Err(ThreadError::InvalidName) }
}

pub(super) struct LoadedThread {
    pub(super) stored: StoredThread,
    pub(super) head: ThreadHead<'static>,
}

/// What stands in the way of a thread's next run.
pub(super) enum Occupancy {
    Free(Box<LoadedThread>),
    Working(Box<Found>),
    /// Its last run has just been ended, here or elsewhere. Read the thread again.
    Changed,
}

impl Agent {
    /// The thread, with its entries from the position `from` on.
    pub(super) async fn load_thread(&self, key: &ThreadKey, from: u64) -> Result<Option<LoadedThread>, StoreError> {
        let mut stored = self.store.load_thread(key, from).await?;
        // The upgrade of a store lists an older transcript as a thread with no head.
        if stored.as_ref().is_none_or(|thread| thread.head.is_empty()) {
            let is_listed = stored.is_some();
            let is_adopted = self.adopt_transcript(key, stored).await?;
            stored = if is_adopted || is_listed { self.store.load_thread(key, from).await? } else { None };
        }
        stored.map(|stored| Ok(LoadedThread { head: ThreadHead::read(&stored.head)?, stored })).transpose()
    }

    /// Moves a transcript that an older release kept into the thread that is named by its run's id.
    async fn adopt_transcript(&self, key: &ThreadKey, listed: Option<StoredThread>) -> Result<bool, StoreError> {
        let found = self.store.load(&key.name).await?.and_then(|stored| self.read(stored).ok());
        let Some(found) = found.filter(|it| it.legacy.is_some() && it.state.thread_key().as_ref() == Some(key)) else {
            return Ok(false);
        };
        let saved = found.row().saved;
        let Some((state, mut hold)) = found.open_in(listed)? else { return Ok(true) };
        hold.saved_at = Some(saved);
        match Driver::new(self, &Controls::default(), key.name.clone(), state, hold).save().await {
            Err(Failure::Store(error)) => Err(error),
            _adopted_here_or_elsewhere => Ok(true),
        }
    }

    /// Withdraws what waits and calls off every release that has not begun, in the owner's name, unless the
    /// thread's run is working. `thread` must have all its entries.
    pub(super) async fn vacate(&self, thread: LoadedThread, owner: &Actor) -> Result<Occupancy, StoreError> {
        if thread.head.status.has_ended() {
            return Ok(Occupancy::Free(thread.into()));
        }
        let run = thread.stored.row.run.clone();
        // A run that is gone was purged while it waited.
        let Some(found) = self.find(&run, owner).await? else { return Ok(Occupancy::Free(thread.into())) };
        if found.is_alive() {
            return Ok(Occupancy::Working(Box::new(found)));
        }
        if found.state.ended.is_none()
            && let Some(opened) = found.open_in(Some(thread.stored))?
            && let Err(Failure::Store(error)) = end_unheld(self, run, opened, owner).await
        {
            return Err(error);
        }
        Ok(Occupancy::Changed)
    }
}
