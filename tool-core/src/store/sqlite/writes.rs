//! Group commit. SQLite has one writer at a time and waits for the disk at each commit, so the writes that queue up
//! meanwhile share the next transaction.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sqlx::{Sqlite, SqlitePool};
use tokio::sync::oneshot::{self, error::TryRecvError};

use crate::store::StoreError;
use crate::store::sql::{Engine, Fault, Session, Write};

#[derive(Default)]
pub(super) struct Writes {
    queue: Mutex<Vec<Queued>>,
    turn: tokio::sync::Mutex<()>,
}

struct Queued {
    write: Arc<Write>,
    answer: oneshot::Sender<bool>,
}

impl Writes {
    /// Whoever gets the turn stores everyone's writes. If that fails or is cancelled, each of them gets a passing
    /// fault and comes back [`alone`](Self::alone), so one write's error is never another's.
    pub(super) async fn together(&self, pool: &SqlitePool, write: &Arc<Write>) -> Result<bool, Fault> {
        let (answer, mut answered) = oneshot::channel();
        self.queue().push(Queued { write: write.clone(), answer });
        let _turn = self.turn.lock().await;
        let mut answer = answered.try_recv();
        if answer == Err(TryRecvError::Empty) {
            let mut group = std::mem::take(&mut *self.queue());
            group.retain(|queued| !queued.answer.is_closed());
            let writes: Vec<_> = group.iter().map(|queued| &*queued.write).collect();
            match store(pool, &writes).await {
                Ok(won) => group.into_iter().zip(won).for_each(|(queued, won)| _ = queued.answer.send(won)),
                Err(error) if group.len() == 1 => return Err(error.into()),
                Err(_) => drop(group),
            }
            answer = answered.try_recv();
        }
        answer.map_err(|_| Fault::Passing(StoreError::new("a shared transaction did not finish")))
    }

    pub(super) async fn alone(&self, pool: &SqlitePool, write: &Write) -> Result<bool, Fault> {
        let _turn = self.turn.lock().await;
        Ok(store(pool, &[write]).await? == [true])
    }

    fn queue(&self) -> MutexGuard<'_, Vec<Queued>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One transaction. It tells of each write whether its first statement gave a row.
async fn store(pool: &SqlitePool, writes: &[&Write]) -> sqlx::Result<Vec<bool>> {
    let mut transaction = pool.begin_with("BEGIN IMMEDIATE").await?;
    let mut outcomes = Vec::with_capacity(writes.len());
    for Write { first, rest } in writes {
        let mut session = Sqlite::session(&mut transaction);
        let won = !session.fetch(first).await?.is_empty();
        if won && let Some(rest) = rest {
            session.fetch(rest).await?;
        }
        outcomes.push(won);
    }
    transaction.commit().await.map(|()| outcomes)
}
