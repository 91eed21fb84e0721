//! Wakes those in this process who wait for a thread to change.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::watch;

use super::{Store, ThreadKey};

/// A change that this process is not told of is found after this time.
const LONGEST_WAIT: Duration = Duration::from_millis(450);

/// A channel for each thread that somebody waits for, by the thread's id.
#[derive(Default)]
pub(super) struct Watchers(Mutex<HashMap<String, watch::Sender<()>>>);

impl Watchers {
    pub(super) fn wake(&self, thread: &str) {
        if let Some(channel) = self.channels().get(thread) {
            channel.send_replace(());
        }
    }

    /// [`Store::thread_changed`] for a store that calls [`wake`](Self::wake) after each commit to a thread.
    pub(super) async fn wait(&self, store: &impl Store, key: &ThreadKey, revision: u64) {
        // Subscribing comes before reading, so that no commit falls between the two.
        let mut subscription = Subscription::new(self, key.id());
        let changed = async {
            let stored = store.load_thread(key, u64::MAX).await;
            if !stored.is_ok_and(|thread| thread.map_or(0, |thread| thread.row.revision) != revision) {
                subscription.woken().await;
            }
        };
        let _either_way = tokio::time::timeout(LONGEST_WAIT, changed).await;
    }

    fn channels(&self) -> MutexGuard<'_, HashMap<String, watch::Sender<()>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Keeps a thread's channel in the map. The last one to be dropped takes it out.
struct Subscription<'a> {
    watchers: &'a Watchers,
    thread: String,
    changes: Option<watch::Receiver<()>>,
}

impl<'a> Subscription<'a> {
    fn new(watchers: &'a Watchers, thread: String) -> Self {
        let changes = watchers.channels().entry(thread.clone()).or_default().subscribe();
        Self { watchers, thread, changes: Some(changes) }
    }

    async fn woken(&mut self) {
        if let Some(changes) = &mut self.changes {
            let _never_closed = changes.changed().await;
        }
    }
}

impl Drop for Subscription<'_> {
    fn drop(&mut self) {
        let mut channels = self.watchers.channels();
        self.changes = None;
        if channels.get(&self.thread).is_some_and(watch::Sender::is_closed) {
            channels.remove(&self.thread);
        }
    }
}
