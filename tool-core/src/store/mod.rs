//! Where suspended runs and the audit trail are kept.
//!
//! A store knows nothing of approvals. It offers one atomic step, [`RunStore::save`], and the loop
//! builds "at most once" on that.

#[cfg(feature = "sqlite")]
pub(crate) mod any;
mod memory;
#[cfg(feature = "postgres")]
mod postgres;
mod search;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod sql;
#[cfg(feature = "sqlite")]
mod sqlite;
mod storage;

use std::error::Error;
use std::fmt;
use std::sync::Arc;

#[cfg(feature = "sqlite")]
pub use self::any::AnyStore;
pub use self::memory::MemoryStore;
pub(crate) use self::memory::default_store;
#[cfg(feature = "postgres")]
pub use self::postgres::PostgresStore;
#[cfg(feature = "sqlite")]
pub use self::sqlite::SqliteStore;
pub(crate) use self::storage::{Commit, Native, Piece, Storage, erase, native_store};
use crate::gate::audit::{AuditKind, AuditLog, AuditRecord};
use crate::support::Timestamp;
use crate::support::named::named;

/// Keeps runs and audit records. Attach one with [`Agent::with_store`](crate::Agent::with_store).
pub trait RunStore: AuditLog {
    /// Stores `run` if it is the next revision: 1 for an id that is not stored, else one more than the
    /// stored one. Otherwise changes nothing and returns `false`.
    ///
    /// This must be atomic across processes, and durable when it returns.
    fn save(&self, run: &StoredRun) -> impl Future<Output = Result<bool, StoreError>> + Send;

    /// The run with this id.
    fn load(&self, id: &str) -> impl Future<Output = Result<Option<StoredRun>, StoreError>> + Send;

    /// One page of the runs that match, in the byte order of their ids, which is oldest first.
    ///
    /// List a corrupt run with an empty state rather than failing, so that it does not hide the others.
    fn list(&self, query: &RunQuery) -> impl Future<Output = Result<Vec<StoredRun>, StoreError>> + Send;

    /// Deletes the suspended and ended runs last saved before this time, and counts them. Runs that an
    /// operator has yet to settle stay, and so does the audit trail.
    fn purge(&self, before: Timestamp) -> impl Future<Output = Result<u64, StoreError>> + Send;

    /// One page of the audit records that match, oldest first, each with its position in the trail.
    fn audit(&self, query: &AuditQuery) -> impl Future<Output = Result<Vec<(u64, AuditRecord)>, StoreError>> + Send;

    /// Like [`purge`](Self::purge), among the runs whose [`tenant`](StoredRun::tenant) is this one. The default fails.
    fn purge_tenant(
        &self,
        tenant: Option<&str>,
        before: Timestamp,
    ) -> impl Future<Output = Result<u64, StoreError>> + Send {
        let _ = (tenant, before);
        async { Err(StoreError::new("this store cannot purge by tenant: it lacks `RunStore::purge_tenant`")) }
    }

    /// Like [`audit`](Self::audit), among the records whose [`tenant`](AuditRecord::tenant) is this one. The default
    /// fails.
    fn audit_tenant(
        &self,
        tenant: Option<&str>,
        query: &AuditQuery,
    ) -> impl Future<Output = Result<Vec<(u64, AuditRecord)>, StoreError>> + Send {
        let _ = (tenant, query);
        async { Err(StoreError::new("this store cannot list records by tenant: it lacks `RunStore::audit_tenant`")) }
    }

    /// Lets the loop reach past this trait into a built-in store, which can save a part of a state.
    #[doc(hidden)]
    fn native(&self) -> Option<Native> {
        None
    }
}

impl<S: RunStore> RunStore for Arc<S> {
    fn save(&self, run: &StoredRun) -> impl Future<Output = Result<bool, StoreError>> + Send {
        S::save(self, run)
    }

    fn load(&self, id: &str) -> impl Future<Output = Result<Option<StoredRun>, StoreError>> + Send {
        S::load(self, id)
    }

    fn list(&self, query: &RunQuery) -> impl Future<Output = Result<Vec<StoredRun>, StoreError>> + Send {
        S::list(self, query)
    }

    fn purge(&self, before: Timestamp) -> impl Future<Output = Result<u64, StoreError>> + Send {
        S::purge(self, before)
    }

    fn audit(&self, query: &AuditQuery) -> impl Future<Output = Result<Vec<(u64, AuditRecord)>, StoreError>> + Send {
        S::audit(self, query)
    }

    fn purge_tenant(
        &self,
        tenant: Option<&str>,
        before: Timestamp,
    ) -> impl Future<Output = Result<u64, StoreError>> + Send {
        S::purge_tenant(self, tenant, before)
    }

    fn audit_tenant(
        &self,
        tenant: Option<&str>,
        query: &AuditQuery,
    ) -> impl Future<Output = Result<Vec<(u64, AuditRecord)>, StoreError>> + Send {
        S::audit_tenant(self, tenant, query)
    }

