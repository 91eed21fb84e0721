//! A store as the loop sees it, and the two bridges between that and [`RunStore`].

use std::sync::Arc;

use super::{AuditQuery, RunQuery, RunStore, StoreError, StoredRun, Tenants};
use crate::gate::audit::AuditRecord;
use crate::support::{BoxFuture, Timestamp};

/// A part of a run's state. The state is its pieces, joined in the order of their keys.
#[derive(Clone)]
pub(crate) struct Piece {
    /// Below [`Piece::WHOLE`].
    pub(crate) key: u64,
    pub(crate) text: String,
    /// Whether a brief listing leaves it out.
    pub(crate) transcript: bool,
}

impl Piece {
    /// The key of a state that was saved in one piece.
    pub(super) const WHOLE: u64 = 1 << 62;
}

/// The next revision of a run, with the records that stand or fall with it.
pub(crate) struct Commit {
    /// Its `state` is unused.
    pub(crate) run: StoredRun,
    /// Whether every stored piece goes first. It must be set if the stored state may have been saved whole.
    pub(crate) replace_all: bool,
    /// Each replaces the piece with its key, if there is one. No key occurs twice.
    pub(crate) pieces: Vec<Piece>,
    /// The keys of pieces to delete, unless they are among `pieces`.
    pub(crate) removed: Vec<u64>,
    pub(crate) records: Vec<AuditRecord>,
}

impl Commit {
    /// What [`RunStore::save`] asks for.
    pub(crate) fn whole(run: &StoredRun) -> Self {
        let pieces = vec![Piece { key: Piece::WHOLE, text: run.state.clone(), transcript: false }];
        let run = run.with_state(String::new());
        Self { run, replace_all: true, pieces, removed: Vec::new(), records: Vec::new() }
    }
}

pub(crate) type Answer<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

/// Where the loop keeps runs. A method that [`RunStore`] has too means the same there.
pub(crate) trait Storage: Send + Sync {
    /// Whether a commit may hold only the changed pieces, and records. If not, it must replace all and hold none.
    fn is_native(&self) -> bool {
        true
    }

    /// The compare-and-swap of [`RunStore::save`]. On `false` nothing is written, not even the records.
    fn commit<'a>(&'a self, commit: &'a Commit) -> Answer<'a, bool>;
    fn load<'a>(&'a self, id: &'a str) -> Answer<'a, Option<StoredRun>>;
    fn list<'a>(&'a self, query: &'a RunQuery) -> Answer<'a, Vec<StoredRun>>;
    fn record<'a>(&'a self, record: &'a AuditRecord) -> Answer<'a, ()>;
    fn purge<'a>(&'a self, tenants: &'a Tenants, before: Timestamp) -> Answer<'a, u64>;
    fn audit<'a>(&'a self, tenants: &'a Tenants, query: &'a AuditQuery) -> Answer<'a, Vec<(u64, AuditRecord)>>;
}

/// What is behind one of this crate's stores. No other crate can name or make it.
pub struct Native(pub(crate) Arc<dyn Storage>);

pub(crate) fn erase(store: impl RunStore) -> Arc<dyn Storage> {
    store.native().map_or_else(|| Arc::new(Foreign(store)) as _, |native| native.0)
}

/// An application's own store, which takes whole states.
struct Foreign<S>(S);

impl<S: RunStore> Storage for Foreign<S> {
    fn is_native(&self) -> bool {
        false
    }

    fn commit<'a>(&'a self, commit: &'a Commit) -> Answer<'a, bool> {
        Box::pin(async move {
            if !commit.replace_all || !commit.records.is_empty() {
                return Err(StoreError::new("this store takes only whole states, without records"));
            }
            let mut pieces: Vec<_> = commit.pieces.iter().collect();
            pieces.sort_unstable_by_key(|piece| piece.key);
            let run = commit.run.with_state(pieces.into_iter().map(|piece| piece.text.as_str()).collect());
            self.0.save(&run).await
        })
    }

    fn load<'a>(&'a self, id: &'a str) -> Answer<'a, Option<StoredRun>> {
        Box::pin(self.0.load(id))
    }

    fn list<'a>(&'a self, query: &'a RunQuery) -> Answer<'a, Vec<StoredRun>> {
        Box::pin(self.0.list(query))
    }

    fn record<'a>(&'a self, record: &'a AuditRecord) -> Answer<'a, ()> {
        Box::pin(async move {
            let unwrapped = |error: Box<dyn std::error::Error + Send + Sync>| error.downcast().map(|error| *error);
            self.0.record(record).await.map_err(|error| unwrapped(error).unwrap_or_else(StoreError::new))
        })
    }

    fn purge<'a>(&'a self, tenants: &'a Tenants, before: Timestamp) -> Answer<'a, u64> {
        match tenants {
            Tenants::All => Box::pin(self.0.purge(before)),
            Tenants::Only(tenant) => Box::pin(self.0.purge_tenant(tenant.as_deref(), before)),
        }
    }

    fn audit<'a>(&'a self, tenants: &'a Tenants, query: &'a AuditQuery) -> Answer<'a, Vec<(u64, AuditRecord)>> {
        match tenants {
            Tenants::All => Box::pin(self.0.audit(query)),
            Tenants::Only(tenant) => Box::pin(self.0.audit_tenant(tenant.as_deref(), query)),
        }
    }
}

/// Implements the public traits for a type whose field `storage` is an `Arc` of a [`Storage`].
///
/// A blanket implementation would clash with those that applications may write for `Box` and `&`.
macro_rules! native_store {
    ($store:ty) => {
        const _: () = {
            use $crate::gate::audit::{AuditLog, AuditRecord};
            use $crate::store::{AuditQuery, Commit, Native, RunQuery, RunStore};
            use $crate::store::{Storage, StoreError, StoredRun, Tenants};
            use $crate::support::Timestamp;

            impl AuditLog for $store {
                async fn record(&self, record: &AuditRecord) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
                    Ok(Storage::record(&*self.storage, record).await?)
                }
            }

            impl RunStore for $store {
                async fn save(&self, run: &StoredRun) -> Result<bool, StoreError> {
                    self.storage.commit(&Commit::whole(run)).await
                }

                async fn load(&self, id: &str) -> Result<Option<StoredRun>, StoreError> {
                    self.storage.load(id).await
                }

                async fn list(&self, query: &RunQuery) -> Result<Vec<StoredRun>, StoreError> {
                    self.storage.list(query).await
                }

                async fn purge(&self, before: Timestamp) -> Result<u64, StoreError> {
                    self.storage.purge(&Tenants::All, before).await
                }

                async fn audit(&self, query: &AuditQuery) -> Result<Vec<(u64, AuditRecord)>, StoreError> {
                    self.storage.audit(&Tenants::All, query).await
                }

                async fn purge_tenant(&self, tenant: Option<&str>, before: Timestamp) -> Result<u64, StoreError> {
                    self.storage.purge(&Tenants::Only(tenant.map(str::to_owned)), before).await
                }

                async fn audit_tenant(
                    &self,
                    tenant: Option<&str>,
                    query: &AuditQuery,
                ) -> Result<Vec<(u64, AuditRecord)>, StoreError> {
                    self.storage.audit(&Tenants::Only(tenant.map(str::to_owned)), query).await
                }

                fn native(&self) -> Option<Native> {
                    Some(Native(self.storage.clone()))
                }
            }
        };
    };
}
pub(crate) use native_store;
