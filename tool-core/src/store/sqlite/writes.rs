//! Group commit. SQLite has one writer at a time and waits for the disk at each commit, so the writes that queue up
//! meanwhile share the next transaction.

use std::collections::{HashMap, VecDeque};
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::time::Duration;

use sqlx::{Connection, Sqlite, SqliteConnection, SqlitePool};
use tokio::sync::oneshot;

use crate::store::StoreError;
use crate::store::sql::{Engine, Lane, PATIENCE, Row, SqlFault, SqlSession, Statement};

/// The most writes of one tenant in one transaction. It is small because another tenant's write waits for up to two.
const TENANT_SHARE: usize = 8;

/// The same for signs of life, and for an application without tenants, which gains from fewer waits for the disk.
const OTHER_SHARE: usize = 64;

/// How long dropped text may stay in the write-ahead log.
const LOG_EMPTIED_AFTER: Duration = Duration::from_secs(5);

pub(super) struct Writes {
    pool: SqlitePool,
    queues: Mutex<HashMap<Lane, VecDeque<QueuedWrite>>>,
    /// Whoever holds this has the turn. One connection does all writing, since another's write would empty its cache.
    writer: tokio::sync::Mutex<Option<SqliteConnection>>,
    /// Whether a task is waiting to empty the log.
    will_empty_log: AtomicBool,
}

struct QueuedWrite {
    write: Arc<Statement>,
    answer: oneshot::Sender<Vec<Row>>,
}

impl Writes {
    pub(super) fn new(pool: SqlitePool) -> Self {
        Self { pool, queues: Mutex::default(), writer: tokio::sync::Mutex::default(), will_empty_log: false.into() }
    }

    /// Whoever gets the turn stores the next group. If that fails or is cancelled, each of its writes gets a passing
    /// fault and comes back [`alone`](Self::alone), so one write's error is never another's.
    pub(super) async fn together(&self, write: Arc<Statement>) -> Result<Vec<Row>, SqlFault> {
        let (answer, mut answered) = oneshot::channel();
        self.queues().entry(write.lane.clone()).or_default().push_back(QueuedWrite { write: write.clone(), answer });
        loop {
            let mut turn = pin!(self.writer.lock());
            let answer_or_turn = poll_fn(|cx| match Pin::new(&mut answered).poll(cx) {
                Poll::Ready(answer) => Poll::Ready(Ok(answer)),
                Poll::Pending => turn.as_mut().poll(cx).map(Err),
            });
            let unfinished = |_| SqlFault::Passing(StoreError::new("a shared transaction did not finish"));
            let mut writer = match answer_or_turn.await {
                Ok(answer) => return answer.map_err(unfinished),
                Err(writer) => writer,
            };
            let group = self.next_group();
            let writes: Vec<_> = group.iter().map(|queued| &*queued.write).collect();
            match self.store(&mut writer, &writes).await {
                Ok(rows) => group.into_iter().zip(rows).for_each(|(queued, rows)| _ = queued.answer.send(rows)),
                Err(error) if matches!(&group[..], [only] if Arc::ptr_eq(&only.write, &write)) => {
                    return Err(error.into());
                }
                Err(_) => drop(group),
            }
        }
    }

    /// Each lane's oldest writes, up to its share, without those whose callers have gone.
    fn next_group(&self) -> Vec<QueuedWrite> {
        let mut group = Vec::new();
        self.queues().retain(|lane, queue| {
            let share = if matches!(lane, Lane::Tenant(Some(_))) { TENANT_SHARE } else { OTHER_SHARE };
            let oldest_first = std::iter::from_fn(|| queue.pop_front());
            group.extend(oldest_first.filter(|queued| !queued.answer.is_closed()).take(share));
            !queue.is_empty()
        });
        group
    }

    pub(super) async fn alone(&self, write: &Statement) -> Result<Vec<Row>, SqlFault> {
        Ok(self.store(&mut *self.writer.lock().await, &[write]).await?.pop().unwrap_or_default())
    }

    /// Folds the write-ahead log into the file and truncates it, since it holds earlier copies of deleted text. It
    /// gives `false` if a reader or another process's writer is in the way: all writes wait meanwhile.
    pub(super) async fn empty_log(&self) -> sqlx::Result<bool> {
        let mut writer = self.writer.lock().await;
        let mut connection = self.take(&mut writer).await?;
        let rows = {
            let mut session = Sqlite::session(&mut connection);
            session.run("PRAGMA busy_timeout = 50".to_owned()).await?;
            let rows = session.fetch(&Statement::plain("PRAGMA wal_checkpoint(TRUNCATE)")).await?;
            session.run(format!("PRAGMA busy_timeout = {}", PATIENCE.as_millis())).await?;
            rows
        };
        *writer = Some(connection);
        Ok(rows.into_iter().all(|mut row| row.integer::<i64>() == Some(0)))
    }

    pub(super) fn empty_log_soon(self: &Arc<Self>) {
        if self.will_empty_log.swap(true, Ordering::Relaxed) {
            return;
        }
        let writes = Arc::downgrade(self);
        tokio::spawn(async move {
            tokio::time::sleep(LOG_EMPTIED_AFTER).await;
            let Some(writes) = writes.upgrade() else { return };
            writes.will_empty_log.store(false, Ordering::Relaxed);
            if !matches!(writes.empty_log().await, Ok(true) | Err(sqlx::Error::PoolClosed)) {
                writes.empty_log_soon();
            }
        });
    }

    pub(super) async fn close_with_pool(&self) {
        let mut writer = self.writer.lock().await;
        if let Some(connection) = writer.take() {
            let _already_gone = connection.close().await;
        }
        self.pool.close().await;
    }

    fn queues(&self) -> MutexGuard<'_, HashMap<Lane, VecDeque<QueuedWrite>>> {
        self.queues.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The writing connection. It is put back only after success: otherwise it closes, and that rolls back.
    async fn take(&self, writer: &mut Option<SqliteConnection>) -> sqlx::Result<SqliteConnection> {
        match writer.take() {
            Some(connection) => Ok(connection),
            None => Ok(self.pool.acquire().await?.detach()),
        }
    }

    /// One transaction. It gives each write's rows.
    async fn store(&self, writer: &mut Option<SqliteConnection>, writes: &[&Statement]) -> sqlx::Result<Vec<Vec<Row>>> {
        let mut connection = self.take(writer).await?;
        let mut outcomes = Vec::with_capacity(writes.len());
        for (index, write) in writes.iter().enumerate() {
            // Each request wakes the connection's thread, so these two are not requests of their own.
            let begin = if index == 0 { "BEGIN IMMEDIATE; " } else { "" };
            let commit = if index + 1 == writes.len() { "; COMMIT" } else { "" };
            outcomes.push(Sqlite::session(&mut connection).fetch_between(begin, write, commit).await?);
        }
        *writer = Some(connection);
        Ok(outcomes)
    }
}
