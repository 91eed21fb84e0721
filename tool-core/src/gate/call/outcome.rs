//! What the model is told when a call brings no output. Only a message that the tool's author wrote
//! for the model says anything that the tool knew.

use std::error::Error;

use super::contain::Stop;
use super::encode::cap;
use crate::conversation::{CallStatus, ToolResult};
use crate::gate::judge::Leak;
use crate::gate::{Access, Denial};
use crate::schema::decode::ArgumentError;
use crate::tool::{Effect, Extent, ToolError, ToolInfo};

/// The same words for every denial, so that a withheld tool looks like one that does not exist.
#[cold]
pub(super) fn unavailable(access: &Access, denial: Denial) -> ToolResult {
    let offered: Vec<&str> = access.offered().map(ToolInfo::name).collect();
    let text = match offered.as_slice() {
        [] => "Unknown tool. No tools are available.".to_owned(),
        offered => format!("Unknown tool. The available tools are: {}.", offered.join(", ")),
    };
    ToolResult::new(CallStatus::Unavailable, cap(text, access.gate.limits().result_bytes)).caused_by(denial)
}

impl From<ArgumentError> for ToolResult {
    #[cold]
    fn from(error: ArgumentError) -> Self {
        Self::new(CallStatus::InvalidArguments, error.to_string()).caused_by(error)
    }
}

#[cold]
pub(super) fn not_approved() -> ToolResult {
    ToolResult::new(CallStatus::NotApproved, "This call needs a person's approval and has none, so it did not run.")
}

#[cold]
pub(super) fn would_leak(leak: Leak<'_>) -> ToolResult {
    ToolResult::new(CallStatus::NotRun, format!("This call was refused, and no approval can change that: {leak}."))
}

#[cold]
pub(super) fn unrecorded(cause: Box<dyn Error + Send + Sync>) -> ToolResult {
    ToolResult::new(CallStatus::NotRun, "The call could not be recorded, so it did not run.").caused_by(cause)
}

#[cold]
pub(super) fn failed(ToolError(error): ToolError, effect: Effect, request_in_doubt: bool, limit: usize) -> ToolResult {
    let cause = error.cause.map(Into::into);
    if effect == Effect::NonIdempotentWrite && (error.extent == Extent::Unknown || request_in_doubt) {
        return ToolResult { cause, ..unknown() };
    }
    let text = error.for_model.map_or_else(|| FAILED.to_owned(), |message| cap(message, limit));
    ToolResult { cause, ..ToolResult::new(CallStatus::Failed, text) }
}

#[cold]
fn unknown() -> ToolResult {
    let text = "Outcome unknown: the write started but did not report back, so it may have taken effect. \
                Do not repeat it; tell the user.";
    ToolResult::new(CallStatus::OutcomeUnknown, text)
}

#[cold]
pub(crate) fn never_started() -> ToolResult {
    ToolResult::new(CallStatus::NotRun, "The run was stopped before this call started.")
}

const FAILED: &str = "The tool failed.";

impl Stop {
    /// The result of a call that stopped before its body began, and so changed nothing.
    #[cold]
    pub(crate) fn before_body(self) -> ToolResult {
        self.in_body(Effect::ReadOnly)
    }

    /// The result of a call whose body began and never reported back.
    #[cold]
    pub(super) fn in_body(self, effect: Effect) -> ToolResult {
        let (status, text) = match (&self, effect) {
            (_, Effect::NonIdempotentWrite) => return unknown().caused_by(self),
            (Self::Panicked(_), _) => (CallStatus::Failed, FAILED),
            (Self::TimedOut(_), _) => (CallStatus::TimedOut, "The tool timed out."),
            (Self::Cancelled, _) => (CallStatus::Interrupted, "The call was interrupted before it finished."),
        };
        ToolResult::new(status, text).caused_by(self)
    }
}

/// The result of a call whose process went away while it ran.
pub(crate) fn interrupted(effect: Effect) -> ToolResult {
    Stop::Cancelled.in_body(effect)
}
