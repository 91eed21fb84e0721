//! The store that either database makes of the tables.

use std::sync::Arc;

use super::database::Database;
use super::{commit, purge, runs, threads, trail};
use crate::gate::audit::AuditRecord;
use crate::store::watchers::Watchers;
use crate::store::{
    AuditQuery, Commit, RunQuery, Store, StoreError, StoredRun, StoredThread, Tenants, ThreadChange, ThreadKey,
    ThreadQuery,
};
use crate::support::Timestamp;

pub(in crate::store) struct SqlStore<D> {
    pub(in crate::store) database: D,
    watchers: Arc<Watchers>,
}

impl<D> SqlStore<D> {
    pub(in crate::store) fn new(database: D) -> Self {
        Self { database, watchers: Arc::default() }
    }
}

impl<D: Database> Store for SqlStore<D> {
    async fn commit(&self, commit: &Commit) -> Result<bool, StoreError> {
        if !commit::commit(&self.database, commit).await? {
            return Ok(false);
        }
        if let Some(thread) = commit.thread.as_ref().map(|change| change.row().key.id()) {
            self.watchers.wake(&thread);
            self.database.announce(thread);
        }
        let replaces_run = commit.run.as_ref().is_some_and(|run| run.row.revision > 1);
        if replaces_run || matches!(commit.thread, Some(ThreadChange::Delete { .. })) {
            self.database.scrub_soon();
        }
        Ok(true)
    }

    async fn load(&self, id: &str) -> Result<Option<StoredRun>, StoreError> {
        runs::load(&self.database, id).await
    }

    async fn list(&self, query: &RunQuery) -> Result<Vec<StoredRun>, StoreError> {
        runs::list(&self.database, query).await
    }

    async fn count(&self, query: &RunQuery) -> Result<u64, StoreError> {
        runs::count(&self.database, query).await
    }

    async fn renew(&self, id: &str, due: Timestamp) -> Result<Option<u64>, StoreError> {
        runs::renew(&self.database, id, due).await
    }

    async fn load_thread(&self, key: &ThreadKey, from: u64) -> Result<Option<StoredThread>, StoreError> {
        threads::load(&self.database, key, from).await
    }

    async fn threads(&self, query: &ThreadQuery) -> Result<Vec<StoredThread>, StoreError> {
        threads::list(&self.database, query).await
    }

    async fn thread_changed(&self, key: &ThreadKey, revision: u64) {
        self.database.listen(&self.watchers);
        self.watchers.wait(self, key, revision).await;
    }

    async fn purge(&self, tenants: &Tenants, before: Timestamp) -> Result<u64, StoreError> {
        let purged = purge::purge(&self.database, tenants, before).await?;
        self.database.scrub().await?;
        Ok(purged)
    }

    async fn audit(&self, query: &AuditQuery) -> Result<Vec<(u64, AuditRecord)>, StoreError> {
        trail::page(&self.database, query).await
    }
}
