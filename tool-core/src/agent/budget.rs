//! The tokens that a run and its sub-agents may use between them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::driver::Driver;
use crate::conversation::{Conversation, Reply};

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

    fn add(&self, tokens: u64) {
        let _ = self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |used| Some(used.saturating_add(tokens)));
    }
}

impl Driver<'_> {
    pub(super) fn is_over_budget(&self) -> bool {
        self.access.gate.limits().run_tokens.is_some_and(|budget| self.meter.used() >= budget)
    }

    /// Counts a reply to the run's conversation, or to the one `sent` in its place.
    pub(super) fn count(&mut self, reply: &Reply, sent: Option<&Conversation>) {
        self.state.usage += reply.usage;
        self.controls.trace.count(reply.usage);
        self.meter.add(reply.usage.total_tokens());
        // A provider that reports no usage must not make the budget endless.
        if reply.usage.total_tokens() == 0 && self.access.gate.limits().run_tokens.is_some() {
            let estimate = sent.unwrap_or(&self.state.conversation).estimated_tokens() as u64;
            self.state.estimated_tokens = self.state.estimated_tokens.saturating_add(estimate);
            self.meter.add(estimate);
        }
    }
}
