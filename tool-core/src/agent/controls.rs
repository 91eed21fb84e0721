//! How the application follows and stops a run.

use std::sync::Arc;

use tokio::sync::watch;

use super::answer::AnswerType;
use super::event::Event;
use super::signal::Signal;
use super::spans::Trace;
use crate::call::Cancellation;
use crate::conversation::{ToolCall, ToolResult};

type Listener = Box<dyn Fn(&Event) + Send + Sync>;

#[derive(Default)]
pub(super) struct Controls {
    /// Random. It names this driver in the store, and is the id of a run that it begins.
    pub(super) token: String,
    /// The revision that the run is held at while it works, and else 0.
    pub(super) pulse: watch::Sender<u64>,
    /// Whether nobody awaits the answer, so that it is kept for the owner to fetch.
    pub(super) keeps_answer: bool,
    pub(super) listeners: Vec<Listener>,
    pub(super) streamed: bool,
    /// Shared with the run's sub-agents.
    pub(super) cancellation: Arc<Signal>,
    pub(super) headers: Vec<(String, String)>,
    /// The provider that a sub-agent's headers were meant for. Any other run's are for its own.
    pub(super) headers_for: Option<String>,
    pub(super) answer: Option<Arc<AnswerType>>,
    /// Set if the run only compacts its conversation.
    pub(super) compact_to: Option<usize>,
    pub(super) span: Option<tracing::Span>,
    pub(super) trace: Trace,
}

impl Controls {
    pub(super) fn emit(&self, event: impl FnOnce() -> Event) {
        if !self.listeners.is_empty() {
            let event = event();
            self.listeners.iter().for_each(|listener| listener(&event));
        }
    }

    pub(super) fn emit_end(&self, call: &ToolCall, result: &ToolResult) {
        self.emit(|| Event::CallEnded { call: call.clone(), result: result.clone() });
    }

    pub(super) fn cancellation(&self) -> Cancellation<'_> {
        Cancellation(Some(&*self.cancellation))
    }
}
