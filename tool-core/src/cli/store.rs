//! The store that `--store` names.

use std::sync::Arc;

use tokio::sync::OnceCell;

use super::Terminal;
use crate::gate::audit::AuditRecord;
use crate::store::any::StoreLocation;
use crate::store::{
    AnyStore, AuditQuery, Commit, MemoryStore, RunQuery, SqliteStore, Store, StoreError, StoredRun, StoredThread,
    Tenants, ThreadKey, ThreadQuery,
};
use crate::support::Timestamp;

const DEFAULT_FILE: &str = "tool-core.db";

/// Opens the store once, and only if it is needed. It tells the operator of a lost record.
pub(super) struct LazyStore {
    location: StoreLocation,
    opened: OnceCell<AnyStore>,
    terminal: Arc<Terminal>,
}

impl LazyStore {
    pub(super) fn new(location: Option<StoreLocation>, terminal: Arc<Terminal>) -> Self {
        let location = location.unwrap_or_else(|| StoreLocation::File(DEFAULT_FILE.into()));
        Self { location, opened: OnceCell::new(), terminal }
    }

    /// Creates the store if it is not there.
    pub(super) async fn open(&self) -> Result<&AnyStore, StoreError> {
        self.opened.get_or_try_init(|| self.location.open()).await
    }

    /// Creates no file: one that is not there reads as an empty store.
    pub(super) async fn open_existing(&self) -> Result<&AnyStore, StoreError> {
        let StoreLocation::File(path) = &self.location else { return self.open().await };
        let open = async || {
            Ok(SqliteStore::open_existing(path).await?.map(AnyStore::sqlite).unwrap_or_else(|| {
                self.terminal.note(format!("there is no store at {}; `--store` names another", path.display()));
                AnyStore::new(MemoryStore::new(), |_| Box::pin(async {}))
            }))
        };
        self.opened.get_or_try_init(open).await
    }

    /// Leaves SQLite's data in one file, which is what people copy.
    pub(super) async fn close(&self) {
        if let Some(store) = self.opened.get() {
            store.close().await;
        }
    }
}

impl Store for LazyStore {
    async fn commit(&self, commit: &Commit) -> Result<bool, StoreError> {
        self.open().await?.commit(commit).await
    }

    async fn load(&self, id: &str) -> Result<Option<StoredRun>, StoreError> {
        self.open().await?.load(id).await
    }

    async fn list(&self, query: &RunQuery) -> Result<Vec<StoredRun>, StoreError> {
        self.open().await?.list(query).await
    }

    async fn count(&self, query: &RunQuery) -> Result<u64, StoreError> {
        self.open().await?.count(query).await
    }

    async fn renew(&self, id: &str, due: Timestamp) -> Result<Option<u64>, StoreError> {
        self.open().await?.renew(id, due).await
    }

    async fn load_thread(&self, key: &ThreadKey, from: u64) -> Result<Option<StoredThread>, StoreError> {
        self.open().await?.load_thread(key, from).await
    }

    async fn threads(&self, query: &ThreadQuery) -> Result<Vec<StoredThread>, StoreError> {
        self.open().await?.threads(query).await
    }

    async fn thread_changed(&self, key: &ThreadKey, revision: u64) {
        // The read that follows reports a store that cannot be opened.
        if let Ok(store) = self.open().await {
            store.thread_changed(key, revision).await;
        }
    }

    async fn purge(&self, tenants: &Tenants, before: Timestamp) -> Result<u64, StoreError> {
        self.open().await?.purge(tenants, before).await
    }

    async fn record(&self, record: &AuditRecord) -> Result<(), StoreError> {
        let stored = async { self.open().await?.record(record).await }.await;
        stored.inspect_err(|error| self.terminal.warn(format!("an audit record could not be stored: {error}")))
    }

    async fn audit(&self, query: &AuditQuery) -> Result<Vec<(u64, AuditRecord)>, StoreError> {
        self.open().await?.audit(query).await
    }
}
