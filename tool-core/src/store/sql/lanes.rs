//! Keeps one tenant's statements from taking every connection.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::store::{StoreError, Tenants};

/// Whose turn a statement waits for.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(in crate::store) enum Lane {
    /// A statement across tenants, or one whose tenant is not known, such as the load of a run by its id.
    #[default]
    Common,
    Tenant(Option<String>),
    /// Signs of life, which must not wait behind any flood: a late one has its run taken over.
    Renewals,
}

impl Lane {
    pub(super) fn of(tenants: &Tenants) -> Self {
        match tenants {
            Tenants::All => Self::Common,
            Tenants::Only(tenant) => Self::Tenant(tenant.clone()),
        }
    }
}

/// Lets each lane have a fixed number of statements under way.
pub(in crate::store) struct Shares {
    size: usize,
    lanes: Mutex<HashMap<Lane, Weak<Semaphore>>>,
}

impl Shares {
    pub(in crate::store) fn new(size: usize) -> Self {
        Self { size, lanes: Mutex::default() }
    }

    /// Waits, behind the lane's earlier statements alone, until it has fewer than its share under way.
    pub(in crate::store) async fn enter(&self, lane: &Lane) -> Result<OwnedSemaphorePermit, StoreError> {
        self.semaphore(lane).acquire_owned().await.map_err(StoreError::new)
    }

    fn semaphore(&self, lane: &Lane) -> Arc<Semaphore> {
        let mut lanes = self.lanes.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(semaphore) = lanes.get(lane).and_then(Weak::upgrade) {
            return semaphore;
        }
        // Idle lanes go before the map grows, so its size follows the number of tenants that are busy at once.
        if lanes.len() == lanes.capacity() {
            lanes.retain(|_, semaphore| semaphore.strong_count() > 0);
        }
        let semaphore = Arc::new(Semaphore::new(self.size));
        lanes.insert(lane.clone(), Arc::downgrade(&semaphore));
        semaphore
    }
}
