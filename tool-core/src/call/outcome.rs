//! What the model is told when a call brings no output. Only a message that the tool's author wrote
//! for the model says anything that the tool knew.

use std::error::Error;
use std::fmt;

use super::contain::Stop;
use super::encode::cap;
use crate::conversation::{CallStatus, ToolResult};
use crate::gate::audit::{AuditEntry, AuditKind};
use crate::gate::{Access, Denial, Excess};
use crate::label::DataClass;
use crate::schema::decode::ArgumentError;
use crate::tool::{Effect, ToolError, ToolInfo};

const FAILED: &str = "The tool failed.";
const NOT_APPROVED: &str = "This call needs a person's approval and has none, so it did not run.";

/// Why a call does not start.
pub(crate) struct Refusal(Box<Grounds>);

enum Grounds {
    Withheld(Option<&'static ToolInfo>, Denial),
    /// With the word for the audit trail, and the reason in words.
    Leak(&'static ToolInfo, &'static str, String),
    /// With the word for the audit trail, and the text for the model.
    Unreleased(Option<&'static ToolInfo>, &'static str, String),
    /// A brought server may not be sent the call. With the word for the audit trail.
    Unsendable(&'static ToolInfo, &'static str, ToolResult),
    /// It is no decision of the gate's, so it leaves no `denied` record.
    Other(&'static str, ToolResult),
}

impl Refusal {
    pub(super) fn withheld(access: &Access, tool: Option<&'static ToolInfo>, denial: Denial) -> Self {
        if let (Some(tool), Denial::ChangedUpstream) = (tool, denial) {
            access.look_again(tool);
        }
        Self(Grounds::Withheld(tool, denial).into())
    }

    /// The arguments would reach a party that may not get the conversation. Nothing releases such a call.
    pub(crate) fn leak(tool: &'static ToolInfo, excess: Excess<&str>) -> Self {
        let word = if excess.tag().is_some() { "notAcceptedBySink" } else { "aboveSink" };
        let (zone, data) = (excess.zone(), excess.data());
        let why =
            format!("its arguments go to a party in the zone {zone}, which may not get {data} in this conversation");
        Self(Grounds::Leak(tool, word, why).into())
    }

    pub(crate) fn unreleased(tool: Option<&'static ToolInfo>, word: &'static str, text: Option<&str>) -> Self {
        Self(Grounds::Unreleased(tool, word, text.unwrap_or(NOT_APPROVED).to_owned()).into())
    }

    /// Invalid arguments are no decision of the gate's here either.
    pub(super) fn unsendable(tool: &'static ToolInfo, word: &'static str, result: ToolResult) -> Self {
        match result.status() {
            CallStatus::InvalidArguments => Self(Grounds::Other(word, result).into()),
            _ => Self(Grounds::Unsendable(tool, word, result).into()),
        }
    }

    pub(crate) fn unrecorded(result: ToolResult) -> Self {
        Self(Grounds::Other("unrecorded", result).into())
    }

    /// The tool's own code panicked or hung over the arguments.
    pub(super) fn stopped(stop: Stop) -> Self {
        Self(Grounds::Other("hookFailed", stop.before_body()).into())
    }

    pub(crate) fn invalid_arguments(text: String) -> Self {
        Self(Grounds::Other("invalidArguments", ToolResult::new(CallStatus::InvalidArguments, text)).into())
    }

    /// Whether its text may quote the arguments.
    pub(crate) fn quotes_arguments(&self) -> bool {
        matches!(&*self.0, Grounds::Other(_, result) if result.status() == CallStatus::InvalidArguments)
    }

    /// One word for the audit trail.
    pub(crate) fn why(&self) -> &'static str {
        match &*self.0 {
            Grounds::Withheld(_, denial) => denial.as_str(),
            Grounds::Leak(_, word, _)
            | Grounds::Unreleased(_, word, _)
            | Grounds::Unsendable(_, word, _)
            | Grounds::Other(word, _) => word,
        }
    }

    /// The `denied` record. A name that is not registered is the model's text, and is left out.
    pub(crate) fn entry(&self) -> Option<AuditEntry<'static>> {
        let tool = match *self.0 {
            Grounds::Withheld(tool, _) | Grounds::Unreleased(tool, ..) => tool,
            Grounds::Leak(tool, ..) | Grounds::Unsendable(tool, ..) => Some(tool),
            Grounds::Other(..) => return None,
        };
        let entry = tool.map_or(AuditEntry::new(AuditKind::Denied, None, DataClass::SecretAdjacent), |it| {
            AuditEntry::about(AuditKind::Denied, it)
        });
        Some(entry.detail(self.why()))
    }

