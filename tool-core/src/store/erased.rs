//! A store behind a pointer.

use std::sync::Arc;

use super::{
    AuditQuery, Commit, RunQuery, Store, StoreError, StoredRun, StoredThread, Tenants, ThreadKey, ThreadQuery,
};
use crate::gate::audit::AuditRecord;
use crate::support::{BoxFuture, Timestamp};

pub(super) type StoreFuture<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

/// [`Store`] as a trait object. Its methods can be called on `dyn DynStore` without importing it.
pub(crate) trait DynStore: Send + Sync {
    fn commit<'a>(&'a self, commit: &'a Commit) -> StoreFuture<'a, bool>;
    fn load<'a>(&'a self, id: &'a str) -> StoreFuture<'a, Option<StoredRun>>;
    fn list<'a>(&'a self, query: &'a RunQuery) -> StoreFuture<'a, Vec<StoredRun>>;
    fn count<'a>(&'a self, query: &'a RunQuery) -> StoreFuture<'a, u64>;
    fn renew<'a>(&'a self, id: &'a str, due: Timestamp) -> StoreFuture<'a, Option<u64>>;
    fn load_thread<'a>(&'a self, key: &'a ThreadKey, from: u64) -> StoreFuture<'a, Option<StoredThread>>;
    fn threads<'a>(&'a self, query: &'a ThreadQuery) -> StoreFuture<'a, Vec<StoredThread>>;
    fn thread_changed<'a>(&'a self, key: &'a ThreadKey, revision: u64) -> BoxFuture<'a, ()>;
    fn purge<'a>(&'a self, tenants: &'a Tenants, before: Timestamp) -> StoreFuture<'a, u64>;
    fn record<'a>(&'a self, record: &'a AuditRecord) -> StoreFuture<'a, ()>;
    fn audit<'a>(&'a self, query: &'a AuditQuery) -> StoreFuture<'a, Vec<(u64, AuditRecord)>>;
}

impl<S: Store> DynStore for S {
    fn commit<'a>(&'a self, commit: &'a Commit) -> StoreFuture<'a, bool> {
        Box::pin(Store::commit(self, commit))
    }

    fn load<'a>(&'a self, id: &'a str) -> StoreFuture<'a, Option<StoredRun>> {
        Box::pin(Store::load(self, id))
    }

    fn list<'a>(&'a self, query: &'a RunQuery) -> StoreFuture<'a, Vec<StoredRun>> {
        Box::pin(Store::list(self, query))
    }

    fn count<'a>(&'a self, query: &'a RunQuery) -> StoreFuture<'a, u64> {
        Box::pin(Store::count(self, query))
    }

    fn renew<'a>(&'a self, id: &'a str, due: Timestamp) -> StoreFuture<'a, Option<u64>> {
        Box::pin(Store::renew(self, id, due))
    }

    fn load_thread<'a>(&'a self, key: &'a ThreadKey, from: u64) -> StoreFuture<'a, Option<StoredThread>> {
        Box::pin(Store::load_thread(self, key, from))
    }

    fn threads<'a>(&'a self, query: &'a ThreadQuery) -> StoreFuture<'a, Vec<StoredThread>> {
        Box::pin(Store::threads(self, query))
    }

    fn thread_changed<'a>(&'a self, key: &'a ThreadKey, revision: u64) -> BoxFuture<'a, ()> {
        Box::pin(Store::thread_changed(self, key, revision))
    }

    fn purge<'a>(&'a self, tenants: &'a Tenants, before: Timestamp) -> StoreFuture<'a, u64> {
        Box::pin(Store::purge(self, tenants, before))
    }

    fn record<'a>(&'a self, record: &'a AuditRecord) -> StoreFuture<'a, ()> {
        Box::pin(Store::record(self, record))
    }

    fn audit<'a>(&'a self, query: &'a AuditQuery) -> StoreFuture<'a, Vec<(u64, AuditRecord)>> {
        Box::pin(Store::audit(self, query))
    }
}

/// Implements [`Store`] for a pointer to a store, or for a type whose `field` is one.
macro_rules! forward_store {
    ($store:ty $(, to .$field:ident)? $(, where $inner:ident)?) => {
        const _: () = {
            use $crate::gate::audit::AuditRecord;
            use $crate::store::{AuditQuery, Commit, DynStore, RunQuery, Store, StoreError, StoredRun};
            use $crate::store::{StoredThread, Tenants, ThreadKey, ThreadQuery};
            use $crate::support::Timestamp;

            impl$(<$inner: Store>)? Store for $store {
                async fn commit(&self, commit: &Commit) -> Result<bool, StoreError> {
                    DynStore::commit(&*(*self)$(.$field)?, commit).await
                }

                async fn load(&self, id: &str) -> Result<Option<StoredRun>, StoreError> {
                    DynStore::load(&*(*self)$(.$field)?, id).await
                }

                async fn list(&self, query: &RunQuery) -> Result<Vec<StoredRun>, StoreError> {
                    DynStore::list(&*(*self)$(.$field)?, query).await
                }

                async fn count(&self, query: &RunQuery) -> Result<u64, StoreError> {
                    DynStore::count(&*(*self)$(.$field)?, query).await
                }

                async fn renew(&self, id: &str, due: Timestamp) -> Result<Option<u64>, StoreError> {
                    DynStore::renew(&*(*self)$(.$field)?, id, due).await
                }

                async fn load_thread(&self, key: &ThreadKey, from: u64) -> Result<Option<StoredThread>, StoreError> {
                    DynStore::load_thread(&*(*self)$(.$field)?, key, from).await
                }

                async fn threads(&self, query: &ThreadQuery) -> Result<Vec<StoredThread>, StoreError> {
                    DynStore::threads(&*(*self)$(.$field)?, query).await
                }

                async fn thread_changed(&self, key: &ThreadKey, revision: u64) {
                    DynStore::thread_changed(&*(*self)$(.$field)?, key, revision).await
                }

                async fn purge(&self, tenants: &Tenants, before: Timestamp) -> Result<u64, StoreError> {
                    DynStore::purge(&*(*self)$(.$field)?, tenants, before).await
                }

                async fn record(&self, record: &AuditRecord) -> Result<(), StoreError> {
                    DynStore::record(&*(*self)$(.$field)?, record).await
                }

                async fn audit(&self, query: &AuditQuery) -> Result<Vec<(u64, AuditRecord)>, StoreError> {
                    DynStore::audit(&*(*self)$(.$field)?, query).await
                }
            }
        };
    };
}
pub(super) use forward_store;

forward_store!(Arc<S>, where S);
