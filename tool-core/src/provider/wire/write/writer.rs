//! JSON written straight into one buffer. A request repeats the whole history every round, so it is
//! never built as a tree.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use crate::provider::wire::json::ObjectView;

/// Puts in the commas by itself.
#[derive(Default)]
pub(super) struct Writer {
    bytes: Vec<u8>,
    /// Where the list of tools goes.
    tools_at: Option<usize>,
}

impl Writer {
    /// What comes before the list of tools, and what comes after it.
    pub(super) fn finish(mut self) -> (Vec<u8>, Vec<u8>) {
        let after = self.tools_at.map(|place| self.bytes.split_off(place)).unwrap_or_default();
        // A body is held until the provider answers, and doubling may have left half of its buffer unused.
        self.bytes.shrink_to_fit();
        (self.bytes, after)
    }

    /// Leaves a gap for the list of tools, as the value of the last key.
    pub(super) fn tools(&mut self) -> &mut Self {
        self.tools_at = Some(self.bytes.len());
        self
    }

    pub(super) fn key(&mut self, key: &str) -> &mut Self {
        self.text(key).mark(b':')
    }

    /// Writes the members of `object` into the open object, but for the keys in `except`.
    pub(super) fn members(&mut self, object: &ObjectView<'_>, except: &[&str]) -> &mut Self {
        let kept = object.entries().filter(|(key, _)| !except.contains(key));
        self.each(kept, |out, (key, json)| out.key(key).json(json))
    }

    /// A key with a string.
    pub(super) fn field(&mut self, key: &str, text: &str) -> &mut Self {
        self.key(key).text(text)
    }

    pub(super) fn text(&mut self, text: &str) -> &mut Self {
        // A fold, unlike `any`, is vectorised, which matters for megabytes of Base64.
        if text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
            return self.serialized(text);
        }
        self.separate().mark(b'"').bytes.extend_from_slice(text.as_bytes());
        self.mark(b'"')
    }

    pub(super) fn formatted(&mut self, text: fmt::Arguments<'_>) -> &mut Self {
        self.serialized(text)
    }

    /// Text that is already valid JSON.
    pub(super) fn json(&mut self, json: &str) -> &mut Self {
        self.separate().bytes.extend_from_slice(json.as_bytes());
        self
    }

    /// With sorted keys, whether or not some crate has switched on serde_json's `preserve_order`.
    pub(super) fn value(&mut self, mut value: Value) -> &mut Self {
        value.sort_all_objects();
        self.serialized(value)
    }

    pub(super) fn object(&mut self, members: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        members(self.open(b'{')).mark(b'}')
    }

    pub(super) fn list(&mut self, items: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        items(self.open(b'[')).mark(b']')
    }

    pub(super) fn each<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        items.into_iter().fold(self, |out, item| write(out, item))
    }

    pub(super) fn when(&mut self, condition: bool, write: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        if condition { write(self) } else { self }
    }

    fn serialized(&mut self, value: impl Serialize) -> &mut Self {
        // Neither a string nor a `Value` can fail to go into a `Vec`.
        let _ = serde_json::to_writer(&mut self.separate().bytes, &value);
        self
    }

    fn open(&mut self, bracket: u8) -> &mut Self {
        self.separate().mark(bracket)
    }

    fn separate(&mut self) -> &mut Self {
        let is_first = matches!(self.bytes.last(), None | Some(b'{' | b'[' | b':'));
        if is_first && self.tools_at != Some(self.bytes.len()) { self } else { self.mark(b',') }
    }

    fn mark(&mut self, byte: u8) -> &mut Self {
        self.bytes.push(byte);
        self
    }
}

/// Messages for the formats in which the two roles take turns.
pub(super) struct Alternating<'w> {
    out: &'w mut Writer,
    /// The key of a message's parts.
    key: &'static str,
    open: Option<&'static str>,
}

impl<'w> Alternating<'w> {
    pub(super) fn new(out: &'w mut Writer, key: &'static str) -> Self {
        Self { out, key, open: None }
    }

    /// Where to write the next part: in the last message if that is from `role`, else in a new one.
    pub(super) fn part(&mut self, role: &'static str) -> &mut Writer {
        if self.open != Some(role) {
            self.end_message();
            self.out.open(b'{').key(self.key).open(b'[');
            self.open = Some(role);
        }
        self.out
    }

    pub(super) fn end_message(&mut self) {
        if let Some(role) = self.open.take() {
            self.out.mark(b']').field("role", role).mark(b'}');
        }
    }
}
