//! A conversation as one provider will accept it, whoever wrote its turns.

use std::borrow::Cow;
use std::collections::HashSet;

use serde::Deserialize;

use super::parsable::is_object;
use crate::conversation::{Attachment, Author, Image, Message, ModelTurn, Original, ToolResult, UserTurn, picture};
use crate::gate::outgoing::Outgoing;
use crate::provider::wire::json::ObjectView;
use crate::schema::Adapter;

/// The longest tool name that every provider takes.
const MAX_NAME_CHARS: usize = 64;

/// The longest side of an image that Claude takes.
const MAX_CLAUDE_PIXELS: u32 = 8000;

pub(super) enum HistoryEntry<'a> {
    /// The text is absent only beside attachments.
    User(Option<&'a str>, &'a [Attachment]),
    Model(SentTurn<'a>),
}

pub(super) struct SentTurn<'a> {
    /// Its place among the conversation's messages.
    pub(super) position: usize,
    pub(super) text: &'a str,
    pub(super) calls: &'a [SentCall<'a>],
    /// Whether the model that the request is for is known to have written it.
    pub(super) by_this_model: bool,
    /// The turn as received, if it may go back that way.
    original: Option<&'a str>,
}

/// A call in a form that can be sent back. What the model got wrong is in the result.
pub(super) struct SentCall<'a> {
    pub(super) id: Cow<'a, str>,
    pub(super) name: Cow<'a, str>,
    /// Always a JSON object.
    pub(super) arguments: Cow<'a, str>,
    pub(super) result: Cow<'a, str>,
    pub(super) images: Vec<&'a Image>,
    pub(super) failed: bool,
}

