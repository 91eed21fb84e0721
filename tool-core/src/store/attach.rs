//! Giving a gate its store.

use std::any::Any;
use std::sync::Arc;

use super::contract::{Commit, Store};
use super::erased::DynStore;
use crate::gate::Gate;
use crate::gate::audit::{AuditRecord, Recorded, Trail};
use crate::support::BoxFuture;

/// A store as the gate, which is a layer below, knows it.
struct Attached(Arc<dyn DynStore>);

impl Trail for Attached {
    fn record<'a>(&'a self, records: &'a [AuditRecord]) -> BoxFuture<'a, Recorded> {
        Box::pin(async move {
            self.0.commit(&Commit { records: records.to_vec(), ..Commit::default() }).await?;
            Ok(())
        })
    }
}

impl Gate {
    /// Keeps the audit trail of this handle and its later clones in `store`, and the runs and threads of every
    /// [`Agent`](crate::Agent) that is made from them. A run's step and its records are committed together.
    ///
    /// A [log](Self::with_audit) beside a store gets a copy of each record after its commit.
    #[must_use]
    pub fn with_store(self, store: impl Store) -> Self {
        self.with_dyn_store(Arc::new(store))
    }

    pub(crate) fn with_dyn_store(mut self, store: Arc<dyn DynStore>) -> Self {
        self.store = Some(Arc::new(Attached(store)));
        self
    }

    pub(crate) fn store(&self) -> Option<Arc<dyn DynStore>> {
        let attached: &dyn Any = self.store.as_deref()?;
        Some(attached.downcast_ref::<Attached>()?.0.clone())
    }
}
