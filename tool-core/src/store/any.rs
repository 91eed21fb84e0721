use super::{RunQuery, RunStore, StoreError, StoredRun};
use crate::support::{BoxFuture, Timestamp};

/// What the loop uses of a [`RunStore`], as a trait object.
pub(crate) trait AnyStore: Send + Sync {
    fn save<'a>(&'a self, run: &'a StoredRun) -> BoxFuture<'a, Result<bool, StoreError>>;
    fn load<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Option<StoredRun>, StoreError>>;
    fn list<'a>(&'a self, query: &'a RunQuery) -> BoxFuture<'a, Result<Vec<StoredRun>, StoreError>>;
    fn purge(&self, before: Timestamp) -> BoxFuture<'_, Result<u64, StoreError>>;
}

impl<S: RunStore> AnyStore for S {
    fn save<'a>(&'a self, run: &'a StoredRun) -> BoxFuture<'a, Result<bool, StoreError>> {
        Box::pin(RunStore::save(self, run))
    }

    fn load<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Option<StoredRun>, StoreError>> {
        Box::pin(RunStore::load(self, id))
    }

    fn list<'a>(&'a self, query: &'a RunQuery) -> BoxFuture<'a, Result<Vec<StoredRun>, StoreError>> {
        Box::pin(RunStore::list(self, query))
    }

    fn purge(&self, before: Timestamp) -> BoxFuture<'_, Result<u64, StoreError>> {
        Box::pin(RunStore::purge(self, before))
    }
}
