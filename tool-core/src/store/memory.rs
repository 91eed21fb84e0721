//! The stores that last as long as the process.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::fmt;
use std::ops::Bound;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::erased::forward_store;
use super::search::{self, Term};
use super::watchers::Watchers;
use super::{
    AuditQuery, Commit, Phase, RunChange, RunQuery, RunRow, Store, StoreError, StoredRun, StoredThread, Tenants,
    ThreadChange, ThreadKey, ThreadQuery, ThreadRow,
};
use crate::gate::audit::AuditRecord;
use crate::support::Timestamp;

/// How many ended runs an agent without a store of its own remembers.
const ENDED_RUNS_BY_DEFAULT: usize = 1000;

/// A store that lasts as long as the process. Clones share it.
///
/// It keeps every run and thread until it is purged, and every audit record.
#[derive(Clone, Default)]
pub struct MemoryStore {
    inner: Arc<Memory>,
}

forward_store!(MemoryStore, to.inner);

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").field("runs", &self.inner.contents().runs.by_id.len()).finish_non_exhaustive()
    }
}

/// The store of an agent that was given none. Nobody purges it or reads its trail, so it keeps only the latest
/// ended runs and no records. Threads stay.
pub(crate) fn default_store() -> Arc<dyn super::DynStore> {
    Arc::new(Memory { forgetful: true, ..Memory::default() })
}

#[derive(Default)]
struct Memory {
    contents: Mutex<Contents>,
    watchers: Watchers,
    forgetful: bool,
}

#[derive(Default)]
struct Contents {
    runs: StoredRuns,
    threads: Threads,
    trail: Vec<AuditRecord>,
}

