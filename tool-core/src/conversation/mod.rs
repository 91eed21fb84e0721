//! What a model has been told, and the highest class among it.

mod class;
mod reply;
mod result;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

pub use self::class::ConversationClass;
#[cfg(feature = "wire")]
pub(crate) use self::reply::Original;
pub use self::reply::{Finish, Reply, ToolCall, Usage};
pub use self::result::{CallStatus, Image, ToolResult};
use crate::label::DataClass;
use crate::support::version::Version;

/// A chat history that knows the highest class it has collected.
///
/// It serializes with that class, in a versioned format. Whoever can edit the stored form can lower
/// the class, so keep it on your side of the network.
///
/// ```
/// use tool_core::{Conversation, DataClass};
///
/// let mut conversation = Conversation::new().with_system("Answer briefly.");
/// conversation.push_context("crash report", DataClass::SystemDiagnostics, "thread 'main' panicked");
/// conversation.push_user("What went wrong?");
/// assert_eq!(conversation.class().get(), DataClass::SystemDiagnostics);
/// ```
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Conversation {
    version: Version<1>,
    class: ConversationClass,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    system: Option<String>,
    messages: Vec<Message>,
}

impl Conversation {
    /// An empty conversation.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the system prompt. If it holds classified text, also [`label`](Self::label) it.
    #[must_use]
    pub fn with_system(mut self, prompt: impl Into<String>) -> Self {
        self.system = Some(prompt.into());
        self
    }

    /// Adds what the user said.
    pub fn push_user(&mut self, text: impl Into<String>) {
        self.messages.push(Message::User(UserTurn(text.into())));
    }

    /// Adds words of the loop's own, such as that the rounds are used up.
    pub(crate) fn push_notice(&mut self, text: &str) {
        self.push_user(text);
    }

    /// Adds text that the application supplies, such as a retrieved document, with its class.
    pub fn push_context(&mut self, source: &str, class: DataClass, text: impl Into<String>) {
        self.label(source, class);
        self.push_user(text);
    }

    /// Records that the conversation holds data of `class`. A refused send names `source`.
    pub fn label(&mut self, source: &str, class: DataClass) {
        self.class.raise(source, class);
    }

    /// The system prompt.
    pub fn system(&self) -> Option<&str> {
        self.system.as_deref()
    }

    /// The history, oldest first.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The highest class collected so far.
    pub fn class(&self) -> &ConversationClass {
        &self.class
    }

    /// Replaces the blank and colliding call ids of `reply`, which providers refuse to get back.
    pub(crate) fn make_ids_unique(&self, reply: &mut Reply) {
        if reply.calls.is_empty() {
            return;
        }
        let earlier = self.messages.iter().flat_map(|message| match message {
            Message::Model(turn) => turn.reply.calls(),
            Message::User(_) => &[],
        });
        let earlier: HashSet<&str> = earlier.map(ToolCall::id).collect();
        let sent: HashSet<String> = reply.calls.iter().map(|call| call.id.clone()).collect();
        // Nine letters and digits: the strictest rule that a provider has for ids.
        let mut spare = (earlier.len()..)
            .map(|number| format!("call{number:05}"))
            .filter(|id| !earlier.contains(id.as_str()) && !sent.contains(id));
        let mut seen = HashSet::new();
        for call in &mut reply.calls {
            let usable = !call.id.trim().is_empty() && !earlier.contains(call.id.as_str());
            if !(usable && seen.insert(call.id.clone())) {
                call.id = spare.next().unwrap_or_default();
            }
        }
    }

    pub(crate) fn class_mut(&mut self) -> &mut ConversationClass {
        &mut self.class
    }

    /// Adds a model's reply with one result per call. Running the calls has raised the class.
    pub(crate) fn push_turn(&mut self, reply: Reply, results: Vec<ToolResult>) {
        self.messages.push(Message::Model(ModelTurn { reply, results }));
    }
}

impl From<&str> for Conversation {
    fn from(prompt: &str) -> Self {
        prompt.to_owned().into()
    }
}

impl From<String> for Conversation {
    fn from(prompt: String) -> Self {
        Self { messages: vec![Message::User(UserTurn(prompt))], ..Self::default() }
    }
}

/// One entry of a [`Conversation`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Message {
    /// What the user or the application said.
    User(UserTurn),
    /// A model's reply, with the results of its calls.
    Model(ModelTurn),
}

/// A message from the user or the application.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct UserTurn(String);

impl UserTurn {
    /// Its text.
    pub fn text(&self) -> &str {
        &self.0
    }
}

/// A reply whose calls have all been answered. A history cannot hold an open call, so loading one
/// never runs a tool.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "UncheckedTurn")]
pub struct ModelTurn {
    reply: Reply,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    results: Vec<ToolResult>,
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
