use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::fmt;
use std::future::ready;
use std::ops::Bound;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::search::{self, Term};
use super::storage::Answer;
use super::{AuditQuery, Commit, Phase, Piece, RunQuery, Storage, StoredRun, Tenants, native_store};
use crate::gate::audit::AuditRecord;
use crate::support::Timestamp;

/// How many ended runs an agent without a store of its own remembers.
const ENDED_RUNS_BY_DEFAULT: usize = 1000;

/// A store that lasts as long as the process. Clones share it.
///
/// It keeps every run until it is purged, and every audit record.
#[derive(Clone, Default)]
pub struct MemoryStore {
    storage: Arc<Memory>,
}

native_store!(MemoryStore);

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").field("runs", &self.storage.contents().runs.len()).finish_non_exhaustive()
    }
}

/// The store of an agent that was given none. Nobody purges it or reads its trail, so it keeps only the latest
/// ended runs and no records.
pub(crate) fn default_store() -> Arc<dyn Storage> {
    Arc::new(Memory(Mutex::new(Contents { forgetful: true, ..Contents::default() })))
}

#[derive(Default)]
struct Memory(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    runs: HashMap<Arc<str>, Held>,
    /// The ids on each shelf. No shelf is empty.
    shelves: HashMap<Shelf, BTreeSet<Arc<str>>>,
    trail: Vec<AuditRecord>,
    forgetful: bool,
    /// If forgetful, the ids of the ended runs, in the order in which they ended.
    ended: VecDeque<Arc<str>>,
}

struct Held {
    /// Without its state.
    run: StoredRun,
    pieces: BTreeMap<u64, Piece>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shelf {
    Phase(Phase),
    Term(Term),
}

fn shelves_of(run: &StoredRun) -> impl Iterator<Item = Shelf> + use<> {
    search::terms_of(run).into_iter().map(Shelf::Term).chain([Shelf::Phase(run.phase)])
}

impl Held {
    fn joined(&self, brief: bool) -> StoredRun {
        let pieces = self.pieces.values().filter(|piece| !(brief && piece.transcript));
        self.run.with_state(pieces.map(|piece| piece.text.as_str()).collect())
    }
}

impl Contents {
    fn commit(&mut self, Commit { run, replace_all, pieces, removed, records }: &Commit) -> bool {
        let stored = self.runs.get(run.id.as_str()).map_or(0, |held| held.run.revision);
        if run.revision.checked_sub(1) != Some(stored) {
            return false;
        }
        let before = self.remove(&run.id);
        let had_ended = before.as_ref().is_some_and(|held| held.run.phase == Phase::Ended);
        let mut kept = before.filter(|_| !replace_all).map(|held| held.pieces).unwrap_or_default();
        for key in removed {
            kept.remove(key);
        }
        kept.extend(pieces.iter().map(|piece| (piece.key, piece.clone())));

        let id = Arc::<str>::from(run.id.as_str());
        for shelf in shelves_of(run) {
            self.shelves.entry(shelf).or_default().insert(id.clone());
        }
        self.runs.insert(id.clone(), Held { run: run.with_state(String::new()), pieces: kept });
        self.record(records);
        if self.forgetful && run.phase == Phase::Ended && !had_ended {
            self.ended.push_back(id);
            self.forget_the_oldest();
        }
        true
    }

    fn forget_the_oldest(&mut self) {
        if self.ended.len() > ENDED_RUNS_BY_DEFAULT
            && let Some(id) = self.ended.pop_front()
            && self.runs.get(&id).is_some_and(|held| held.run.phase == Phase::Ended)
        {
            self.remove(&id);
        }
    }

    fn remove(&mut self, id: &str) -> Option<Held> {
        let held = self.runs.remove(id)?;
        for shelf in shelves_of(&held.run) {
            if self.shelves.get_mut(&shelf).is_some_and(|ids| ids.remove(id) && ids.is_empty()) {
                self.shelves.remove(&shelf);
            }
        }
        Some(held)
    }

    fn record(&mut self, records: &[AuditRecord]) {
        if !self.forgetful {
            self.trail.extend_from_slice(records);
        }
    }

    fn list(&self, query: &RunQuery) -> Vec<StoredRun> {
        let shelves =
            search::terms_for(query, &query.keys).into_iter().map(Shelf::Term).chain([Shelf::Phase(query.phase)]);
        let shortest = shelves.map(|shelf| self.shelves.get(&shelf)).min_by_key(|ids| ids.map_or(0, BTreeSet::len));
        let Some(Some(ids)) = shortest else { return Vec::new() };
        let later = ids.range::<str, _>((Bound::Excluded(query.after.as_str()), Bound::Unbounded));
        let matching = later.filter_map(|id| self.runs.get(id)).filter(|held| search::matches(query, &held.run));
        matching.take(query.limit as usize).map(|held| held.joined(query.brief)).collect()
    }

    fn purge(&mut self, tenants: &Tenants, before: Timestamp) -> u64 {
        let is_due = |run: &StoredRun| {
            Phase::PURGEABLE.contains(&run.phase) && run.saved < before && tenants.includes(run.tenant.as_deref())
        };
        let due: Vec<_> = self.runs.iter().filter(|(_, held)| is_due(&held.run)).map(|(id, _)| id.clone()).collect();
        due.iter().filter_map(|id| self.remove(id)).count() as u64
    }

    fn audit(&self, tenants: &Tenants, query: &AuditQuery) -> Vec<(u64, AuditRecord)> {
        let index = |position: u64| usize::try_from(position).unwrap_or(usize::MAX);
        let end = query.before.map_or(usize::MAX, |before| index(before.saturating_sub(1)));
        let within = self.trail.iter().enumerate().take(end).skip(index(query.after));
        let matching = within.filter(|(_, record)| {
            tenants.includes(record.tenant.as_deref())
                && query.kind.is_none_or(|kind| kind == record.kind)
                && (query.run.is_none() || record.run == query.run)
        });
        let (numbered, limit) =
            (matching.map(|(index, record)| (index as u64 + 1, record.clone())), query.limit as usize);
        if query.before.is_some() { numbered.rev().take(limit).collect() } else { numbered.take(limit).collect() }
    }
}

impl Memory {
    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn answer<T: Send + 'static>(&self, work: impl FnOnce(&mut Contents) -> T) -> Answer<'_, T> {
        Box::pin(ready(Ok(work(&mut self.contents()))))
    }
}

impl Storage for Memory {
    fn commit<'a>(&'a self, commit: &'a Commit) -> Answer<'a, bool> {
        self.answer(|contents| contents.commit(commit))
    }

    fn load<'a>(&'a self, id: &'a str) -> Answer<'a, Option<StoredRun>> {
        self.answer(|contents| contents.runs.get(id).map(|held| held.joined(false)))
    }

    fn list<'a>(&'a self, query: &'a RunQuery) -> Answer<'a, Vec<StoredRun>> {
        self.answer(|contents| contents.list(query))
    }

    fn record<'a>(&'a self, record: &'a AuditRecord) -> Answer<'a, ()> {
        self.answer(|contents| contents.record(std::slice::from_ref(record)))
    }

    fn purge<'a>(&'a self, tenants: &'a Tenants, before: Timestamp) -> Answer<'a, u64> {
        self.answer(|contents| contents.purge(tenants, before))
    }

    fn audit<'a>(&'a self, tenants: &'a Tenants, query: &'a AuditQuery) -> Answer<'a, Vec<(u64, AuditRecord)>> {
        self.answer(|contents| contents.audit(tenants, query))
    }
}
