//! A thread's history as its owner reads it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::error::ThreadError;
use crate::agent::log::LogEntry;
use crate::agent::status::RunStatus;
use crate::agent::stored::corrupt;
use crate::conversation::{Aside, Attachment, Handle, ToolCall, ToolResult};
use crate::label::{Label, Origin};
use crate::store::StoreError;

/// A place in one thread's history. The default is the start of any thread.
///
/// As text it is short and safe in a URL, and suits the id of a server-sent event.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Cursor {
    /// Empty at the start. Otherwise it tells the thread from an earlier or later one of its name.
    pub(super) life: String,
    /// How many entries lie before it.
    pub(super) position: u64,
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.life, self.position)
    }
}

/// The empty text is the start.
impl FromStr for Cursor {
    type Err = ThreadError;

    fn from_str(text: &str) -> Result<Self, ThreadError> {
        let (life, position) =
            if text.is_empty() { ("", "0") } else { text.rsplit_once('.').ok_or(ThreadError::InvalidCursor)? };
        let position = position.parse().map_err(|_| ThreadError::InvalidCursor)?;
        let is_valid = life.len() <= 64
            && life.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && (!life.is_empty() || position == 0);
        is_valid.then(|| Self { life: life.to_owned(), position }).ok_or(ThreadError::InvalidCursor)
    }
}

impl Serialize for Cursor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Cursor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

/// One stored step of a thread. It holds data of any class, so it is no material for logs.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// Watching from here gives what follows this step.
    pub cursor: Cursor,
    /// What happened. In JSON its name is the step's `type`.
    #[serde(flatten)]
    pub kind: StepKind,
    /// Covers what it holds: the thread's label when it was read, and a third party's if it is a reply that quotes a
    /// hidden field. A later reading may give a higher one, so it is no part of the step's JSON.
    #[serde(skip)]
    pub label: Label,
}

impl Step {
    pub(super) fn has_handles(&self) -> bool {
        matches!(&self.kind, StepKind::Reply { text, .. } if Handle::split(text).is_some())
    }
}

/// What a [`Step`] reports.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
#[non_exhaustive]
pub enum StepKind {
    /// What the user or the application said.
    #[non_exhaustive]
    Message {
        /// Its text.
        text: String,
        /// Its images and PDFs. JSON has their names alone.
        #[serde(serialize_with = "names")]
        attachments: Vec<Attachment>,
    },
    /// What the loop told the model, such as that the rounds are used up.
    #[non_exhaustive]
    Notice {
        /// Its text.
        text: String,
    },
    /// What the model said, and the calls that it made.
    #[non_exhaustive]
    Reply {
        /// Its text, which may be empty.
        text: String,
        /// Each gets a [`Result`](Self::Result) once it has ended.
        calls: Vec<ToolCall>,
    },
    /// A call of the last reply has ended.
    #[non_exhaustive]
    Result {
        /// The call's id.
        id: String,
        /// The name that the model called.
        tool: String,
        /// What the model is told.
        result: ToolResult,
    },
    /// From here on the model gets a summary in place of older messages. Their steps stay.
    #[non_exhaustive]
    Compacted {},
    /// A run has begun, waits, goes on or has ended.
    #[non_exhaustive]
    Status {
        /// The run's id.
        run: String,
        /// How it stands now.
        status: RunStatus,
        /// If it failed, the kind of its [`Failure`](crate::Failure), such as `model`.
        failure: Option<String>,
    },
}

fn names<S: Serializer>(attachments: &[Attachment], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(attachments.iter().map(Attachment::name))
}

fn parse(entry: &str) -> Result<LogEntry<'static>, StoreError> {
    serde_json::from_str(entry).map_err(|error| corrupt("the thread", &error))
}

/// The steps of the entries that follow `cursor`, which moves past them. `label` is the thread's.
pub(super) fn steps_of(entries: &[String], cursor: &mut Cursor, label: Label) -> Result<Vec<Step>, StoreError> {
    let mut steps = Vec::new();
    for entry in entries {
        cursor.position += 1;
        let kind = match parse(entry)? {
            // The system prompt is the application's, and not the owner's to read.
            LogEntry::System(_) => continue,
            // The owner reads hidden values where a reply has their handles.
            LogEntry::Kept(_) => continue,
            LogEntry::Began { run, .. } => StepKind::Status { run, status: RunStatus::Busy, failure: None },
            LogEntry::Status(it) => StepKind::Status { run: it.run, status: it.status, failure: it.failure },
            LogEntry::User(turn) if turn.is_notice() => StepKind::Notice { text: turn.text().to_owned() },
            LogEntry::User(turn) => {
                StepKind::Message { text: turn.text().to_owned(), attachments: turn.attachments().to_vec() }
            }
            LogEntry::Reply(reply) => StepKind::Reply { text: reply.text().to_owned(), calls: reply.calls().to_vec() },
            LogEntry::Result { id, tool, result, .. } => {
                StepKind::Result { id: id.into_owned(), tool: tool.into_owned(), result: result.into_owned() }
            }
            LogEntry::Compacted { .. } => StepKind::Compacted {},
        };
        steps.push(Step { cursor: cursor.clone(), kind, label });
    }
    Ok(steps)
}

/// Gives each reply among `steps` the hidden values that the thread's whole `log` held at its time, up to `room` bytes
/// in all. A handle that stood for nothing then stays as it is, whatever has got its number since.
pub(super) fn expand_handles(steps: &mut [Step], log: &[String], mut room: usize) -> Result<(), StoreError> {
    let (mut aside, mut log) = (Aside::default(), (1..).zip(log).peekable());
    for step in steps.iter_mut().filter(|step| step.has_handles()) {
        while let Some((_, entry)) = log.next_if(|&(position, _)| position < step.cursor.position) {
            if let LogEntry::Kept(items) = parse(entry)? {
                items.into_owned().into_iter().for_each(|item| aside.keep(item));
            }
        }
        if let StepKind::Reply { text, .. } = &mut step.kind {
            *text = aside.expand(text, &mut room).into_owned();
            step.label.origin = Origin::ThirdParty;
        }
    }
    Ok(())
}
