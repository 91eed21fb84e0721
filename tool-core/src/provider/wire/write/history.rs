//! A conversation as one provider will accept it, whoever wrote its turns.

use std::collections::HashSet;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::conversation::{Conversation, Message, ModelTurn, ToolResult};
use crate::provider::wire::json::{Object, Raw, raw};
use crate::schema::Adapter;

/// The longest tool name that every provider takes.
const MAX_NAME_CHARS: usize = 64;

pub(super) enum Entry<'a> {
    User(&'a str),
    Model(Turn<'a>),
}

pub(super) struct Turn<'a> {
    pub(super) text: &'a str,
    pub(super) calls: Vec<Call<'a>>,
    /// The turn as received, if that was in the format being written.
    original: Option<&'a str>,
}

/// A call in a form that can be sent back. What the model got wrong is in the result.
pub(super) struct Call<'a> {
    pub(super) id: String,
    pub(super) name: String,
    /// Always an object.
    pub(super) arguments: Raw,
    pub(super) result: &'a ToolResult,
}

/// The entries of `conversation`. Ids from another format are kept where `accepts_id` holds.
pub(super) fn entries<'a>(
    conversation: &'a Conversation,
    adapter: Adapter,
    accepts_id: fn(&str) -> bool,
) -> Vec<Entry<'a>> {
    let mut ids = Ids::default();
    let mut turn = |turn: &'a ModelTurn| {
        let original = turn.reply().original.as_ref().filter(|original| original.adapter == adapter);
        let calls = turn.calls().map(|(call, result)| Call {
            id: ids.claim(call.id(), original.is_some() || accepts_id(call.id())),
            name: sendable_name(call.name()),
            arguments: sendable_arguments(call.arguments()),
            result,
        });
        Turn { text: turn.reply().text(), calls: calls.collect(), original: original.map(|original| &*original.json) }
    };
    let entries = conversation.messages().iter().map(|message| match message {
        // Several providers refuse blank text, and leaving the message out would change whose turn it is.
        Message::User(user) if user.text().trim().is_empty() => Entry::User("(empty)"),
        Message::User(user) => Entry::User(user.text()),
        Message::Model(model) => Entry::Model(turn(model)),
    });
    entries.collect()
}

impl Turn<'_> {
    pub(super) fn has_text(&self) -> bool {
        !self.text.trim().is_empty()
    }

    /// The turn as received, unless it has to be translated.
    pub(super) fn original<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.original?).ok()
    }

    /// Applies `patch` to each of `items` that is a call, matching them to ours by position.
    /// If they do not match, the stored turn was edited and has to be translated.
    pub(super) fn patched(
        &self,
        mut items: Vec<Object>,
        is_call: impl Fn(&Object) -> bool,
        mut patch: impl FnMut(&mut Object, &Call<'_>),
    ) -> Option<Vec<Object>> {
        let mut calls = self.calls.iter();
        for item in items.iter_mut().filter(|item| is_call(item)) {
            patch(item, calls.next()?);
        }
        calls.next().is_none().then_some(items)
    }
}

/// Hands out ids that depend only on what came before, so that a longer history starts with the same bytes.
#[derive(Default)]
struct Ids {
    taken: HashSet<String>,
}

impl Ids {
    fn claim(&mut self, id: &str, acceptable: bool) -> String {
        if acceptable && !id.trim().is_empty() && self.taken.insert(id.to_owned()) {
            return id.to_owned();
        }
        // Nine letters and digits suit every provider.
        let mut spare = (self.taken.len()..).map(|number| format!("id{number:07}"));
        spare.find(|id| self.taken.insert(id.clone())).unwrap_or_default()
    }
}

pub(super) fn is_name_char(char: char) -> bool {
    char.is_ascii_alphanumeric() || matches!(char, '_' | '-')
}

/// A model can invent a name that its own provider refuses to get back.
fn sendable_name(name: &str) -> String {
    if name.is_empty() {
        return "unnamed".to_owned();
    }
    name.chars().take(MAX_NAME_CHARS).map(|char| if is_name_char(char) { char } else { '_' }).collect()
}

/// The object that `text` holds, as written, or an empty one: servers parse the arguments in a
/// history, and refuse the request if they cannot.
fn sendable_arguments(text: &str) -> Raw {
    let object = |text: &str| {
        serde_json::from_str::<Value>(text).ok().filter(Value::is_object)?;
        serde_json::from_str::<Raw>(text).ok()
    };
    let encoded_twice = || object(&serde_json::from_str::<String>(text).ok()?);
    object(text).or_else(encoded_twice).unwrap_or_else(|| raw(Object::new()))
}

/// Messages for the formats in which the two roles take turns.
#[derive(Default)]
pub(super) struct Alternating(Vec<(&'static str, Vec<Object>)>);

impl Alternating {
    /// Adds `parts` to the last message if that is from `role`, else as a new one, unless there are none.
    pub(super) fn add(&mut self, role: &'static str, parts: impl IntoIterator<Item = Object>) {
        for part in parts {
            match self.0.last_mut() {
                Some((last, earlier)) if *last == role => earlier.push(part),
                _ => self.0.push((role, vec![part])),
            }
        }
    }

    /// The messages, each with its parts under `key`.
    pub(super) fn finish(self, key: &str) -> Vec<Object> {
        self.0.into_iter().map(|(role, parts)| Object::from_role(role).with(key, parts)).collect()
    }
}
