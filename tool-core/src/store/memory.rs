use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::ops::Bound;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{AuditQuery, Phase, RunQuery, RunStore, StoreError, StoredRun};
use crate::gate::audit::{AuditLog, AuditRecord};
use crate::support::Timestamp;

/// A store that lasts as long as the process. Clones share it.
#[derive(Debug, Clone, Default)]
pub struct MemoryStore(Arc<Mutex<Contents>>);

#[derive(Debug, Default)]
struct Contents {
    /// By phase, so that listing one phase does not walk the others.
    runs: HashMap<Phase, BTreeMap<String, StoredRun>>,
    trail: Vec<AuditRecord>,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Contents {
    fn find(&self, id: &str) -> Option<&StoredRun> {
        self.runs.values().find_map(|runs| runs.get(id))
    }
}

impl AuditLog for MemoryStore {
    async fn record(&self, record: &AuditRecord) -> Result<(), Box<dyn Error + Send + Sync>> {
        self.contents().trail.push(record.clone());
        Ok(())
    }
}

impl RunStore for MemoryStore {
    async fn save(&self, run: &StoredRun) -> Result<bool, StoreError> {
        let mut contents = self.contents();
        if run.revision.checked_sub(1) != Some(contents.find(&run.id).map_or(0, |stored| stored.revision)) {
            return Ok(false);
        }
        for runs in contents.runs.values_mut() {
            runs.remove(&run.id);
        }
        contents.runs.entry(run.phase).or_default().insert(run.id.clone(), run.clone());
        Ok(true)
    }

    async fn load(&self, id: &str) -> Result<Option<StoredRun>, StoreError> {
        Ok(self.contents().find(id).cloned())
    }

    async fn list(&self, query: &RunQuery) -> Result<Vec<StoredRun>, StoreError> {
        let contents = self.contents();
        let Some(runs) = contents.runs.get(&query.phase) else { return Ok(Vec::new()) };
        let later = runs.range::<str, _>((Bound::Excluded(query.after.as_str()), Bound::Unbounded)).map(|(_, run)| run);
        let owned = later.filter(|run| query.owner.is_none() || run.owner == query.owner);
        Ok(owned.take(query.limit as usize).cloned().collect())
    }

    async fn purge(&self, before: Timestamp) -> Result<u64, StoreError> {
        let mut contents = self.contents();
        let purgeable = contents.runs.iter_mut().filter(|(phase, _)| matches!(phase, Phase::Suspended | Phase::Ended));
        Ok(purgeable.map(|(_, runs)| runs.extract_if(.., |_, run| run.saved < before).count() as u64).sum())
    }

    async fn audit(&self, query: &AuditQuery) -> Result<Vec<(u64, AuditRecord)>, StoreError> {
        let contents = self.contents();
        let later = (1..).zip(&contents.trail).skip(query.after.try_into().unwrap_or(usize::MAX));
        let matching = later.filter(|(_, record)| {
            query.kind.is_none_or(|kind| kind == record.kind) && (query.run.is_none() || record.run == query.run)
        });
        Ok(matching.take(query.limit as usize).map(|(position, record)| (position, record.clone())).collect())
    }
}
