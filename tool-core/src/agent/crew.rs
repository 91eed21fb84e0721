//! The runs that this process is driving, so that they can be stopped and waited for.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::signal::{Cause, Signal};

/// Shared by an agent's clones.
#[derive(Default)]
pub(super) struct Crew {
    /// By run id. A run has several signals while decisions on it race.
    runs: watch::Sender<HashMap<String, Vec<Arc<Signal>>>>,
    /// Cancelled when a shutdown begins. From then on no released call starts here.
    pub(super) leaving: CancellationToken,
}

/// Keeps a run on the list until it is dropped.
pub(super) struct Membership {
    crew: Arc<Crew>,
    run: String,
    signal: Arc<Signal>,
}

impl Crew {
    pub(super) fn join(self: &Arc<Self>, run: &str, signal: &Arc<Signal>) -> Membership {
        self.runs.send_modify(|runs| runs.entry(run.to_owned()).or_default().push(signal.clone()));
        Membership { crew: self.clone(), run: run.to_owned(), signal: signal.clone() }
    }

    pub(super) fn drives(&self, run: &str) -> bool {
        self.runs.borrow().contains_key(run)
    }

    /// Spares a run of this process the wait for its next sign of life, at which it would find the request.
    pub(super) fn stop(&self, run: &str) {
        self.runs.borrow().get(run).into_iter().flatten().for_each(|signal| signal.fire(Cause::Stopped));
    }

    pub(super) fn stop_all(&self, cause: Cause) {
        self.runs.borrow().values().flatten().for_each(|signal| signal.fire(cause));
    }

    /// `patience` bounds the wait for the runs' last commits, since a run that nobody polls never makes one.
    pub(super) async fn shut_down(&self, grace: Duration, patience: Duration) {
        self.leaving.cancel();
        let mut runs = self.runs.subscribe();
        if timeout(grace, runs.wait_for(HashMap::is_empty)).await.is_ok() {
            return;
        }
        self.stop_all(Cause::Shutdown);
        let _left_to_a_takeover = timeout(patience, runs.wait_for(HashMap::is_empty)).await;
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        self.crew.runs.send_modify(|runs| {
            let Some(signals) = runs.get_mut(&self.run) else { return };
            signals.retain(|signal| !Arc::ptr_eq(signal, &self.signal));
            if signals.is_empty() {
                runs.remove(&self.run);
            }
        });
    }
}