impl<'a> Outgoing<'a> {
    /// Visits the conversation's entries. An id that another model made is kept where `accepts_id` holds.
    pub(super) fn for_each_entry(&self, accepts_id: fn(&str) -> bool, mut visit: impl FnMut(HistoryEntry<'_>)) {
        let (messages, host) = (self.conversation.messages(), self.provider.host());
        let mut ids = Ids { taken: HashSet::with_capacity(messages.len()), next: 0 };
        let mut calls = Vec::new();
        for (position, message) in messages.iter().enumerate() {
            let turn = match message {
                Message::Model(turn) => turn,
                Message::User(user) => {
                    visit(HistoryEntry::User(sendable_text(user), user.attachments()));
                    continue;
                }
            };
            let original = self.own_original(turn, host);
            let author = original.and_then(|original| original.author.as_deref());
            let by_this_model = author.is_some_and(|author| author.model == self.configuration.model());
            calls.clear();
            calls.extend(turn.calls().map(|(call, result)| {
                let (text, images) = self.sendable_result(result);
                SentCall {
                    id: ids.claim(call.id(), by_this_model || accepts_id(call.id())),
                    name: sendable_name(call.name()),
                    arguments: sendable_arguments(call.arguments()),
                    result: text,
                    images,
                    failed: result.is_error(),
                }
            }));
            let (text, original) = (turn.reply().text(), original.map(|original| &*original.json));
            visit(HistoryEntry::Model(SentTurn { position, text, calls: &calls, by_this_model, original }));
        }
    }

    /// The turn as received, if this request's provider, which is at `host`, wrote it.
    ///
    /// Where no author is recorded, the likely one is the caller's own configuration and no fallback.
    pub(super) fn own_original(&self, turn: &'a ModelTurn, host: &str) -> Option<&'a Original> {
        let original = turn.reply().original.as_ref().filter(|original| original.adapter == self.provider.adapter())?;
        let is_here = |author: &Author| author.provider == self.configuration.provider() && author.host == host;
        original.author.as_deref().map_or(!self.is_fallback, is_here).then_some(original)
    }

    /// The result's text and the images that the provider takes, with a note on the others.
    fn sendable_result(&self, result: &'a ToolResult) -> (Cow<'a, str>, Vec<&'a Image>) {
        let images: Vec<_> = result.images().iter().filter(|image| self.takes(image)).collect();
        let why = if self.configuration.images { "they are too large" } else { "you cannot see them" };
        match result.images().len() - images.len() {
            0 => (result.text().into(), images),
            left_out => (format!("{}\n[Images left out, since {why}: {left_out}]", result.text()).into(), images),
        }
    }

    fn takes(&self, image: &Image) -> bool {
        let is_too_large_for_claude = || picture::longest_side(image.base64()) > Some(MAX_CLAUDE_PIXELS);
        self.configuration.images
            && image.base64().len() <= self.provider.most_image_bytes()
            && !(self.provider.adapter() == Adapter::Anthropic && is_too_large_for_claude())
    }
}

impl<'a> SentTurn<'a> {
    pub(super) fn has_text(&self) -> bool {
        !self.text.trim().is_empty()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.calls.is_empty() && !self.has_text()
    }

    /// The turn as received, unless it has to be translated.
    pub(super) fn original<T: Deserialize<'a>>(&self) -> Option<T> {
        serde_json::from_str(self.original?).ok()
    }

    /// The turn as received in a format where it is a list, each item with its call if it is one. Calls are
    /// matched by position. If they do not match, the stored turn was edited and has to be translated.
    pub(super) fn original_items(&self, is_call: fn(&ObjectView<'_>) -> bool) -> Option<Vec<Item<'a>>> {
        let mut calls = self.calls.iter();
        let pair = |item: ObjectView<'a>| Some(if is_call(&item) { (item, Some(calls.next()?)) } else { (item, None) });
        let items = self.original::<Vec<ObjectView<'a>>>()?.into_iter().map(pair).collect::<Option<_>>()?;
        calls.next().is_none().then_some(items)
    }

    /// The turn as received in a format where it is a message, with the items of its `tool_calls`.
    pub(super) fn original_message(&self) -> Option<(ObjectView<'a>, Vec<ObjectView<'a>>)> {
        let message: ObjectView<'a> = self.original()?;
        let items: Vec<ObjectView<'a>> = message.view("tool_calls");
        (items.len() == self.calls.len()).then_some((message, items))
    }
}

pub(super) type Item<'a> = (ObjectView<'a>, Option<&'a SentCall<'a>>);

/// Call ids, each used once. They are given out in order, so a longer history starts with the same bytes.
struct Ids<'a> {
    taken: HashSet<Cow<'a, str>>,
    next: usize,
}

impl<'a> Ids<'a> {
    fn claim(&mut self, id: &'a str, acceptable: bool) -> Cow<'a, str> {
        if acceptable && !id.trim().is_empty() && self.taken.insert(id.into()) {
            return id.into();
        }
        self.next = self.next.max(self.taken.len());
        loop {
            // Nine letters and digits suit every provider.
            let spare = format!("id{:07}", self.next);
            self.next += 1;
            if self.taken.insert(spare.clone().into()) {
                return spare.into();
            }
        }
    }
}

/// Several providers refuse blank text, and leaving the message out would change whose turn it is.
fn sendable_text(user: &UserTurn) -> Option<&str> {
    match user.text() {
        text if !text.trim().is_empty() => Some(text),
        _ => user.attachments().is_empty().then_some("(empty)"),
    }
}

pub(super) fn is_name_char(char: char) -> bool {
    char.is_ascii_alphanumeric() || matches!(char, '_' | '-')
}

/// A model can invent a name that its own provider refuses to get back.
fn sendable_name(name: &str) -> Cow<'_, str> {
    match name.len() {
        0 => "unnamed".into(),
        ..=MAX_NAME_CHARS if name.chars().all(is_name_char) => name.into(),
        _ => name.chars().take(MAX_NAME_CHARS).map(|char| if is_name_char(char) { char } else { '_' }).collect(),
    }
}

/// The object that `text` holds, as written, or an empty one: servers parse the arguments in a
/// history, and refuse the request if they cannot.
fn sendable_arguments(text: &str) -> Cow<'_, str> {
    fn object(text: &str) -> Option<&str> {
        Some(text.trim_ascii()).filter(|text| is_object(text))
    }
    let encoded_twice = || Some(object(&serde_json::from_str::<String>(text).ok()?)?.to_owned().into());
    object(text).map(Cow::Borrowed).or_else(encoded_twice).unwrap_or(Cow::Borrowed("{}"))
}
