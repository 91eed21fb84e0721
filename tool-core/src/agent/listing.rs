//! Stored runs and the audit trail, as far as an actor may see them.

use super::digest;
use super::journal::{amendment, keys_of, tool_key};
use super::open::Found;
use super::pending::PendingRun;
use super::receipt::Receipt;
use super::setup::Agent;
use super::unsettled::UnsettledRun;
use crate::gate::Actor;
use crate::gate::audit::AuditRecord;
use crate::label::Label;
use crate::store::{AuditQuery, Commit, Phase, RunQuery, StoreError, StoredRun, Tenants};
use crate::support::Timestamp;

/// How many words a search takes, and how long each may be.
const SEARCH_WORDS: usize = 8;
const SEARCH_WORD_BYTES: usize = 256;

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

/// Which runs or threads to list, and how many. The default is the first 100.
///
/// ```
/// use tool_core::approval::Page;
///
/// let page = Page::new().with_tool("refund").with_metadata("ticket", "T-7").with_limit(20);
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Page {
    pub(super) after: String,
    pub(super) limit: u32,
    pub(super) keys: Vec<String>,
    pub(super) words: Vec<String>,
}

impl Page {
    /// The first 100.
    pub fn new() -> Self {
        Self { after: String::new(), limit: 100, keys: Vec::new(), words: Vec::new() }
    }

    /// Starts after the page that gave this cursor. For runs it is the last one's id, which need not be stored any more.
    pub fn after(self, cursor: impl Into<String>) -> Self {
        Self { after: cursor.into(), ..self }
    }

    /// Holds this many at most, and at least one.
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

    /// Only waiting runs in which each word of `text` occurs, in any letter case: in the id, the owner, the metadata,
    /// or an open call's tool, preview or arguments. It takes eight words, and searches 16 KiB of each run.
    ///
    /// Unlike the other filters it has no index, so the store reads that text of all the viewer's waiting runs.
    pub fn containing(mut self, text: &str) -> Self {
        let words =
            text.split_whitespace().map(|word| word[..word.floor_char_boundary(SEARCH_WORD_BYTES)].to_lowercase());
        self.words.extend(words.take(SEARCH_WORDS.saturating_sub(self.words.len())));
        self
    }

    /// What to ask the store for the runs in `phase` that `viewer` may see.
    pub(super) fn query(&self, viewer: &Actor, phase: Phase) -> RunQuery {
        let mut query = RunQuery::new(phase);
        query.owner = viewer.id().filter(|_| !viewer.has_permission(Actor::APPROVER)).map(str::to_owned);
        (query.tenants, query.after) = (tenants_of(viewer), self.after.clone());
        (query.keys, query.containing) = (self.keys.clone(), self.words.clone());
        query.limit = self.limit.saturating_add(1).min(256);
        query
    }
}

impl Default for Page {
    fn default() -> Self {
        Self::new()
    }
}

/// Makes what a list shows of a stored run, if it shows that run.
type ToListed<'a, T> = dyn Fn(StoredRun) -> Result<Option<T>, StoreError> + Sync + 'a;

fn pending_of(found: &Found) -> Option<PendingRun> {
    PendingRun::of(&found.row().id, &found.state)
}

impl Agent {
    /// One page of the suspended runs that `viewer` may decide: their own or, for an admin or a holder of
    /// [`Actor::APPROVER`], their tenant's. The anonymous actor sees none. Its cost does not grow with the number of runs.
    pub async fn pending(&self, viewer: &Actor, page: &Page) -> Result<Listing<PendingRun>, StoreError> {
        self.list(viewer, page, [Phase::Suspended, Phase::Unsettled], pending_of).await
    }

    /// How many runs [`pending`](Self::pending) lists on `page` and all later ones, counting no further than `most`.
    /// The store reads a row for each.
    pub async fn count_pending(&self, viewer: &Actor, page: &Page, most: u64) -> Result<u64, StoreError> {
        if viewer.id().is_none() {
            return Ok(0);
        }
        let suspended =
            self.store.count(&RunQuery { count_up_to: most, ..page.query(viewer, Phase::Suspended) }).await?;
        let mut unsettled =
            RunQuery { count_up_to: most.saturating_sub(suspended), ..page.query(viewer, Phase::Unsettled) };
        // Only a run that waits has a summary, and every summary has a line break.
        unsettled.containing.push("\n".to_owned());
        Ok(suspended + self.store.count(&unsettled).await?)
    }

    /// The run with this id, if it is among [`pending`](Self::pending).
    pub async fn pending_run(&self, run: &str, viewer: &Actor) -> Result<Option<PendingRun>, StoreError> {
        Ok(self.find(run, viewer).await?.as_ref().and_then(pending_of))
    }

    /// One page of the runs that `viewer` may settle: those with a write whose outcome is unknown, and those that
    /// are stored and have neither ended nor stopped for approval. A thread's run that is simply working is left out.
    pub async fn unsettled(&self, viewer: &Actor, page: &Page) -> Result<Listing<UnsettledRun>, StoreError> {
        self.list(viewer, page, [Phase::Unsettled, Phase::Running], UnsettledRun::of).await
    }

