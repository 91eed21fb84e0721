//! Group commit. SQLite has one writer at a time and waits for the disk at each commit, so the writes that queue up
//! meanwhile share the next transaction.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sqlx::{Connection, Sqlite, SqliteConnection, SqlitePool};
use tokio::sync::oneshot::{self, error::TryRecvError};

use crate::store::StoreError;
use crate::store::sql::{Engine, Fault, Session, Statement};

pub(super) struct Writes {
    pool: SqlitePool,
    queue: Mutex<Vec<Queued>>,
    /// Whoever holds this has the turn. One connection does all writing, since another's write would empty its cache.
    writer: tokio::sync::Mutex<Option<SqliteConnection>>,
}

struct Queued {
    write: Arc<Statement>,
    answer: oneshot::Sender<bool>,
}

impl Writes {
    pub(super) fn new(pool: SqlitePool) -> Self {
        Self { pool, queue: Mutex::default(), writer: tokio::sync::Mutex::default() }
    }

    /// Whoever gets the turn stores everyone's writes. If that fails or is cancelled, each of them gets a passing
    /// fault and comes back [`alone`](Self::alone), so one write's error is never another's.
    pub(super) async fn together(&self, write: Arc<Statement>) -> Result<bool, Fault> {
        let (answer, mut answered) = oneshot::channel();
        self.queue().push(Queued { write, answer });
        let mut writer = self.writer.lock().await;
        let mut answer = answered.try_recv();
        if answer == Err(TryRecvError::Empty) {
            let mut group = std::mem::take(&mut *self.queue());
            group.retain(|queued| !queued.answer.is_closed());
            let writes: Vec<_> = group.iter().map(|queued| &*queued.write).collect();
            match self.store(&mut writer, &writes).await {
                Ok(won) => group.into_iter().zip(won).for_each(|(queued, won)| _ = queued.answer.send(won)),
                Err(error) if group.len() == 1 => return Err(error.into()),
                Err(_) => drop(group),
            }
            answer = answered.try_recv();
        }
        answer.map_err(|_| Fault::Passing(StoreError::new("a shared transaction did not finish")))
    }

    pub(super) async fn alone(&self, write: &Statement) -> Result<bool, Fault> {
        Ok(self.store(&mut *self.writer.lock().await, &[write]).await? == [true])
    }

    pub(super) async fn close_with_pool(&self) {
        let mut writer = self.writer.lock().await;
        if let Some(connection) = writer.take() {
            let _already_gone = connection.close().await;
        }
        self.pool.close().await;
    }

    fn queue(&self) -> MutexGuard<'_, Vec<Queued>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// One transaction. It tells of each write whether it gave a row.
    async fn store(&self, writer: &mut Option<SqliteConnection>, writes: &[&Statement]) -> sqlx::Result<Vec<bool>> {
        // It is put back only after the commit. If this fails or is cancelled, it closes, and that rolls back.
        let mut connection = match writer.take() {
            Some(connection) => connection,
            None => self.pool.acquire().await?.detach(),
        };
        let mut outcomes = Vec::with_capacity(writes.len());
        for (index, write) in writes.iter().enumerate() {
            // Each request wakes the connection's thread, so these two are not requests of their own.
            let begin = if index == 0 { "BEGIN IMMEDIATE; " } else { "" };
            let commit = if index + 1 == writes.len() { "; COMMIT" } else { "" };
            outcomes.push(!Sqlite::session(&mut connection).fetch_between(begin, write, commit).await?.is_empty());
        }
        *writer = Some(connection);
        Ok(outcomes)
    }
}