impl Memory {
    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Store for Memory {
    async fn commit(&self, Commit { run, thread, records }: &Commit) -> Result<bool, StoreError> {
        let mut contents = self.contents();
        let holds = run.as_ref().is_none_or(|run| contents.runs.is_next(&run.row))
            && thread.as_ref().is_none_or(|thread| contents.threads.is_next(thread));
        if !holds {
            return Ok(false);
        }
        if let Some(run) = run {
            contents.runs.apply(run, self.forgetful);
        }
        if let Some(thread) = thread {
            contents.threads.apply(thread);
            self.watchers.wake(&thread.row().key.id());
        }
        if !self.forgetful {
            contents.trail.extend_from_slice(records);
        }
        Ok(true)
    }

    async fn load(&self, id: &str) -> Result<Option<StoredRun>, StoreError> {
        let contents = self.contents();
        Ok(contents.runs.by_id.get(id).map(|run| copy_of(run, |_| true)))
    }

    async fn list(&self, query: &RunQuery) -> Result<Vec<StoredRun>, StoreError> {
        let contents = self.contents();
        let page = contents.runs.matching(query).take(query.limit as usize);
        Ok(page.map(|run| copy_of(run, |entry| query.entries && !entry.transcript)).collect())
    }

    async fn count(&self, query: &RunQuery) -> Result<u64, StoreError> {
        Ok(self.contents().runs.matching(query).take(index(query.count_up_to)).count() as u64)
    }

    async fn renew(&self, id: &str, due: Timestamp) -> Result<Option<u64>, StoreError> {
        Ok(self.contents().runs.by_id.get_mut(id).map(|run| {
            run.row.due = run.row.due.and(Some(due));
            run.row.revision
        }))
    }

    async fn load_thread(&self, key: &ThreadKey, from: u64) -> Result<Option<StoredThread>, StoreError> {
        Ok(self.contents().threads.by_key.get(key).map(|thread| tail_of(thread, from)))
    }

    async fn threads(&self, query: &ThreadQuery) -> Result<Vec<StoredThread>, StoreError> {
        Ok(self.contents().threads.page(query))
    }

    async fn thread_changed(&self, key: &ThreadKey, revision: u64) {
        self.watchers.wait(self, key, revision).await;
    }

    async fn purge(&self, tenants: &Tenants, before: Timestamp) -> Result<u64, StoreError> {
        let Contents { runs, threads, .. } = &mut *self.contents();
        let purged = runs.purge(tenants, before);
        let is_old = |row: &&ThreadRow| {
            row.saved < before
                && tenants.includes(row.key.tenant.as_deref())
                && !runs.by_id.contains_key(row.run.as_str())
        };
        let old = threads.by_key.values().map(|thread| &thread.row).filter(is_old);
        for key in old.map(|row| row.key.clone()).collect::<Vec<_>>() {
            threads.remove(&key);
        }
        Ok(purged)
    }

    async fn audit(&self, query: &AuditQuery) -> Result<Vec<(u64, AuditRecord)>, StoreError> {
        let contents = self.contents();
        let end = query.before.map_or(usize::MAX, |before| index(before.saturating_sub(1)));
        let within = contents.trail.iter().enumerate().take(end).skip(index(query.after));
        let matching = within.filter(|(_, record)| {
            query.tenants.includes(record.tenant.as_deref())
                && query.kind.is_none_or(|kind| kind == record.kind)
                && (query.run.is_none() || record.run == query.run)
        });
        let numbered = matching.map(|(index, record)| (index as u64 + 1, record.clone()));
        let limit = query.limit as usize;
        Ok(if query.before.is_some() { numbered.rev().take(limit).collect() } else { numbered.take(limit).collect() })
    }
}

fn index(position: u64) -> usize {
    usize::try_from(position).unwrap_or(usize::MAX)
}

/// Leaves the summary out, as the other stores do.
fn copy_of(run: &StoredRun, is_wanted: impl FnMut(&&super::Entry) -> bool) -> StoredRun {
    StoredRun {
        row: RunRow { summary: String::new(), ..run.row.clone() },
        head: run.head.clone(),
        entries: run.entries.iter().filter(is_wanted).cloned().collect(),
    }
}

fn tail_of(thread: &StoredThread, from: u64) -> StoredThread {
    let entries = thread.entries.get(index(from)..).unwrap_or_default().to_vec();
    StoredThread { row: thread.row.clone(), head: thread.head.clone(), entries }
}

#[derive(Default)]
struct StoredRuns {
    by_id: HashMap<Arc<str>, StoredRun>,
    /// The ids on each shelf. No shelf is empty.
    shelves: HashMap<Shelf, BTreeSet<Arc<str>>>,
    /// In a forgetful store, the ids of the ended runs, in the order in which they ended.
    ended: VecDeque<Arc<str>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shelf {
    Phase(Phase),
    Term(Term),
}

fn shelves_of(run: &RunRow) -> impl Iterator<Item = Shelf> + use<> {
    search::terms_of(run).into_iter().map(Shelf::Term).chain([Shelf::Phase(run.phase)])
}

impl StoredRuns {
    fn is_next(&self, row: &RunRow) -> bool {
        row.revision.checked_sub(1) == Some(self.by_id.get(row.id.as_str()).map_or(0, |run| run.row.revision))
    }

    fn apply(&mut self, RunChange { row, head, keep, append }: &RunChange, forgetful: bool) {
        let before = self.remove(&row.id);
        let had_ended = before.as_ref().is_some_and(|run| run.row.phase == Phase::Ended);
        let mut entries = before.map(|run| run.entries).unwrap_or_default();
        entries.truncate(index(*keep));
        entries.extend_from_slice(append);

        let id = Arc::<str>::from(row.id.as_str());
        for shelf in shelves_of(row) {
            self.shelves.entry(shelf).or_default().insert(id.clone());
        }
        self.by_id.insert(id.clone(), StoredRun { row: row.clone(), head: head.clone(), entries });
        if forgetful && row.phase == Phase::Ended && !had_ended {
            self.ended.push_back(id);
            self.forget_the_oldest();
        }
    }

    fn forget_the_oldest(&mut self) {
        if self.ended.len() > ENDED_RUNS_BY_DEFAULT
            && let Some(id) = self.ended.pop_front()
            && self.by_id.get(&id).is_some_and(|run| run.row.phase == Phase::Ended)
        {
            self.remove(&id);
        }
    }