    fn native(&self) -> Option<Native> {
        S::native(self)
    }
}

/// A run as a store holds it.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredRun {
    /// Unique, and later for a later run.
    pub id: String,
    /// How often it has been saved.
    pub revision: u64,
    /// What it waits for.
    pub phase: Phase,
    /// The id of the actor who started it.
    pub owner: Option<String>,
    /// When it was saved.
    pub saved: Timestamp,
    /// The loop's own versioned JSON. It may hold data of any class.
    pub state: String,
    /// The tenant of its owner. A store need not keep it: the loop goes by the state.
    pub tenant: Option<String>,
    /// Opaque words to find it by, a few dozen at most. A store need not keep them.
    pub keys: Vec<String>,
}

impl StoredRun {
    /// A run from its columns, with no tenant and no keys.
    pub fn new(
        id: String,
        revision: u64,
        phase: Phase,
        owner: Option<String>,
        saved: Timestamp,
        state: String,
    ) -> Self {
        Self { id, revision, phase, owner, saved, state, tenant: None, keys: Vec::new() }
    }

    /// A copy with another state.
    fn with_state(&self, state: String) -> Self {
        let Self { id, revision, phase, owner, saved, tenant, keys, .. } = self;
        let run = Self::new(id.clone(), *revision, *phase, owner.clone(), *saved, state);
        Self { tenant: tenant.clone(), keys: keys.clone(), ..run }
    }
}

impl fmt::Debug for StoredRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoredRun")
            .field("id", &self.id)
            .field("revision", &self.revision)
            .field("phase", &self.phase)
            .finish_non_exhaustive()
    }
}

/// What a stored run waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// An approver's decision.
    Suspended,
    /// The process that resumed it, which may have died.
    Running,
    /// An operator, and perhaps an approver too.
    Unsettled,
    /// Nothing.
    Ended,
}

named!(Phase as "run phase" { Suspended = "suspended", Running = "running", Unsettled = "unsettled", Ended = "ended" });

impl Phase {
    /// The others hold what an operator has yet to settle.
    const PURGEABLE: [Self; 2] = [Self::Suspended, Self::Ended];
}

/// Whose runs or records are meant.
///
/// It is exhaustive on purpose: no default arm should decide whose runs are listed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Tenants {
    /// Those of every tenant, and those of none.
    All,
    /// Those of this tenant or, with `None`, those that have no tenant.
    Only(Option<String>),
}

impl Tenants {
    /// Whether what belongs to `tenant` is meant.
    pub fn includes(&self, tenant: Option<&str>) -> bool {
        match self {
            Self::All => true,
            Self::Only(only) => only.as_deref() == tenant,
        }
    }
}

/// Which runs to list.
///
/// A store may ignore `tenants` and `keys`, at a cost in speed alone: the loop checks each run's state.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunQuery {
    /// Only runs in this phase.
    pub phase: Phase,
    /// Only this actor's runs.
    pub owner: Option<String>,
    /// Only ids after this one. Empty for the first page.
    pub after: String,
    /// The size of the page.
    pub limit: u32,
    /// Only these tenants' runs.
    pub tenants: Tenants,
    /// Only runs that have every one of these among their [`keys`](StoredRun::keys).
    pub keys: Vec<String>,
    /// Whether a built-in store may leave the transcript out of each state.
    pub(crate) brief: bool,
}

impl RunQuery {
    /// The first 100 runs in `phase`, whoever owns them.
    pub fn new(phase: Phase) -> Self {
        Self {
            phase,
            owner: None,
            after: String::new(),
            limit: 100,
            tenants: Tenants::All,
            keys: Vec::new(),
            brief: false,
        }
    }
}

/// Which audit records to list. The default is the first 1,000.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct AuditQuery {
    /// Only records of this kind.
    pub kind: Option<AuditKind>,
    /// Only records of this run.
    pub run: Option<String>,
    /// Only positions after this one. They start at 1.
    pub after: u64,
    /// If set, only positions before this one, and the page holds the newest of them, newest first. A store may
    /// ignore it.
    pub before: Option<u64>,
    /// The size of the page.
    pub limit: u32,
}

impl Default for AuditQuery {
    fn default() -> Self {
        Self { kind: None, run: None, after: 0, before: None, limit: 1000 }
    }
}

/// A store that cannot be reached, or holds something unreadable.
#[derive(Debug, Clone)]
pub struct StoreError(Arc<dyn Error + Send + Sync>);

impl StoreError {
    /// An error with this cause or message. It must hold no run's state and no password.
    pub fn new(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(cause.into().into())
    }

    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    fn opening(self, place: impl fmt::Display) -> Self {
        Self::new(format!("cannot open {place}: {}", self.0))
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "run store: {}", self.0)
    }
}

impl Error for StoreError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source()
    }
}
