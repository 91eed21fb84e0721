//! What can be asked of a store. Every field of a query is binding.

use super::Phase;
use crate::gate::audit::AuditKind;
use crate::support::Timestamp;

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

/// Which runs to list or count.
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
    /// Where a [count](super::Store::count) stops, so that it need not read every run.
    pub count_up_to: u64,
    /// Only these tenants' runs.
    pub tenants: Tenants,
    /// Only runs that have every one of these among their [`keys`](super::RunRow::keys).
    pub keys: Vec<String>,
    /// Only runs whose [`due`](super::RunRow::due) is at or before this time. Each replica asks this of the running
    /// runs every second, so it needs an index.
    pub due_by: Option<Timestamp>,
    /// Only runs whose [`summary`](super::RunRow::summary) contains each of these, as plain text with no wildcards.
    /// A store may scan the tenant's waiting runs for it.
    pub containing: Vec<String>,
    /// Whether each run comes with those of its entries that are no transcript.
    pub entries: bool,
}

impl RunQuery {
    /// The first 100 runs in `phase`, whoever owns them, with their entries.
    pub fn new(phase: Phase) -> Self {
        Self {
            phase,
            owner: None,
            after: String::new(),
            limit: 100,
            count_up_to: u64::MAX,
            tenants: Tenants::All,
            keys: Vec::new(),
            due_by: None,
            containing: Vec::new(),
            entries: true,
        }
    }
}

/// Which of one owner's threads to list.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ThreadQuery {
    /// The owner's tenant.
    pub tenant: Option<String>,
    /// The owner's id.
    pub owner: String,
    /// Only threads whose `(saved, name)` is less than this, and which so come after it in the list.
    pub after: Option<(Timestamp, String)>,
    /// The size of the page.
    pub limit: u32,
}

impl ThreadQuery {
    /// The owner's newest 100 threads.
    pub fn new(tenant: Option<String>, owner: String) -> Self {
        Self { tenant, owner, after: None, limit: 100 }
    }
}

/// Which audit records to list. The default is the first 1,000 of all tenants.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct AuditQuery {
    /// Only these tenants' records.
    pub tenants: Tenants,
    /// Only records of this kind.
    pub kind: Option<AuditKind>,
    /// Only records of this run.
    pub run: Option<String>,
    /// Only positions after this one. They start at 1.
    pub after: u64,
    /// If set, only positions before this one, and the page holds the newest of them, newest first.
    pub before: Option<u64>,
    /// The size of the page.
    pub limit: u32,
}

impl Default for AuditQuery {
    fn default() -> Self {
        Self { tenants: Tenants::All, kind: None, run: None, after: 0, before: None, limit: 1000 }
    }
}
