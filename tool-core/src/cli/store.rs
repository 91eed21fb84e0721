//! The store that `--store` names.

use std::error::Error;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::OnceCell;

use super::Terminal;
use crate::gate::audit::{AuditLog, AuditRecord};
use crate::store::{AuditQuery, MemoryStore, RunQuery, RunStore, SqliteStore, StoreError, StoredRun};
use crate::support::Timestamp;

#[derive(Clone)]
pub(super) enum Location {
    File(PathBuf),
    Url(String),
}

impl Default for Location {
    fn default() -> Self {
        Self::File("tool-core.db".into())
    }
}

/// It cannot fail, because clap would repeat the value and a URL may hold a password.
impl From<OsString> for Location {
    fn from(value: OsString) -> Self {
        let text = value.to_str().unwrap_or_default();
        match text.strip_prefix("sqlite://").or(text.strip_prefix("sqlite:")) {
            Some(path) => Self::File(path.into()),
            None if text.contains("://") => Self::Url(text.to_owned()),
            None => Self::File(value.into()),
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.fmt(f),
            Self::Url(_) => f.write_str("a URL"),
        }
    }
}

impl Location {
    async fn open(&self) -> Result<Store, StoreError> {
        let backend = match self {
            Self::File(path) => Backend::Sqlite(SqliteStore::open(path).await?),
            Self::Url(url) if !url.starts_with("postgres://") && !url.starts_with("postgresql://") => {
                return Err(StoreError::new("`--store` takes the path of a SQLite file, or a postgres:// URL"));
            }
            #[cfg(feature = "postgres")]
            Self::Url(url) => Backend::Postgres(crate::store::PostgresStore::connect(url).await?),
            #[cfg(not(feature = "postgres"))]
            Self::Url(_) => {
                return Err(StoreError::new("this program was built without tool-core's `postgres` feature"));
            }
        };
        Ok(Store(Arc::new(backend)))
    }
}

#[derive(Clone)]
pub(super) struct Store(Arc<Backend>);

enum Backend {
    Absent(MemoryStore),
    Sqlite(SqliteStore),
    #[cfg(feature = "postgres")]
    Postgres(crate::store::PostgresStore),
}

macro_rules! forward {
    ($store:ident . $($call:tt)*) => {
        match &*$store.0 {
            Backend::Absent(store) => store.$($call)*.await,
            Backend::Sqlite(store) => store.$($call)*.await,
            #[cfg(feature = "postgres")]
            Backend::Postgres(store) => store.$($call)*.await,
        }
    };
}

impl AuditLog for Store {
    async fn record(&self, record: &AuditRecord) -> Result<(), Box<dyn Error + Send + Sync>> {
        forward!(self.record(record))
    }
}

impl RunStore for Store {
    async fn save(&self, run: &StoredRun) -> Result<bool, StoreError> {
        forward!(self.save(run))
    }

    async fn load(&self, id: &str) -> Result<Option<StoredRun>, StoreError> {
        forward!(self.load(id))
    }

    async fn list(&self, query: &RunQuery) -> Result<Vec<StoredRun>, StoreError> {
        forward!(self.list(query))
    }

    async fn purge(&self, before: Timestamp) -> Result<u64, StoreError> {
        forward!(self.purge(before))
    }

    async fn audit(&self, query: &AuditQuery) -> Result<Vec<(u64, AuditRecord)>, StoreError> {
        forward!(self.audit(query))
    }
}

/// Opens the store once, and only if it is needed. As an audit log it tells the operator of a lost record.
pub(super) struct LazyStore {
    location: Location,
    opened: OnceCell<Store>,
    terminal: Arc<Terminal>,
}

impl LazyStore {
    pub(super) fn new(location: Location, terminal: Arc<Terminal>) -> Self {
        Self { location, opened: OnceCell::new(), terminal }
    }

    /// Creates the store if it is not there.
    pub(super) async fn open(&self) -> Result<&Store, StoreError> {
        self.opened.get_or_try_init(|| self.location.open()).await
    }

    /// Creates no file: one that is not there reads as an empty store.
    pub(super) async fn open_existing(&self) -> Result<&Store, StoreError> {
        let Location::File(path) = &self.location else { return self.open().await };
        let open = async || {
            let backend = SqliteStore::open_existing(path).await?.map(Backend::Sqlite).unwrap_or_else(|| {
                self.terminal.note(format!("there is no store at {}; `--store` names another", path.display()));
                Backend::Absent(MemoryStore::new())
            });
            Ok(Store(Arc::new(backend)))
        };
        self.opened.get_or_try_init(open).await
    }

    /// Leaves SQLite's data in one file, which is what people copy.
    pub(super) async fn close(&self) {
        match self.opened.get().map(|store| &*store.0) {
            Some(Backend::Sqlite(store)) => store.close().await,
            #[cfg(feature = "postgres")]
            Some(Backend::Postgres(store)) => store.close().await,
            Some(Backend::Absent(_)) | None => {}
        }
    }
}

impl AuditLog for LazyStore {
    async fn record(&self, record: &AuditRecord) -> Result<(), Box<dyn Error + Send + Sync>> {
        let stored = async { self.open().await?.record(record).await }.await;
        stored.inspect_err(|error| self.terminal.warn(format!("an audit record could not be stored: {error}")))
    }
}
