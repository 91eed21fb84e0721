use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::label::{DataClass, Label, Origin, Tags};
use crate::support::is_default;
use crate::support::version::Version;

/// The label that a conversation has collected, and where it came from. It only rises.
///
/// A [`Conversation`](crate::Conversation) has one built in. If your own client keeps the history,
/// keep one of these beside it, and store the two together.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct ConversationClass {
    label: Label,
    source: Option<String>,
    tainted_by: Option<String>,
    pub(crate) unattended: Tally,
}

/// What limits the releases that need no person.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Tally {
    /// The writes that rules have released.
    pub(crate) writes: u32,
    /// The tools with a rule of which a call ended with an unknown outcome.
    pub(crate) in_doubt: BTreeSet<String>,
    /// The conversation may hold more than its label shows, so only a person releases a sink's call. It is set for
    /// an MCP client's history, which is never stored.
    #[serde(skip)]
    pub(crate) incomplete: bool,
}

impl ConversationClass {
    /// The label of a conversation that has collected nothing: public, untainted and without tags.
    pub const fn new() -> Self {
        let unattended = Tally { writes: 0, in_doubt: BTreeSet::new(), incomplete: false };
        Self { label: Label::LOWEST, source: None, tainted_by: None, unattended }
    }

    /// The highest class so far.
    pub const fn get(&self) -> DataClass {
        self.label.class()
    }

    /// The whole label so far.
    pub const fn label(&self) -> &Label {
        &self.label
    }

    /// The tool or labelled source that first brought the highest class.
    pub fn source(&self) -> Option<&str> {
        self.source.as_deref()
    }

    /// The tool or labelled source that first brought a third party's text. A tainted conversation has
    /// none if it was stored before origins were recorded.
    pub fn tainted_by(&self) -> Option<&str> {
        self.tainted_by.as_deref()
    }

    /// Records that `source` added data of `class`, which a third party may have written.
    #[inline]
    pub fn raise(&mut self, source: &str, class: DataClass) {
        self.join(source, &Label::new(class));
    }

    /// Records that `source` added data with this label.
    #[inline]
    pub fn join(&mut self, source: &str, label: &Label) {
        if !self.label.covers(label) {
            self.rise(label, Some(source), Some(source));
        }
    }

    /// Records that the conversation now holds all that `other` does.
    pub(crate) fn absorb(&mut self, other: &Self) {
        self.rise(&other.label, other.source(), other.tainted_by());
    }

    /// Whether a reader of version 1 would miss something that restricts the conversation.
    pub(crate) fn needs_version_2(&self) -> bool {
        !self.label.tags.is_empty() || self.unattended != Tally::default()
    }

    fn rise(&mut self, label: &Label, source: Option<&str>, tainted_by: Option<&str>) {
        if label.class().is_above(self.get()) {
            self.source = source.map(str::to_owned);
        }
        if label.is_tainted() && !self.label.is_tainted() {
            self.tainted_by = tainted_by.map(str::to_owned);
        }
        self.label = self.label.join(label);
    }
}

impl Default for ConversationClass {
    fn default() -> Self {
        Self::new()
    }
}

/// The origin needs no version 2: a reader that drops it leaves a conversation that counts as tainted.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    version: Version<2>,
    highest: DataClass,
    #[serde(default, skip_serializing_if = "is_default")]
    source: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    origin: Origin,
    #[serde(default, skip_serializing_if = "is_default")]
    tainted_by: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    tags: Tags,
    #[serde(default, skip_serializing_if = "is_default")]
    unattended: Tally,
}

impl From<ConversationClass> for Stored {
    fn from(class: ConversationClass) -> Self {
        let version = Version::newest_if(class.needs_version_2());
        let ConversationClass { label: Label { class: highest, origin, tags }, source, tainted_by, unattended } = class;
        Self { version, highest, source, origin, tainted_by, tags, unattended }
    }
}

impl From<Stored> for ConversationClass {
    fn from(Stored { highest: class, source, origin, tainted_by, tags, unattended, .. }: Stored) -> Self {
        Self { label: Label { class, origin, tags }, source, tainted_by, unattended }
    }
}