    /// The run with this id, if it is among [`unsettled`](Self::unsettled).
    pub async fn unsettled_run(&self, run: &str, viewer: &Actor) -> Result<Option<UnsettledRun>, StoreError> {
        Ok(self.find(run, viewer).await?.as_ref().and_then(UnsettledRun::of))
    }

    /// The receipt of a stored run, if `viewer` is its owner or may decide its owner's runs.
    pub async fn receipt(&self, run: &str, viewer: &Actor) -> Result<Option<Receipt>, StoreError> {
        Ok(self.find(run, viewer).await?.map(|found| Receipt::of(run, &found.state)))
    }

    /// The answer of a run outside a thread that someone else decided, or that was decided on the review page. It is
    /// kept until its owner takes it here, or the run is purged. It comes with [its label](crate::Outcome::answer_label).
    pub async fn take_answer(&self, run: &str, owner: &Actor) -> Result<Option<(String, Label)>, StoreError> {
        let Some(mut found) = self.find(run, owner).await?.filter(|it| it.state.owner().identity() == owner.identity())
        else {
            return Ok(None);
        };
        let answer = found.state.kept_answer.take();
        if answer.is_some() {
            self.commit_alone(Commit { run: Some(amendment(&found.stored, &found.state)), ..Commit::default() })
                .await?;
        }
        Ok(answer.map(|answer| *answer))
    }

    /// One page of the store's audit trail, within the tenant of `viewer`, who must be an admin or hold
    /// [`Actor::APPROVER`]. Anyone else gets no records.
    pub async fn audit(&self, viewer: &Actor, query: &AuditQuery) -> Result<Vec<(u64, AuditRecord)>, StoreError> {
        if !viewer.has_permission(Actor::APPROVER) {
            return Ok(Vec::new());
        }
        let mut query = query.clone();
        if !viewer.spans_tenants() {
            query.tenants = tenants_of(viewer);
        }
        let mut records = self.store.audit(&query).await?;
        records.retain(|(_, record)| viewer.reaches(record.tenant.as_deref()));
        Ok(records)
    }

    /// Deletes the suspended and ended runs, and the idle threads, last saved before this time, and counts the runs.
    ///
    /// It keeps to the tenant of `admin`, and an actor who is no admin deletes nothing. It skips a run with a write
    /// in doubt, or with a person's release that has not ended.
    pub async fn purge(&self, admin: &Actor, before: Timestamp) -> Result<u64, StoreError> {
        if admin.is_admin() { self.store.purge(&tenants_of(admin), before).await } else { Ok(0) }
    }

    async fn list<T>(
        &self,
        viewer: &Actor,
        page: &Page,
        phases: [Phase; 2],
        view: fn(&Found) -> Option<T>,
    ) -> Result<Listing<T>, StoreError> {
        let has_keys =
            |found: &Found| page.keys.is_empty() || page.keys.iter().all(|key| keys_of(&found.state).contains(key));
        let read = |stored| Ok(self.read_for(viewer, stored)?.filter(has_keys).as_ref().and_then(view));
        self.list_with(viewer, page, phases, true, &read).await
    }

    /// Without `entries`, the store gives `read` only each run's row and head.
    pub(super) async fn list_with<T>(
        &self,
        viewer: &Actor,
        page: &Page,
        phases: [Phase; 2],
        entries: bool,
        read: &ToListed<'_, T>,
    ) -> Result<Listing<T>, StoreError> {
        let mut found = Vec::new();
        for phase in phases.into_iter().filter(|_| viewer.id().is_some()) {
            let query = RunQuery { entries, ..page.query(viewer, phase) };
            found.extend(self.list_phase(query, page, read).await?);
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

    /// More than a page holds, if there are that many. A phase also has runs of which there is no view.
    async fn list_phase<T>(
        &self,
        mut query: RunQuery,
        page: &Page,
        read: &ToListed<'_, T>,
    ) -> Result<Vec<(String, Result<T, StoreError>)>, StoreError> {
        let mut listed = Vec::new();
        while listed.len() <= page.limit as usize {
            let rows = self.store.list(&query).await?;
            let Some(last) = rows.last().filter(|last| last.row.id > query.after) else { break };
            query.after.clone_from(&last.row.id);
            // Asking again after a page that is not full would have a search read the remaining runs twice.
            let is_last = rows.len() < query.limit as usize;
            for stored in rows {
                let id = stored.row.id.clone();
                listed.extend(read(stored).transpose().map(|run| (id, run)));
            }
            if is_last {
                break;
            }
        }
        Ok(listed)
    }
}

fn tenants_of(viewer: &Actor) -> Tenants {
    if viewer.spans_tenants() { Tenants::All } else { Tenants::Only(viewer.tenant().map(str::to_owned)) }
}
