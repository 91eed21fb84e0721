//! Stored runs, as far as an actor may see them.

use super::state::State;
use super::{Agent, PendingRun, UnsettledRun};
use crate::conversation::Conversation;
use crate::gate::Actor;
use crate::store::{Phase, RunQuery, StoreError, StoredRun};
use crate::support::Timestamp;

/// Runs from a store. One corrupt run does not hide the others.
#[derive(Debug)]
#[non_exhaustive]
pub struct Listing<T> {
    /// The runs, oldest first within a phase.
    pub runs: Vec<T>,
    /// An error for each run that could not be read.
    pub unreadable: Vec<StoreError>,
}

impl Agent {
    /// The suspended runs that `viewer` may decide: their own, or all for an admin or a holder of
    /// [`Actor::APPROVER`]. The anonymous actor sees none.
    pub async fn pending(&self, viewer: &Actor) -> Result<Listing<PendingRun>, StoreError> {
        self.list(viewer, &[Phase::Suspended, Phase::Unsettled], |stored, state| PendingRun::of(&stored.id, state))
            .await
    }

    /// The runs that `viewer` may settle: those with a write whose outcome is unknown, and those that
    /// were resumed and have not ended.
    pub async fn unsettled(&self, viewer: &Actor) -> Result<Listing<UnsettledRun>, StoreError> {
        self.list(viewer, &[Phase::Unsettled, Phase::Running], UnsettledRun::of).await
    }

    /// A stored run's conversation, if `viewer` is its owner or an admin. It is empty once the run has
    /// ended, unless [`with_transcripts`](Self::with_transcripts) was on.
    pub async fn transcript(&self, run: &str, viewer: &Actor) -> Result<Option<Conversation>, StoreError> {
        // An approver is shown the calls, and not what the owner's tools returned.
        let readable = |(stored, _): &(StoredRun, State)| viewer.is_admin() || stored.owner.as_deref() == viewer.id();
        Ok(self.load(run, viewer).await?.filter(readable).map(|(_, state)| state.conversation))
    }

    /// Deletes the suspended and ended runs last saved before this time, and counts them. Even an agent
    /// without a store of its own keeps an entry for each run that needed approval, until this is called.
    pub async fn purge(&self, before: Timestamp) -> Result<u64, StoreError> {
        self.store.purge(before).await
    }

    /// A run that `viewer` may not see looks like one that does not exist.
    pub(super) async fn load(&self, run: &str, viewer: &Actor) -> Result<Option<(StoredRun, State)>, StoreError> {
        let stored = self.store.load(run).await?.filter(|stored| viewer.oversees((None, stored.owner.as_deref())));
        stored.map(|stored| State::read(&stored).map(|state| (stored, state))).transpose()
    }

    async fn list<T>(
        &self,
        viewer: &Actor,
        phases: &[Phase],
        view: fn(&StoredRun, &State) -> Option<T>,
    ) -> Result<Listing<T>, StoreError> {
        let mut listing = Listing { runs: Vec::new(), unreadable: Vec::new() };
        let Some(id) = viewer.id() else { return Ok(listing) };
        for &phase in phases {
            let mut query = RunQuery::new(phase);
            query.owner = (!viewer.has_permission(Actor::APPROVER)).then(|| id.to_owned());
            loop {
                let page = self.store.list(&query).await?;
                for stored in page.iter().filter(|stored| viewer.oversees((None, stored.owner.as_deref()))) {
                    match State::read(stored) {
                        Ok(state) => listing.runs.extend(view(stored, &state)),
                        Err(error) => listing.unreadable.push(error),
                    }
                }
                let Some(last) = page.last() else { break };
                query.after.clone_from(&last.id);
            }
        }
        Ok(listing)
    }
}
