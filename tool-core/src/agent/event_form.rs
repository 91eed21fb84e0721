//! An [`Event`] as JSON, for a client that follows a run.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::{Event, ModelErrorKind};

impl Event {
    /// Its `type` when serialized, which also suits the name of a server-sent event.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Accepted { .. } => "accepted",
            Self::Sending { .. } => "sending",
            Self::SendFailed { .. } => "sendFailed",
            Self::Text { .. } => "text",
            Self::Replied { .. } => "replied",
            Self::CallStarted { .. } => "callStarted",
            Self::Progress { .. } => "progress",
            Self::CallEnded { .. } => "callEnded",
            Self::Waiting { .. } => "waiting",
            Self::Compacted { .. } => "compacted",
            Self::Ended(Ok(_)) => "ended",
            Self::Ended(Err(_)) => "failed",
        }
    }
}

/// An object whose `type` is the event's [name](Event::name). It leaves out the conversation, and an error's
/// text, which may quote a provider or a database.
impl Serialize for Event {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        macro_rules! entries {
            ($($key:literal: $value:expr),*) => {{ $(map.serialize_entry($key, &$value)?;)* }};
        }
        entries!("type": self.name());
        match self {
            Self::Accepted { run } => entries!("run": run),
            Self::Sending { configuration } => entries!("configuration": configuration),
            Self::SendFailed { error } => {
                let status = if let ModelErrorKind::Status(status) = error.kind() { Some(status) } else { None };
                entries!("error": error.kind().name(), "status": status);
            }
            Self::Text { text } => entries!("text": text),
            Self::Replied { usage } => entries!("usage": usage),
            Self::CallStarted { call } => entries!("call": call),
            Self::Progress { call, progress, label } => entries!(
                "callId": call.id(), "done": progress.done, "total": progress.total, "message": progress.message,
                "label": label
            ),
            Self::CallEnded { call, result } => entries!("call": call, "result": result),
            Self::Waiting { pending } => entries!("pending": pending),
            Self::Compacted { removed } => entries!("removed": removed),
            Self::Ended(Ok(outcome)) => entries!(
                "run": outcome.run(), "status": outcome.status(), "answer": outcome.answer(), "usage": outcome.usage(),
                "pending": outcome.pending(), "receipt": outcome.receipt()
            ),
            Self::Ended(Err(error)) => entries!("run": error.run(), "error": error.failure().name()),
        }
        map.end()
    }
}
