//! Stored runs and the audit trail, as far as an actor may see them.

use super::state::{Labelled, Skimmed, State};
use super::{Agent, PendingRun, UnsettledRun, digest};
use crate::conversation::Conversation;
use crate::gate::Actor;
use crate::gate::audit::AuditRecord;
use crate::store::{AuditQuery, Phase, RunQuery, StoreError, StoredRun, Tenants};
use crate::support::Timestamp;

/// Runs from a store. One corrupt run does not hide the others.
#[derive(Debug)]
#[non_exhaustive]
pub struct Listing<T> {
    /// The runs, oldest first.
    pub runs: Vec<T>,
    /// An error for each run that could not be read.
    pub unreadable: Vec<StoreError>,
    /// If there are more, the cursor to give to [`Page::after`].
    pub next: Option<String>,
}

/// Which runs to list, and how many. The default is the first 100.
///
/// ```
/// use tool_core::approval::Page;
///
/// let page = Page::new().with_tool("refund").with_metadata("ticket", "T-7").with_limit(20);
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Page {
    after: String,
    limit: u32,
    keys: Vec<String>,
}

impl Page {
    /// The first 100 runs.
    pub fn new() -> Self {
        Self { after: String::new(), limit: 100, keys: Vec::new() }
    }

    /// Starts after this run. It need not be stored any more.
    pub fn after(self, run: impl Into<String>) -> Self {
        Self { after: run.into(), ..self }
    }

    /// Holds this many runs at most, and at least one.
    pub fn with_limit(self, limit: u32) -> Self {
        Self { limit: limit.max(1), ..self }
    }

    /// Only runs in which a call of this tool waits, or has an unknown outcome.
    pub fn with_tool(mut self, tool: &str) -> Self {
        self.keys.push(tool_key(tool));
        self
    }

    /// Only runs with this entry in their metadata.
    pub fn with_metadata(mut self, key: &str, value: &str) -> Self {
        self.keys.push(digest::of_metadata(key, value));
        self
    }
}

impl Default for Page {
    fn default() -> Self {
        Self::new()
    }
}

fn tool_key(tool: &str) -> String {
    format!("tool:{tool}")
}

/// The words by which a [`Page`] finds this run. A store may index them.
pub(super) fn keys_of<History: Labelled>(state: &State<History>) -> Vec<String> {
    let waiting = state.turn.iter().flat_map(|turn| turn.batch.waiting()).map(|call| call.tool());
    let mut keys: Vec<_> = waiting.chain(state.unknown_tools()).map(tool_key).collect();
    keys.extend(state.metadata.iter().map(|(key, value)| digest::of_metadata(key, value)));
    keys.sort_unstable();
    keys.dedup();
    keys
}

type View<T> = fn(&StoredRun, &State<Skimmed>) -> Option<T>;

impl Agent {
    /// All suspended runs that `viewer` may decide: their own or, for an admin or a holder of
    /// [`Actor::APPROVER`], their tenant's. The anonymous actor sees none.
    pub async fn pending(&self, viewer: &Actor) -> Result<Listing<PendingRun>, StoreError> {
        self.pending_page(viewer, &Page::new().with_limit(u32::MAX)).await
    }

    /// One page of [`pending`](Self::pending). Its cost does not grow with the number of runs.
    pub async fn pending_page(&self, viewer: &Actor, page: &Page) -> Result<Listing<PendingRun>, StoreError> {
        let view: View<_> = |stored, state| PendingRun::of(&stored.row.id, state);
        self.list(viewer, page, [Phase::Suspended, Phase::Unsettled], view).await
    }

    /// The run with this id, if it is among [`pending`](Self::pending).
    pub async fn pending_run(&self, run: &str, viewer: &Actor) -> Result<Option<PendingRun>, StoreError> {
        Ok(self.load::<Skimmed>(run, viewer).await?.and_then(|(stored, state)| PendingRun::of(&stored.row.id, &state)))
    }

    /// All runs that `viewer` may settle: those with a write whose outcome is unknown, and those that
    /// were stored while running and have not ended.
    pub async fn unsettled(&self, viewer: &Actor) -> Result<Listing<UnsettledRun>, StoreError> {
        self.unsettled_page(viewer, &Page::new().with_limit(u32::MAX)).await
    }

    /// One page of [`unsettled`](Self::unsettled).
    pub async fn unsettled_page(&self, viewer: &Actor, page: &Page) -> Result<Listing<UnsettledRun>, StoreError> {
        self.list(viewer, page, [Phase::Unsettled, Phase::Running], UnsettledRun::of).await
    }

    /// The run with this id, if it is among [`unsettled`](Self::unsettled).
    pub async fn unsettled_run(&self, run: &str, viewer: &Actor) -> Result<Option<UnsettledRun>, StoreError> {
        Ok(self.load::<Skimmed>(run, viewer).await?.and_then(|(stored, state)| UnsettledRun::of(&stored, &state)))
    }

