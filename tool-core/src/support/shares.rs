//! Keeps one party from taking all of something that is limited.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use tokio::sync::{AcquireError, OwnedSemaphorePermit, Semaphore};

/// Lets each party have a fixed number of things under way.
pub(crate) struct Shares<Party> {
    size: usize,
    parties: Mutex<HashMap<Party, Weak<Semaphore>>>,
}

impl<Party: Clone + Eq + Hash> Shares<Party> {
    pub(crate) fn new(size: usize) -> Self {
        Self { size, parties: Mutex::default() }
    }

    /// Waits, behind the party's earlier requests alone, until it has fewer than its share under way.
    pub(crate) async fn enter(&self, party: &Party) -> Result<OwnedSemaphorePermit, AcquireError> {
        self.semaphore(party).acquire_owned().await
    }

    fn semaphore(&self, party: &Party) -> Arc<Semaphore> {
        let mut parties = self.parties.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(semaphore) = parties.get(party).and_then(Weak::upgrade) {
            return semaphore;
        }
        // Idle parties go before the map grows, so its size follows the number of those that are busy at once.
        if parties.len() == parties.capacity() {
            parties.retain(|_, semaphore| semaphore.strong_count() > 0);
        }
        let semaphore = Arc::new(Semaphore::new(self.size));
        parties.insert(party.clone(), Arc::downgrade(&semaphore));
        semaphore
    }
}