    fn remove(&mut self, id: &str) -> Option<StoredRun> {
        let run = self.by_id.remove(id)?;
        for shelf in shelves_of(&run.row) {
            if self.shelves.get_mut(&shelf).is_some_and(|ids| ids.remove(id) && ids.is_empty()) {
                self.shelves.remove(&shelf);
            }
        }
        Some(run)
    }

    /// Walks the shortest shelf that holds every match.
    fn matching<'a>(&'a self, query: &'a RunQuery) -> impl Iterator<Item = &'a StoredRun> {
        let shelves = search::terms_for(query).into_iter().map(Shelf::Term).chain([Shelf::Phase(query.phase)]);
        let shortest = shelves.map(|shelf| self.shelves.get(&shelf)).min_by_key(|ids| ids.map_or(0, BTreeSet::len));
        let later = (Bound::Excluded(query.after.as_str()), Bound::Unbounded);
        let ids = shortest.flatten().into_iter().flat_map(move |ids| ids.range::<str, _>(later));
        ids.filter_map(|id| self.by_id.get(id)).filter(|run| {
            search::matches(query, &run.row) && query.containing.iter().all(|text| run.row.summary.contains(text))
        })
    }

    fn purge(&mut self, tenants: &Tenants, before: Timestamp) -> u64 {
        let is_old = |row: &RunRow| {
            Phase::PURGEABLE.contains(&row.phase) && row.saved < before && tenants.includes(row.tenant.as_deref())
        };
        let old: Vec<_> = self.by_id.iter().filter(|(_, run)| is_old(&run.row)).map(|(id, _)| id.clone()).collect();
        old.iter().filter_map(|id| self.remove(id)).count() as u64
    }
}

/// A tenant, and an id in it.
type Owner = (Option<String>, String);

#[derive(Default)]
struct Threads {
    by_key: HashMap<ThreadKey, StoredThread>,
    /// The `(saved, name)` of each thread, by tenant and owner. No set is empty.
    by_owner: HashMap<Owner, BTreeSet<(Timestamp, String)>>,
}

impl Threads {
    fn is_next(&self, change: &ThreadChange) -> bool {
        let row = change.row();
        match self.by_key.get(&row.key) {
            Some(stored) => stored.row.life == row.life && row.revision.checked_sub(1) == Some(stored.row.revision),
            None => row.revision == 1 && matches!(change, ThreadChange::Save { .. }),
        }
    }

    fn apply(&mut self, change: &ThreadChange) {
        let before = self.remove(&change.row().key);
        let ThreadChange::Save { row, head, append, .. } = change else { return };
        let mut entries = before.map(|thread| thread.entries).unwrap_or_default();
        entries.extend_from_slice(append);
        let ThreadKey { tenant, owner, name } = row.key.clone();
        self.by_owner.entry((tenant, owner)).or_default().insert((row.saved, name));
        self.by_key.insert(row.key.clone(), StoredThread { row: row.clone(), head: head.clone(), entries });
    }

    fn remove(&mut self, key: &ThreadKey) -> Option<StoredThread> {
        let thread = self.by_key.remove(key)?;
        let (owner, place) = ((key.tenant.clone(), key.owner.clone()), (thread.row.saved, key.name.clone()));
        if self.by_owner.get_mut(&owner).is_some_and(|places| places.remove(&place) && places.is_empty()) {
            self.by_owner.remove(&owner);
        }
        Some(thread)
    }

    fn page(&self, ThreadQuery { tenant, owner, after, limit }: &ThreadQuery) -> Vec<StoredThread> {
        let Some(places) = self.by_owner.get(&(tenant.clone(), owner.clone())) else { return Vec::new() };
        let earlier = places.range((Bound::Unbounded, after.as_ref().map_or(Bound::Unbounded, Bound::Excluded)));
        let keys = earlier.rev().take(*limit as usize).map(|(_, name)| ThreadKey {
            tenant: tenant.clone(),
            owner: owner.clone(),
            name: name.clone(),
        });
        keys.filter_map(|key| self.by_key.get(&key)).map(|thread| tail_of(thread, u64::MAX)).collect()
    }
}
