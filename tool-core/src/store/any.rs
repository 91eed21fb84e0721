//! The store that a setting names, whichever database that is.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::erased::forward_store;
use super::{DynStore, SqliteStore, Store, StoreError};
use crate::support::BoxFuture;

/// A SQLite or a PostgreSQL store, chosen when the program runs. Clones share their connections.
///
/// ```no_run
/// # async fn example(agent: tool_core::Agent) -> Result<(), Box<dyn std::error::Error>> {
/// use tool_core::store::AnyStore;
///
/// let agent = agent.with_store(AnyStore::open(std::env::var("DATABASE_URL")?).await?);
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct AnyStore {
    inner: Arc<dyn DynStore>,
    close: Arc<dyn Fn() -> BoxFuture<'static, ()> + Send + Sync>,
}

forward_store!(AnyStore, to.inner);

impl AnyStore {
    /// Opens a SQLite file, by its path with or without `sqlite://` before it, or connects to a `postgres://` URL,
    /// which takes the feature `postgres`. The store is created on first use. No error repeats a URL's password.
    pub async fn open(place: impl Into<OsString>) -> Result<Self, StoreError> {
        StoreLocation::from(place.into()).open().await
    }

    /// Closes the connections of all clones, once their statements have ended. Nothing is lost without this call.
    pub async fn close(&self) {
        (self.close)().await;
    }

    pub(crate) fn new<S: Store + Clone>(store: S, close: fn(S) -> BoxFuture<'static, ()>) -> Self {
        Self { inner: Arc::new(store.clone()), close: Arc::new(move || close(store.clone())) }
    }

    pub(crate) fn sqlite(store: SqliteStore) -> Self {
        Self::new(store, |store| Box::pin(async move { store.close().await }))
    }
}

impl fmt::Debug for AnyStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AnyStore").finish_non_exhaustive()
    }
}

#[derive(Clone)]
pub(crate) enum StoreLocation {
    File(PathBuf),
    Url(String),
}

/// It cannot fail, because a parser of options would repeat the value, and a URL may hold a password.
impl From<OsString> for StoreLocation {
    fn from(value: OsString) -> Self {
        let text = value.to_str().unwrap_or_default();
        match text.strip_prefix("sqlite://").or(text.strip_prefix("sqlite:")) {
            Some(path) => Self::File(path.into()),
            None if text.contains("://") => Self::Url(text.to_owned()),
            None => Self::File(value.into()),
        }
    }
}

impl fmt::Debug for StoreLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.fmt(f),
            Self::Url(_) => f.write_str("a URL"),
        }
    }
}

impl StoreLocation {
    pub(crate) async fn open(&self) -> Result<AnyStore, StoreError> {
        match self {
            Self::File(path) => SqliteStore::open(path).await.map(AnyStore::sqlite),
            Self::Url(url) if !url.starts_with("postgres://") && !url.starts_with("postgresql://") => {
                Err(StoreError::new("a store is the path of a SQLite file, or a postgres:// URL"))
            }
            #[cfg(feature = "postgres")]
            Self::Url(url) => {
                let store = super::PostgresStore::connect(url).await?;
                Ok(AnyStore::new(store, |store| Box::pin(async move { store.close().await })))
            }
            #[cfg(not(feature = "postgres"))]
            Self::Url(_) => Err(StoreError::new("this program was built without tool-core's `postgres` feature")),
        }
    }
}
