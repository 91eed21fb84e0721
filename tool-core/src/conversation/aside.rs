//! What a conversation holds and its model has not been shown: hidden values, and the rest of long results.
#![cfg_attr(not(feature = "runtime"), allow(dead_code, reason = "only the loop sets anything aside"))]

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::handle::Handle;
use super::output::LongText;
use crate::support::is_default;

/// It only grows, so a store writes each item once.
#[derive(Clone, Default)]
pub(crate) struct Aside {
    items: Vec<Kept>,
    /// Where each handle's value is among the items.
    hidden: Vec<usize>,
    /// The handle of each name, by its type and its text.
    names: HashMap<(String, String), Handle>,
    /// How many of the hidden values the model has been shown.
    revealed: usize,
    bytes: usize,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Kept {
    Hidden(Hidden),
    Long(LongResult),
    /// The model has been shown every hidden value before this.
    Revealed,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Hidden {
    pub(crate) text: String,
    /// Its type, if it is a name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) name: Option<String>,
    /// Whether it was made from public data alone, and so tells a stranger nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_public: bool,
    /// The tool that brought it.
    pub(crate) source: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct LongResult {
    /// The id of its call.
    pub(crate) call: String,
    pub(crate) text: LongText,
    /// How much of it is shown at once.
    pub(crate) page: usize,
}

impl Aside {
    pub(crate) fn items(&self) -> &[Kept] {
        &self.items
    }

    /// The size of all the text in it.
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn keep(&mut self, item: Kept) {
        match &item {
            Kept::Hidden(Hidden { text, name, .. }) => {
                self.hidden.push(self.items.len());
                self.names.extend(name.clone().map(|name| ((name, text.clone()), Handle(self.hidden.len()))));
                self.bytes += text.len();
            }
            Kept::Long(long) => self.bytes += long.text.start.len(),
            Kept::Revealed => self.revealed = self.hidden.len(),
        }
        self.items.push(item);
    }

    /// Equal names of one type share a handle.
    pub(crate) fn hide(&mut self, value: Hidden) -> Handle {
        let known = value.name.clone().and_then(|name| self.names.get(&(name, value.text.clone())));
        known.copied().unwrap_or_else(|| {
            self.keep(Kept::Hidden(value));
            Handle(self.hidden.len())
        })
    }

    pub(crate) fn hidden(&self, handle: Handle) -> Option<&Hidden> {
        match &self.items[*self.hidden.get(handle.0.checked_sub(1)?)?] {
            Kept::Hidden(value) => Some(value),
            Kept::Long(_) | Kept::Revealed => None,
        }
    }

    pub(crate) fn hidden_count(&self) -> usize {
        self.hidden.len()
    }

    /// Whether there is a value that the model has not been shown.
    pub(crate) fn hides_anything(&self) -> bool {
        self.revealed < self.hidden.len()
    }

    /// The newest first.
    pub(crate) fn long_results(&self) -> impl Iterator<Item = &LongResult> {
        self.items.iter().rev().filter_map(|item| if let Kept::Long(long) = item { Some(long) } else { None })
    }

    /// `text` for its owner to read. It is expanded once, so a value that looks like a handle stays as it is. So does
    /// an unknown handle, and one whose value is more than what is left of `room`.
    pub(crate) fn expand<'text>(&self, text: &'text str, room: &mut usize) -> Cow<'text, str> {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, handle, after)) = Handle::split(rest).filter(|_| !self.hidden.is_empty()) {
            match self.hidden(handle).filter(|value| value.text.len() <= *room) {
                Some(value) => {
                    *room -= value.text.len();
                    expanded.extend([before, &value.text]);
                }
                None => expanded.push_str(&rest[..rest.len() - after.len()]),
            }
            rest = after;
        }
        if rest.len() == text.len() { Cow::Borrowed(text) } else { Cow::Owned(expanded + rest) }
    }
}

impl fmt::Debug for Aside {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Aside").field("items", &self.items.len()).finish_non_exhaustive()
    }
}