    /// A stored run's conversation, if `viewer` is its owner or an admin of its tenant. It is empty once the
    /// run has ended, unless [`with_transcripts`](Self::with_transcripts) was on.
    pub async fn transcript(&self, run: &str, viewer: &Actor) -> Result<Option<Conversation>, StoreError> {
        // An approver is shown the calls, and not what the owner's tools returned.
        let readable = |state: &State| viewer.is_admin() || state.caller.actor.identity() == viewer.identity();
        let state = self.load(run, viewer).await?.map(|(_, state)| state);
        Ok(state.filter(readable).map(|state| state.conversation))
    }

    /// One page of the store's audit trail, within the tenant of `viewer`, who must be an admin or hold
    /// [`Actor::APPROVER`]. Anyone else gets no records.
    pub async fn audit(&self, viewer: &Actor, query: &AuditQuery) -> Result<Vec<(u64, AuditRecord)>, StoreError> {
        if !viewer.has_permission(Actor::APPROVER) {
            return Ok(Vec::new());
        }
        let tenants = if viewer.spans_tenants() { query.tenants.clone() } else { tenants_of(viewer) };
        let mut records = self.store.audit(&AuditQuery { tenants, ..query.clone() }).await?;
        records.retain(|(_, record)| viewer.reaches(record.tenant.as_deref()));
        Ok(records)
    }

    /// Deletes every tenant's suspended and ended runs last saved before this time, and counts them.
    pub async fn purge(&self, before: Timestamp) -> Result<u64, StoreError> {
        self.store.purge(&Tenants::All, before).await
    }

    /// Purges within the tenant of `admin`. An actor who is no admin deletes nothing.
    pub async fn purge_as(&self, admin: &Actor, before: Timestamp) -> Result<u64, StoreError> {
        if admin.is_admin() { self.store.purge(&tenants_of(admin), before).await } else { Ok(0) }
    }

    /// A run that `viewer` may not see looks like one that does not exist.
    pub(super) async fn load<History: Labelled>(
        &self,
        run: &str,
        viewer: &Actor,
    ) -> Result<Option<(StoredRun, State<History>)>, StoreError> {
        let Some(mut stored) = self.store.load(run).await? else { return Ok(None) };
        let state = State::read_for(viewer, &stored)?;
        stored.head = String::new();
        Ok(state.map(|state| (stored, state)))
    }

    async fn list<T>(
        &self,
        viewer: &Actor,
        page: &Page,
        phases: [Phase; 2],
        view: View<T>,
    ) -> Result<Listing<T>, StoreError> {
        let mut found = Vec::new();
        for phase in phases.into_iter().filter(|_| viewer.id().is_some()) {
            found.extend(self.list_phase(viewer, page, phase, view).await?);
        }
        found.sort_by(|(a, _), (b, _)| a.cmp(b));
        // A run may have moved from one phase to the other meanwhile.
        found.dedup_by(|(a, _), (b, _)| a == b);
        let more = found.len() > page.limit as usize;
        found.truncate(page.limit as usize);
        let next = found.last().filter(|_| more).map(|(id, _)| id.clone());
        let mut listing = Listing { runs: Vec::new(), unreadable: Vec::new(), next };
        for (_, run) in found {
            match run {
                Ok(run) => listing.runs.push(run),
                Err(error) => listing.unreadable.push(error),
            }
        }
        Ok(listing)
    }

    /// More than a page holds, if there are that many. The store only narrows: every condition is checked here.
    async fn list_phase<T>(
        &self,
        viewer: &Actor,
        page: &Page,
        phase: Phase,
        view: View<T>,
    ) -> Result<Vec<(String, Result<T, StoreError>)>, StoreError> {
        let mut query = RunQuery::new(phase);
        query.owner = viewer.id().filter(|_| !viewer.has_permission(Actor::APPROVER)).map(str::to_owned);
        query.tenants = tenants_of(viewer);
        (query.after, query.keys) = (page.after.clone(), page.keys.clone());
        query.limit = page.limit.saturating_add(1).min(256);
        let matches = |state: &State<Skimmed>| {
            let keys = if page.keys.is_empty() { Vec::new() } else { keys_of(state) };
            page.keys.iter().all(|key| keys.contains(key))
        };
        let mut found = Vec::new();
        while found.len() <= page.limit as usize {
            let rows = self.store.list(&query).await?;
            let Some(last) = rows.last().filter(|last| last.row.id > query.after) else { break };
            query.after.clone_from(&last.row.id);
            for stored in &rows {
                let run = State::read_for(viewer, stored).map(|state| view(stored, &state.filter(matches)?));
                found.extend(run.transpose().map(|run| (stored.row.id.clone(), run)));
            }
        }
        Ok(found)
    }
}

fn tenants_of(viewer: &Actor) -> Tenants {
    if viewer.spans_tenants() { Tenants::All } else { Tenants::Only(viewer.tenant().map(str::to_owned)) }
}
