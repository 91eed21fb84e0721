//! Shortening a history. The label stays, since what is left may repeat what was removed.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::history::Conversation;
use super::message::{Message, UserTurn};
use super::reply::Author;
use crate::schema::Adapter;

/// On the low side for prose, and about right for JSON.
pub(crate) const BYTES_PER_TOKEN: usize = 3;
const TOKENS_PER_IMAGE: usize = 1500;
/// Of its Base64, most of which is fonts and pictures.
const PDF_BYTES_PER_TOKEN: usize = 40;

const TRIMMED: &str = "Earlier messages of this conversation were left out.";

/// The messages that shortening removes: those before `end`, but for the user's latest words.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Cut {
    pub(crate) end: usize,
    spared: Range<usize>,
}

#[cfg(feature = "runtime")]
impl Cut {
    pub(crate) fn removed(&self) -> usize {
        self.end - self.spared.len()
    }

    /// Whether a cut that was stored can be made in this conversation.
    pub(crate) fn fits(&self, conversation: &Conversation) -> bool {
        self.spared.start <= self.spared.end && self.spared.end <= self.end && self.end <= conversation.messages.len()
    }
}

impl Conversation {
    /// A rough count of the tokens in its system prompt and messages: one for three bytes of text, and
    /// 1,500 for an image.
    pub fn estimated_tokens(&self) -> usize {
        self.system().unwrap_or_default().len() / BYTES_PER_TOKEN + self.tokens_in_messages()
    }

    pub(crate) fn tokens_in_messages(&self) -> usize {
        self.messages.iter().map(tokens_in).sum()
    }

    /// Removes the oldest messages, keeping the newest that fit in `tokens`, and says whether it removed any.
    ///
    /// A call stays with its result. The system prompt, the last message and the user's latest words are
    /// always kept, and so is the label. A notice tells the model that something is missing.
    ///
    /// ```
    /// use tool_core::{Conversation, DataClass, Message};
    ///
    /// let mut conversation = Conversation::new();
    /// let earlier = [Message::user("Why did it crash?"), Message::model("It ran out of memory.")];
    /// conversation.import("chat log", DataClass::SystemDiagnostics, earlier);
    /// conversation.push_user("And now?");
    ///
    /// assert!(conversation.trim(0));
    /// assert_eq!(conversation.label().class(), DataClass::SystemDiagnostics);
    /// ```
    pub fn trim(&mut self, tokens: usize) -> bool {
        self.cut_to(tokens).map(|cut| self.replace(cut, TRIMMED)).is_some()
    }

    /// What has to go for the rest to fit in `tokens`, unless that is nothing but notices.
    pub(crate) fn cut_to(&self, tokens: usize) -> Option<Cut> {
        let mut total = 0;
        let beyond = self.messages.iter().rposition(|message| {
            total += tokens_in(message);
            total > tokens
        })?;
        let end = (beyond + 1).min(self.messages.len() - 1);
        let cut = match self.latest_words() {
            words if end > words.end => Cut { end, spared: words },
            words => Cut { end: end.min(words.start), spared: 0..0 },
        };
        let is_notice = |position: usize| matches!(&self.messages[position], Message::User(turn) if turn.notice);
        (0..cut.end).any(|position| !cut.spared.contains(&position) && !is_notice(position)).then_some(cut)
    }

    /// The last run of messages from the user or the application: the task at hand, with its context.
    fn latest_words(&self) -> Range<usize> {
        let is_words = |message: &Message| matches!(message, Message::User(turn) if !turn.notice);
        let end = self.messages.iter().rposition(is_words).map_or(0, |last| last + 1);
        let start = self.messages[..end].iter().rposition(|message| !is_words(message));
        start.map_or(0, |before| before + 1)..end
    }

    /// Puts a notice in the place of what `cut` removes.
    pub(crate) fn replace(&mut self, cut: Cut, notice: &str) {
        let mut earlier = std::mem::take(&mut self.messages);
        let kept = earlier.split_off(cut.end);
        let notice = Message::User(UserTurn { notice: true, ..UserTurn::new(notice.to_owned()) });
        if let Some(awaited) = &mut self.awaited {
            awaited.at = awaited.at.saturating_sub(cut.end) + cut.spared.len() + 1;
        }
        for message in earlier.drain(cut.spared).chain([notice]).chain(kept) {
            self.push(with_outdated_signatures(message));
        }
    }
}

/// Anthropic's signatures cover the messages before them.
pub(super) fn with_outdated_signatures(mut message: Message) -> Message {
    if let Message::Model(turn) = &mut message
        && let Some(original) = turn.reply.original.as_mut().filter(|original| original.adapter == Adapter::Anthropic)
    {
        match &mut original.author {
            Some(author) => author.preamble = Some(Author::OUTDATED),
            None => turn.reply.original = None,
        }
    }
    message
}

/// At least one, so that a budget of none keeps none.
fn tokens_in(message: &Message) -> usize {
    let (bytes, media): (usize, usize) = match message {
        Message::User(turn) => {
            let pdf_bytes = turn.attachments.iter().filter(|file| file.is_pdf()).map(|file| file.base64().len());
            (
                turn.text.len(),
                turn.attachments.len() * TOKENS_PER_IMAGE + pdf_bytes.sum::<usize>() / PDF_BYTES_PER_TOKEN,
            )
        }
        Message::Model(turn) => {
            let calls = turn.calls().map(|(call, result)| call.name.len() + call.arguments.len() + result.text.len());
            let images = turn.results.iter().map(|result| result.images.len() * TOKENS_PER_IMAGE);
            (turn.reply.text.len() + calls.sum::<usize>(), images.sum())
        }
    };
    1 + bytes / BYTES_PER_TOKEN + media
}
