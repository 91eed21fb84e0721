//! The entries of a history.

use serde::{Deserialize, Serialize};

use super::attachment::Attachment;
use super::legacy::AnyUserTurn;
use super::reply::{Reply, ToolCall};
use super::result::{CallStatus, ToolResult};
use super::source::Source;
use crate::support::is_default;

/// One entry of a [`Conversation`](crate::Conversation).
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Message {
    /// What the user, the application or the loop said.
    User(UserTurn),
    /// A model's reply, with the results of its calls.
    Model(ModelTurn),
}

/// For [`Conversation::import`](crate::Conversation::import).
impl Message {
    /// What the user said.
    pub fn user(text: impl Into<String>) -> Self {
        Self::User(UserTurn::new(text.into()))
    }

    /// What the user said, with images or PDFs.
    pub fn user_with(text: impl Into<String>, attachments: impl IntoIterator<Item = Attachment>) -> Self {
        Self::User(UserTurn { attachments: attachments.into_iter().collect(), ..UserTurn::new(text.into()) })
    }

    /// What a model said.
    pub fn model(text: impl Into<String>) -> Self {
        Self::model_with(text, [])
    }

    /// What a model said, and each of its calls with the output or the error that it was told.
    pub fn model_with(
        text: impl Into<String>,
        calls: impl IntoIterator<Item = (ToolCall, Result<String, String>)>,
    ) -> Self {
        let answered = calls.into_iter().map(|(call, result)| match result {
            Ok(output) => (call, ToolResult::new(CallStatus::Ok, output)),
            Err(error) => (call, ToolResult::new(CallStatus::Failed, error)),
        });
        let (calls, results) = answered.unzip();
        Self::Model(ModelTurn { reply: Reply { calls, ..Reply::new(text) }, results })
    }
}

/// A message that the model reads as the user's.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "AnyUserTurn")]
pub struct UserTurn {
    pub(super) text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) attachments: Vec<Attachment>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) notice: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) source: Option<Box<Source>>,
}

impl UserTurn {
    pub(super) fn new(text: String) -> Self {
        Self { text, attachments: Vec::new(), notice: false, source: None }
    }

    /// Its text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The images and PDFs that came with it.
    pub fn attachments(&self) -> &[Attachment] {
        &self.attachments
    }

    /// Whether the loop wrote it, such as to say that the rounds are used up. Leave these out of what
    /// you show as the user's words.
    pub fn is_notice(&self) -> bool {
        self.notice
    }

    /// Where the text came from, if the application [supplied](crate::Conversation::push_context) it.
    pub fn source(&self) -> Option<&Source> {
        self.source.as_deref()
    }
}

impl From<AnyUserTurn> for UserTurn {
    fn from(stored: AnyUserTurn) -> Self {
        match stored {
            AnyUserTurn::Old(text) => Self::new(text),
            AnyUserTurn::New { text, attachments, notice, source } => Self { text, attachments, notice, source },
        }
    }
}

/// A reply whose calls have all been answered. A history cannot hold an open call, so loading one
/// never runs a tool.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "UncheckedTurn")]
pub struct ModelTurn {
    pub(super) reply: Reply,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) results: Vec<ToolResult>,
}

impl ModelTurn {
    /// What the model said.
    pub fn reply(&self) -> &Reply {
        &self.reply
    }

    /// Each call with its result, in the model's order.
    pub fn calls(&self) -> impl ExactSizeIterator<Item = (&ToolCall, &ToolResult)> {
        self.reply.calls.iter().zip(&self.results)
    }
}

#[derive(Deserialize)]
struct UncheckedTurn {
    reply: Reply,
    #[serde(default)]
    results: Vec<ToolResult>,
}

impl TryFrom<UncheckedTurn> for ModelTurn {
    type Error = String;

    fn try_from(UncheckedTurn { reply, results }: UncheckedTurn) -> Result<Self, String> {
        if reply.calls.len() != results.len() {
            return Err(format!("a model turn has {} calls but {} results", reply.calls.len(), results.len()));
        }
        Ok(Self { reply, results })
    }
}