    pub(crate) fn into_result(self, access: &Access) -> ToolResult {
        match *self.0 {
            Grounds::Withheld(_, denial) => unavailable(access, denial),
            Grounds::Leak(_, _, why) => ToolResult::new(
                CallStatus::NotRun,
                format!("This call was refused, and no approval can change that: {why}."),
            ),
            Grounds::Unreleased(_, _, text) => ToolResult::new(CallStatus::NotApproved, text),
            Grounds::Unsendable(_, _, result) | Grounds::Other(_, result) => result,
        }
    }
}

/// The reason as the application may read it.
impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            Grounds::Withheld(_, denial) => denial.fmt(f),
            Grounds::Leak(_, _, why) | Grounds::Unreleased(_, _, why) => f.write_str(why),
            Grounds::Unsendable(_, _, result) | Grounds::Other(_, result) => {
                result.cause().map_or(Ok(()), |cause| fmt::Display::fmt(cause, f))
            }
        }
    }
}

impl From<ArgumentError> for Refusal {
    fn from(error: ArgumentError) -> Self {
        Self(Grounds::Other("invalidArguments", error.into()).into())
    }
}

/// The same words for every denial, so that a withheld tool looks like one that does not exist.
fn unavailable(access: &Access, denial: Denial) -> ToolResult {
    let offered: Vec<&str> = access.offered().map(ToolInfo::name).collect();
    let text = match offered.as_slice() {
        [] => "Unknown tool. No tools are available.".to_owned(),
        offered => format!("Unknown tool. The available tools are: {}.", offered.join(", ")),
    };
    ToolResult::new(CallStatus::Unavailable, cap(text, access.gate.limits().result_bytes)).caused_by(denial)
}

impl From<ArgumentError> for ToolResult {
    fn from(error: ArgumentError) -> Self {
        Self::new(CallStatus::InvalidArguments, error.to_string()).caused_by(error)
    }
}

pub(crate) fn unrecorded(cause: Box<dyn Error + Send + Sync>) -> ToolResult {
    ToolResult::new(CallStatus::NotRun, "The call could not be recorded, so it did not run.").caused_by(cause)
}

pub(super) fn failed(ToolError(error): ToolError, limit: usize) -> ToolResult {
    let text = error.for_model.map_or_else(|| FAILED.to_owned(), |message| cap(message, limit));
    ToolResult { cause: error.cause.map(Into::into), ..ToolResult::new(CallStatus::Failed, text) }
}

/// The result of a write that may have taken effect, with the cause of its `failure`.
pub(crate) fn unknown_after(failure: ToolResult) -> ToolResult {
    let text = "Outcome unknown: the write started but did not report back, so it may have taken effect. \
                Do not repeat it; tell the user.";
    ToolResult { cause: failure.cause, ..ToolResult::new(CallStatus::OutcomeUnknown, text) }
}

pub(crate) fn never_started() -> ToolResult {
    ToolResult::new(CallStatus::NotRun, "The run was stopped before this call started.")
}

impl Stop {
    /// The result of a call that stopped before its body began, and so changed nothing.
    pub(super) fn before_body(self) -> ToolResult {
        self.in_body(Effect::ReadOnly)
    }

    /// The result of a call whose body began and never reported back.
    pub(super) fn in_body(self, effect: Effect) -> ToolResult {
        let (status, text) = match self {
            Self::Panicked(_) => (CallStatus::Failed, FAILED),
            Self::TimedOut(_) => (CallStatus::TimedOut, "The tool timed out."),
            Self::Cancelled => (CallStatus::Interrupted, "The call was interrupted before it finished."),
        };
        let result = ToolResult::new(status, text).caused_by(self);
        if effect == Effect::NonIdempotentWrite { unknown_after(result) } else { result }
    }
}

/// The result of a call whose process went away while it ran.
pub(crate) fn interrupted(effect: Effect) -> ToolResult {
    Stop::Cancelled.in_body(effect)
}
