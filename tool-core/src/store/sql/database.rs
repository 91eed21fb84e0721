//! What differs between the two databases, once they are open.

use std::sync::Arc;

use super::fault::{SqlAttempt, retrying};
use super::flavour::Flavour;
use super::value::{Row, Statement};
use crate::store::StoreError;
use crate::store::erased::StoreFuture;
use crate::store::watchers::Watchers;

pub(in crate::store) trait Database: Send + Sync + 'static {
    fn flavour(&self) -> &'static Flavour;

    /// Runs a statement that only reads, as a transaction of its own.
    fn try_fetch(&self, statement: Arc<Statement>) -> SqlAttempt<Vec<Row>>;

    /// Stores all of `write` or nothing. `repeated` says whether an earlier attempt failed.
    fn try_write(&self, write: Arc<Statement>, repeated: bool) -> SqlAttempt<Vec<Row>>;

    /// Waits until every audit record that has been given a position is stored or has failed.
    fn await_records(&self) -> StoreFuture<'_, ()> {
        Box::pin(async { Ok(()) })
    }

    /// Tells other processes that the thread with this id has changed, if the database has a way to.
    fn announce(&self, _thread: String) {}

    /// Has `watchers` woken by what other processes announce.
    fn listen(&self, _watchers: &Arc<Watchers>) {}

    /// Is told that a commit may have dropped text, of which the database may still have a copy.
    fn scrub_soon(&self) {}

    /// Removes such copies at once, after a purge.
    fn scrub(&self) -> StoreFuture<'_, ()> {
        Box::pin(async { Ok(()) })
    }
}

impl dyn Database {
    /// Reads, through a short outage.
    pub(in crate::store) async fn fetch(&self, statement: Statement) -> Result<Vec<Row>, StoreError> {
        let statement = Arc::new(statement);
        retrying(|_| self.try_fetch(statement.clone())).await
    }

    /// Makes a write that does no harm if it is made twice, through a short outage.
    pub(super) async fn write(&self, statement: Statement) -> Result<Vec<Row>, StoreError> {
        let statement = Arc::new(statement);
        retrying(|repeated| self.try_write(statement.clone(), repeated)).await
    }
}
