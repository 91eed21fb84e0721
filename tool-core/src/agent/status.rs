//! How a run stands.

use crate::support::named::named;

/// How a run ended, or why it has not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RunStatus {
    /// The model answered, and every released call ran.
    Finished,
    /// Calls wait for approval.
    Suspended,
    /// The round limit was reached, and the model was asked to answer without tools.
    CutShort,
    /// The token limit cut the answer off, or the model's calls kept coming broken.
    Truncated,
    /// The model refused, or a content filter stopped it.
    Filtered,
    /// The application cancelled it, or its thread was stopped.
    Cancelled,
    /// It ended with a [`RunError`](crate::RunError).
    Failed,
    /// Its waiting calls were withdrawn.
    Withdrawn,
    /// It used up [`Limits::run_tokens`](crate::Limits::run_tokens) before the model answered.
    OverBudget,
    /// The model's replies kept missing the answer's type or the tool choice.
    InvalidAnswer,
    /// The model answered, but a released call was called off or has an unknown outcome. The run's
    /// [receipt](crate::Outcome::receipt) says which.
    Incomplete,
    /// It was handed back to the store, since its process is stopping or a released call could not begin.
    /// Its releases are kept, and [`Agent::work`](crate::Agent::work) continues it.
    Postponed,
    /// It waits for an operator to [settle](crate::Agent::settle) it.
    Unsettled,
    /// Its process stopped before the model answered. Every released call has ended.
    Interrupted,
    /// It is working. A message that gets this status was not added to its thread, unless it was
    /// [accepted](crate::Event::Accepted) for its key.
    Busy,
}

named!(RunStatus as "run status" {
    Finished = "finished",
    Suspended = "suspended",
    CutShort = "cutShort",
    Truncated = "truncated",
    Filtered = "filtered",
    Cancelled = "cancelled",
    Failed = "failed",
    Withdrawn = "withdrawn",
    OverBudget = "overBudget",
    InvalidAnswer = "invalidAnswer",
    Incomplete = "incomplete",
    Postponed = "postponed",
    Unsettled = "unsettled",
    Interrupted = "interrupted",
    Busy = "busy",
});

impl RunStatus {
    /// Whether the run is over: no call of it will start, and no model is asked for it again.
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Suspended | Self::Postponed | Self::Unsettled | Self::Busy)
    }
}
