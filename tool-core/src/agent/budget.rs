//! The tokens that a run and its sub-agents may use between them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// The tokens used so far. Clones share the count, so sub-agents that run at once see each other's.
#[derive(Clone)]
pub(super) struct Meter(Arc<AtomicU64>);

impl Meter {
    pub(super) fn starting_at(tokens: u64) -> Self {
        Self(Arc::new(AtomicU64::new(tokens)))
    }

    pub(super) fn used(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    pub(super) fn add(&self, tokens: u64) {
        let _ = self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |used| Some(used.saturating_add(tokens)));
    }
}
