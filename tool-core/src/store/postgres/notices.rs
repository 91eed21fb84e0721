//! Tells replicas of each other's commits to threads, with `LISTEN` and `NOTIFY`. A notice only saves waiting: a reader
//! who misses one looks again within half a second.
//!
//! A notice is sent after its commit and not in it, since transactions that notify commit one at a time, and would each
//! wait for the disk alone.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::connections::ConnectionPool;
use crate::store::sql::Statement;
use crate::store::watchers::Watchers;

const CHANNEL: &str = "tool_core_threads";

/// The commits of this long share one statement.
const GATHERED_FOR: Duration = Duration::from_millis(10);

/// A listener that hears nothing for this long ends, since it may be unneeded or cut off. The next reader starts another.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

pub(super) struct Notices {
    connections: Arc<ConnectionPool>,
    options: PgConnectOptions,
    /// The ids of the threads to announce. While there are any, a task is waiting to send them.
    unsent: Arc<Mutex<BTreeSet<String>>>,
    listener: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Notices {
    pub(super) fn new(connections: Arc<ConnectionPool>, options: PgConnectOptions) -> Self {
        Self { connections, options, unsent: Arc::default(), listener: Mutex::default() }
    }

    pub(super) fn announce(&self, thread: String) {
        let mut unsent = locked(&self.unsent);
        if unsent.is_empty() {
            tokio::spawn(send(self.connections.clone(), self.unsent.clone()));
        }
        unsent.insert(thread);
    }

    /// Starts a listener, on a connection of its own, unless one is at work.
    pub(super) fn listen(&self, watchers: &Arc<Watchers>) {
        let mut listener = locked(&self.listener);
        if listener.as_ref().is_some_and(|task| !task.is_finished()) || self.connections.are_closed() {
            return;
        }
        let (options, watchers) = (self.options.clone(), watchers.clone());
        *listener = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            if let Err(error) = relay(options, &watchers).await {
                tracing::debug!(%error, "cannot listen for changes to threads");
                sleep(PAUSE_AFTER_FAILURE).await;
            }
        })));
    }

    pub(super) fn stop_listening(&self) {
        locked(&self.listener).take();
    }
}

async fn send(connections: Arc<ConnectionPool>, unsent: Arc<Mutex<BTreeSet<String>>>) {
    sleep(GATHERED_FOR).await;
    let threads = std::mem::take(&mut *locked(&unsent));
    let notify = Statement::build(|s| {
        let threads = s.bind_texts(threads.into_iter());
        format!("SELECT count(pg_notify('{CHANNEL}', thread)) FROM unnest({threads}) AS thread")
    });
    if connections.run(&notify).await.is_err() {
        tracing::debug!("changes to threads were not announced");
    }
}

async fn relay(options: PgConnectOptions, watchers: &Watchers) -> sqlx::Result<()> {
    let pool = PgPoolOptions::new().max_connections(1).connect_lazy_with(options);
    let mut listener = PgListener::connect_with(&pool).await?;
    let Ok(listening) = timeout(LONGEST_SILENCE, listener.listen(CHANNEL)).await else { return Ok(()) };
    listening?;
    while let Ok(notice) = timeout(LONGEST_SILENCE, listener.recv()).await {
        watchers.wake(notice?.payload());
    }
    Ok(())
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
