//! A run as its sub-agents see it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::budget::Meter;
use super::setup::Agent;
use super::signal::Signal;
use super::spans::Trace;
use super::state::State;
use crate::call::Parent;
use crate::conversation::{ConversationClass, Usage};
use crate::label::Label;

/// What a run lends to the tools of one turn, so that they can start sub-agents.
pub(super) struct ParentRun {
    pub(super) agent: Agent,
    /// The outermost run, which the audit trail names.
    pub(super) id: String,
    pub(super) depth: u32,
    pub(super) cancellation: Arc<Signal>,
    pub(super) meter: Meter,
    pub(super) headers: Vec<(String, String)>,
    pub(super) headers_for: Option<String>,
    pub(super) trace: Trace,
    /// The conversation's label when the calls began.
    pub(super) class: ConversationClass,
    pub(super) returns: Mutex<BroughtBack>,
}

/// What the sub-agents have brought back.
#[derive(Default)]
pub(super) struct BroughtBack {
    pub(super) class: ConversationClass,
    pub(super) usage: Usage,
}

impl ParentRun {
    pub(super) fn returns(&self) -> MutexGuard<'_, BroughtBack> {
        self.returns.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds the label and the tokens of the sub-agents so far to their parent's state.
    pub(super) fn hand_over(&self, state: &mut State) {
        let mut returns = self.returns();
        state.conversation.class_mut().absorb(&returns.class);
        state.usage += std::mem::take(&mut returns.usage);
        state.estimated_tokens = self.meter.used().saturating_sub(state.usage.total_tokens());
    }
}

impl Parent for ParentRun {
    fn gathered(&self) -> Label {
        *self.returns().class.label()
    }
}
