//! What the SQLite and PostgreSQL stores share: the tables, and the statements on them.

mod commit;
mod engine;
mod fault;
mod flavour;
mod migrations;
mod runs;
mod trail;
mod value;

use std::sync::Arc;

pub(super) use self::engine::{Engine, Session, fetch_once};
pub(super) use self::fault::{Attempt, PATIENCE, failure, patiently};
pub(super) use self::flavour::Flavour;
pub(super) use self::migrations::migrate;
pub(super) use self::value::{Row, Statement};
#[cfg(feature = "sqlite")]
pub(super) use self::{fault::Fault, migrations::installed_version};
use super::storage::Answer;
use super::{AuditQuery, Commit, RunQuery, Storage, StoreError, StoredRun, Tenants};
use crate::gate::audit::AuditRecord;
use crate::support::Timestamp;

/// What differs between the two databases, once they are open.
pub(super) trait Database: Send + Sync + 'static {
    fn flavour(&self) -> &'static Flavour;

    /// Runs a statement as a transaction of its own.
    fn try_fetch(&self, statement: Arc<Statement>) -> Attempt<Vec<Row>>;

    /// Stores all of `write` or nothing, and tells whether it gave a row.
    fn try_write(&self, write: Arc<Statement>, repeated: bool) -> Attempt<bool>;

    /// Waits until every audit record that has been given a position is stored or has failed.
    fn await_records(&self) -> Answer<'_, ()>;
}

impl dyn Database {
    /// Runs a statement that does no harm if it runs twice, through a short outage.
    pub(super) async fn fetch(&self, statement: Statement) -> Result<Vec<Row>, StoreError> {
        let statement = Arc::new(statement);
        fault::retrying(|_| self.try_fetch(statement.clone())).await
    }
}

impl<D: Database> Storage for D {
    fn commit<'a>(&'a self, commit: &'a Commit) -> Answer<'a, bool> {
        Box::pin(commit::commit(self, commit))
    }

    fn load<'a>(&'a self, id: &'a str) -> Answer<'a, Option<StoredRun>> {
        Box::pin(runs::load(self, id))
    }

    fn list<'a>(&'a self, query: &'a RunQuery) -> Answer<'a, Vec<StoredRun>> {
        Box::pin(runs::list(self, query))
    }

    fn record<'a>(&'a self, record: &'a AuditRecord) -> Answer<'a, ()> {
        Box::pin(trail::record(self, record))
    }

    fn purge<'a>(&'a self, tenants: &'a Tenants, before: Timestamp) -> Answer<'a, u64> {
        Box::pin(runs::purge(self, tenants, before))
    }

    fn audit<'a>(&'a self, tenants: &'a Tenants, query: &'a AuditQuery) -> Answer<'a, Vec<(u64, AuditRecord)>> {
        Box::pin(trail::page(self, tenants, query))
    }
}
