//! What a model has been told, and the label of all that.

#[cfg(feature = "runtime")]
mod abridge;
mod attachment;
mod choice;
mod class;
mod message;
pub(crate) mod picture;
#[cfg(feature = "runtime")]
pub(crate) mod reasoning;
mod reply;
mod result;
mod stored;
mod trim;

use std::collections::HashSet;

#[cfg(feature = "upstream")]
pub(crate) use self::attachment::media_type_of;
pub use self::attachment::{Attachment, AttachmentError};
pub use self::choice::ToolChoice;
pub use self::class::ConversationClass;
pub(crate) use self::class::Tally;
pub use self::message::{Message, ModelTurn, UserTurn};
pub(crate) use self::reply::Author;
#[cfg(feature = "wire")]
pub(crate) use self::reply::Original;
pub use self::reply::{Finish, Reply, ToolCall, Usage};
pub use self::result::{CallStatus, Image, ToolResult};
#[cfg(feature = "runtime")]
pub(crate) use self::trim::BYTES_PER_TOKEN;
use crate::label::{DataClass, Label};

/// A chat history that knows the label of all it has collected.
///
/// It serializes with that label, in a versioned format. Whoever can edit the stored form can lower
/// the label, so keep it on your side of the network.
///
/// ```
/// use tool_core::{Conversation, DataClass};
///
/// let mut conversation = Conversation::new().with_system("Answer briefly.");
/// conversation.push_context("crash report", DataClass::SystemDiagnostics, "thread 'main' panicked");
/// conversation.push_user("What went wrong?");
/// assert_eq!(conversation.class().get(), DataClass::SystemDiagnostics);
/// ```
#[derive(Debug, Clone, Default)]
pub struct Conversation {
    class: ConversationClass,
    system: Option<String>,
    messages: Vec<Message>,
    /// Where in `messages` the notices are, so that storing a step need not search for them.
    notices: Vec<usize>,
    has_attachments: bool,
    generation: u64,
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

    /// Adds what the user said. It counts as public and as the user's own; if it is not, use
    /// [`push_labelled`](Self::push_labelled).
    pub fn push_user(&mut self, text: impl Into<String>) {
        self.push(Message::user(text));
    }

    /// Adds what the user said, with images or PDFs. Each raises the label by its own.
    pub fn push_user_with(&mut self, text: impl Into<String>, attachments: impl IntoIterator<Item = Attachment>) {
        self.push(Message::user_with(text, attachments));
    }

    /// Adds words of the loop's own, such as that the rounds are used up.
    #[cfg_attr(not(feature = "runtime"), allow(dead_code))]
    pub(crate) fn push_notice(&mut self, text: &str) {
        self.push(Message::User(UserTurn { notice: true, ..UserTurn::new(text.to_owned()) }));
    }

    /// Adds text that the application supplies, such as a retrieved document, with its class.
    /// It counts as a third party's.
    pub fn push_context(&mut self, source: &str, class: DataClass, text: impl Into<String>) {
        self.push_labelled(source, &class.into(), text);
    }

    /// Adds text with its whole label, which can state that it is the user's own, or that it holds tags.
    pub fn push_labelled(&mut self, source: &str, label: &Label, text: impl Into<String>) {
        self.join(source, label);
        self.push_user(text);
    }

    /// Adds messages from the application's own storage. `label` must cover all that they hold, the model's
    /// words included; a bare class counts as a third party's.
    pub fn import(&mut self, source: &str, label: impl Into<Label>, messages: impl IntoIterator<Item = Message>) {
        self.join(source, &label.into());
        messages.into_iter().for_each(|message| self.push(message));
    }

    /// Records that the conversation holds data of `class`, which a third party may have written.
    /// A refused send names `source`.
    pub fn label(&mut self, source: &str, class: DataClass) {
        self.class.raise(source, class);
    }

    /// Records that the conversation holds data with this label. A refused send names `source`.
    pub fn join(&mut self, source: &str, label: &Label) {
        self.class.join(source, label);
    }

    /// The system prompt.
    pub fn system(&self) -> Option<&str> {
        self.system.as_deref()
    }

    /// The history, oldest first.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The label collected so far.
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
        self.push(Message::Model(ModelTurn { reply, results }));
    }

    fn push(&mut self, message: Message) {
        if let Message::User(turn) = &message {
            self.notices.extend(turn.notice.then_some(self.messages.len()));
            for attachment in &turn.attachments {
                self.class.join(attachment.name(), attachment.label());
                self.has_attachments = true;
            }
        }
        self.messages.push(message);
    }
}

impl From<&str> for Conversation {
    fn from(prompt: &str) -> Self {
        prompt.to_owned().into()
    }
}

impl From<String> for Conversation {
    fn from(prompt: String) -> Self {
        Self { messages: vec![Message::user(prompt)], ..Self::default() }
    }
}
