//! The store that `--store` names.

use std::error::Error;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::OnceCell;

use super::Terminal;
use crate::gate::audit::{AuditLog, AuditRecord};
use crate::store::{MemoryStore, RunStore, SqliteStore, Storage, StoreError, erase, native_store};
use crate::support::BoxFuture;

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
        match self {
            Self::File(path) => SqliteStore::open(path).await.map(Store::sqlite),
            Self::Url(url) if !url.starts_with("postgres://") && !url.starts_with("postgresql://") => {
                Err(StoreError::new("`--store` takes the path of a SQLite file, or a postgres:// URL"))
            }
            #[cfg(feature = "postgres")]
            Self::Url(url) => {
                let store = crate::store::PostgresStore::connect(url).await?;
                Ok(Store::new(store, |store| Box::pin(async move { store.close().await })))
            }
            #[cfg(not(feature = "postgres"))]
            Self::Url(_) => Err(StoreError::new("this program was built without tool-core's `postgres` feature")),
        }
    }
}

/// Any of the built-in stores.
#[derive(Clone)]
pub(super) struct Store {
    storage: Arc<dyn Storage>,
    close: Arc<dyn Fn() -> BoxFuture<'static, ()> + Send + Sync>,
}

native_store!(Store);

impl Store {
    fn new<S: RunStore + Clone>(store: S, close: fn(S) -> BoxFuture<'static, ()>) -> Self {
        Self { storage: erase(store.clone()), close: Arc::new(move || close(store.clone())) }
    }

    fn sqlite(store: SqliteStore) -> Self {
        Self::new(store, |store| Box::pin(async move { store.close().await }))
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
            Ok(SqliteStore::open_existing(path).await?.map(Store::sqlite).unwrap_or_else(|| {
                self.terminal.note(format!("there is no store at {}; `--store` names another", path.display()));
                Store::new(MemoryStore::new(), |_| Box::pin(async {}))
            }))
        };
        self.opened.get_or_try_init(open).await
    }

    /// Leaves SQLite's data in one file, which is what people copy.
    pub(super) async fn close(&self) {
        if let Some(store) = self.opened.get() {
            (store.close)().await;
        }
    }
}

impl AuditLog for LazyStore {
    async fn record(&self, record: &AuditRecord) -> Result<(), Box<dyn Error + Send + Sync>> {
        let stored = async { self.open().await?.record(record).await }.await;
        stored.inspect_err(|error| self.terminal.warn(format!("an audit record could not be stored: {error}")))
    }
}
