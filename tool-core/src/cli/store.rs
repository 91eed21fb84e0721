//! The store that `--store` names.

use std::error::Error;
use std::sync::Arc;

use tokio::sync::OnceCell;

use super::Terminal;
use crate::gate::audit::{AuditLog, AuditRecord};
use crate::store::any::Location;
use crate::store::{AnyStore, MemoryStore, SqliteStore, StoreError};

const DEFAULT_FILE: &str = "tool-core.db";

/// Opens the store once, and only if it is needed. As an audit log it tells the operator of a lost record.
pub(super) struct LazyStore {
    location: Location,
    opened: OnceCell<AnyStore>,
    terminal: Arc<Terminal>,
}

impl LazyStore {
    pub(super) fn new(location: Option<Location>, terminal: Arc<Terminal>) -> Self {
        let location = location.unwrap_or_else(|| Location::File(DEFAULT_FILE.into()));
        Self { location, opened: OnceCell::new(), terminal }
    }

    /// Creates the store if it is not there.
    pub(super) async fn open(&self) -> Result<&AnyStore, StoreError> {
        self.opened.get_or_try_init(|| self.location.open()).await
    }

    /// Creates no file: one that is not there reads as an empty store.
    pub(super) async fn open_existing(&self) -> Result<&AnyStore, StoreError> {
        let Location::File(path) = &self.location else { return self.open().await };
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

impl AuditLog for LazyStore {
    async fn record(&self, record: &AuditRecord) -> Result<(), Box<dyn Error + Send + Sync>> {
        let stored = async { self.open().await?.record(record).await }.await;
        stored.inspect_err(|error| self.terminal.warn(format!("an audit record could not be stored: {error}")))
    }
}
