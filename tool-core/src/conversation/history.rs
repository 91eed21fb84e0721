//! A chat history with its label.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::aside::Aside;
use super::attachment::{Attachment, AttachmentError};
use super::class::ConversationClass;
use super::message::{Message, ModelTurn, UserTurn};
use super::reply::{Reply, ToolCall};
use super::result::ToolResult;
use super::source::Source;
use crate::label::Label;
use crate::schema::Adapter;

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
/// assert_eq!(conversation.label().class(), DataClass::SystemDiagnostics);
/// ```
#[derive(Debug, Clone, Default)]
pub struct Conversation {
    pub(super) class: ConversationClass,
    pub(super) system: Option<String>,
    pub(super) messages: Vec<Message>,
    pub(super) awaited: Option<Awaited>,
    /// Shared with the copies that are made for a request.
    pub(super) aside: Arc<Aside>,
}

/// The stored run that a conversation was taken from before that run had ended. Its calls may yet run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Awaited {
    pub(crate) run: String,
    /// How often the run had been taken up again.
    pub(crate) resumptions: u32,
    /// Where among the messages the run's open turn belongs.
    pub(super) at: usize,
}

impl Conversation {
    /// An empty conversation.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the system prompt. If it holds classified text, also [`join`](Self::join) its label.
    #[must_use]
    pub fn with_system(mut self, prompt: impl Into<String>) -> Self {
        self.system = Some(prompt.into());
        self
    }

    /// Adds what the user said. It counts as public and as the user's own; if it is not, use
    /// [`push_context`](Self::push_context).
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

    /// Adds text that the application supplies, such as a retrieved document, with its label. A bare class counts
    /// as a third party's.
    pub fn push_context(&mut self, source: &str, label: impl Into<Label>, text: impl Into<String>) {
        let source = Source { name: source.to_owned(), label: label.into() };
        self.join(&source.name, source.label);
        self.push(Message::User(UserTurn { source: Some(Box::new(source)), ..UserTurn::new(text.into()) }));
    }

    /// Adds messages from the application's own storage. `label` must cover all that they hold, the model's
    /// words included; a bare class counts as a third party's.
    pub fn import(&mut self, source: &str, label: impl Into<Label>, messages: impl IntoIterator<Item = Message>) {
        self.join(source, label);
        messages.into_iter().for_each(|message| self.push(message));
    }

    /// Records that the conversation holds data with this label. A bare class counts as a third party's. A refused
    /// send names `source`.
    pub fn join(&mut self, source: &str, label: impl Into<Label>) {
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
    pub fn label(&self) -> &Label {
        self.class.label()
    }

    /// That label with its sources.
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

    pub(crate) fn push(&mut self, message: Message) {
        if let Message::User(turn) = &message {
            for attachment in &turn.attachments {
                self.class.join(attachment.name(), attachment.label());
            }
        }
        self.messages.push(message);
    }
}

#[cfg_attr(not(any(feature = "runtime", feature = "wire")), allow(dead_code))]
impl Conversation {
    /// Refuses the first attachment that a model cannot be sent. An answer that ignored it would mislead.
    pub(crate) fn check_attachments(
        &self,
        adapter: Adapter,
        takes_images: bool,
        most_image_bytes: usize,
    ) -> Result<(), AttachmentError> {
        let mut attachments = self.messages().iter().flat_map(|message| match message {
            Message::User(turn) => turn.attachments(),
            Message::Model(_) => &[],
        });
        attachments.try_for_each(|file| {
            let reason = match file.is_pdf() {
                _ if !takes_images => "the configuration says that its model takes only text".to_owned(),
                true if adapter == Adapter::Ollama => "Ollama takes no PDFs".to_owned(),
                false if file.base64().len() > most_image_bytes => {
                    format!("the provider takes images of up to {} MiB in Base64", most_image_bytes >> 20)
                }
                _ => return Ok(()),
            };
            Err(AttachmentError::NotTaken { name: file.name().to_owned(), reason })
        })
    }
}

#[cfg(feature = "runtime")]
impl Conversation {
    pub(crate) fn aside(&self) -> &Aside {
        &self.aside
    }

    pub(crate) fn aside_mut(&mut self) -> &mut Aside {
        Arc::make_mut(&mut self.aside)
    }

    /// A copy to send, whose system prompt ends with `words`. The run's own conversation never holds them, so they
    /// neither outlive their use nor are lost to compaction.
    pub(crate) fn instructed(&self, words: &str) -> Self {
        let system = self.system().map(|system| format!("{system}\n\n")).unwrap_or_default();
        self.clone().with_system(system + words)
    }

    pub(crate) fn set_system(&mut self, prompt: String) {
        self.system = Some(prompt);
    }

    /// Adds the messages and the label of `more`, and takes its system prompt if it has one. Its handles mean nothing here.
    pub(crate) fn append(&mut self, more: Self) {
        self.class.absorb(&more.class);
        self.system = more.system.or(self.system.take());
        self.messages.extend(more.messages);
    }

    pub(crate) fn awaited(&self) -> Option<&Awaited> {
        self.awaited.as_ref()
    }

    pub(crate) fn await_run(&mut self, run: &str, resumptions: u32) {
        self.awaited = Some(Awaited { run: run.to_owned(), resumptions, at: self.messages.len() });
    }

    /// Puts the last turn of the awaited run, which has `ended` with that turn, where it belongs.
    pub(crate) fn end_wait(&mut self, ended: Option<Self>) {
        let Some((awaited, mut ended)) = self.awaited.take().zip(ended) else { return };
        self.class.absorb(&ended.class);
        self.class.unattended.in_doubt.append(&mut ended.class.unattended.in_doubt);
        let at = awaited.at.min(self.messages.len());
        self.messages.splice(at..at, ended.messages.pop());
    }

    /// Puts a notice in the place of the awaited run's last turn, which cannot be had.
    pub(crate) fn end_wait_with_notice(&mut self, text: &str) {
        let mut notice = Self::new();
        notice.push_notice(text);
        self.end_wait(Some(notice));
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
