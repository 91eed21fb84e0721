//! The label that a conversation has collected.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::legacy::OldSources;
use super::recent::RecentTools;
use super::source::Source;
use crate::label::{DataClass, Label, Origin, Tags};
use crate::support::is_default;
use crate::support::version::Version;

/// How many sources a label remembers.
const MOST_SOURCES: usize = 16;

/// The label that a conversation has collected, and where it came from. It only rises.
///
/// A [`Conversation`](crate::Conversation) has one built in. If your own client keeps the history,
/// keep one of these beside it, and store the two together.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredClass", into = "StoredClass")]
pub struct ConversationClass {
    label: Label,
    /// The latest first, and each name once.
    sources: Vec<Source>,
    pub(crate) unattended: Tally,
    pub(crate) recent_tools: RecentTools,
}

/// What limits the releases that need no person.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Tally {
    /// The writes that rules have released.
    pub(crate) writes: u32,
    /// The tools of which a call ended with an unknown outcome.
    pub(crate) in_doubt: BTreeSet<String>,
    /// Whether the conversation may hold more than its label says, as an MCP client's may. No rule then releases a sink.
    #[serde(skip)]
    pub(crate) incomplete: bool,
}

impl ConversationClass {
    /// The label of a conversation that has collected nothing: public, untainted and without tags.
    pub const fn new() -> Self {
        Self::of(Label::LOWEST)
    }

    pub(crate) const fn of(label: Label) -> Self {
        Self {
            label,
            sources: Vec::new(),
            unattended: Tally { writes: 0, in_doubt: BTreeSet::new(), incomplete: false },
            recent_tools: RecentTools::new(),
        }
    }

    /// The whole label so far.
    pub const fn label(&self) -> &Label {
        &self.label
    }

    /// The class of that label.
    pub const fn get(&self) -> DataClass {
        self.label.class()
    }

    /// Where the label came from, the latest first. Past 16, those that add nothing to later ones are forgotten.
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// The tool or labelled source that last brought the highest class.
    pub fn source(&self) -> Option<&str> {
        self.latest(|label| label.class() == self.get() && label.class() != DataClass::PublicContent)
    }

    /// The tool or labelled source that last brought a third party's text. A tainted conversation has
    /// none if it was stored before origins were recorded.
    pub fn tainted_by(&self) -> Option<&str> {
        self.latest(Label::is_tainted)
    }

    fn latest(&self, brought: impl Fn(&Label) -> bool) -> Option<&str> {
        self.sources.iter().find(|source| brought(&source.label)).map(|source| &*source.name)
    }

    /// Records that `source` added data with this label. A bare class counts as a third party's.
    pub fn join(&mut self, source: &str, label: impl Into<Label>) {
        let label = label.into();
        if Label::LOWEST.covers(&label) {
            return;
        }
        self.label.raise_to(&label);
        match self.sources.iter().position(|known| known.name == source) {
            Some(position) => {
                self.sources[..=position].rotate_right(1);
                self.sources[0].label.raise_to(&label);
            }
            None => self.sources.insert(0, Source { name: source.to_owned(), label }),
        }
        if self.sources.len() > MOST_SOURCES {
            self.forget_a_source();
        }
    }

    /// Forgets the oldest source that says nothing which later ones do not, or else the oldest.
    fn forget_a_source(&mut self) {
        let (mut later, mut forgotten) = (Label::LOWEST, self.sources.len() - 1);
        for (position, source) in self.sources.iter().enumerate() {
            if later.covers(&source.label) {
                forgotten = position;
            }
            later.raise_to(&source.label);
        }
        self.sources.remove(forgotten);
    }

    /// Records that the conversation now holds all that `other` does.
    pub(crate) fn absorb(&mut self, other: &Self) {
        for source in other.sources.iter().rev() {
            if !self.sources.iter().any(|known| known.name == source.name && known.label.covers(&source.label)) {
                self.join(&source.name, source.label);
            }
        }
        self.label.raise_to(&other.label);
    }
}

impl Default for ConversationClass {
    fn default() -> Self {
        Self::new()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredClass {
    version: Version<3>,
    highest: DataClass,
    #[serde(default)]
    origin: Origin,
    #[serde(default, skip_serializing_if = "is_default")]
    tags: Tags,
    #[serde(default, skip_serializing_if = "is_default")]
    sources: Vec<Source>,
    #[serde(default, skip_serializing_if = "is_default")]
    unattended: Tally,
    #[serde(default, skip_serializing_if = "is_default")]
    recent_tools: RecentTools,
    #[serde(flatten, skip_serializing)]
    old: OldSources,
}

impl From<ConversationClass> for StoredClass {
    fn from(
        ConversationClass { label: Label { class: highest, origin, tags }, sources, unattended, recent_tools }: ConversationClass,
    ) -> Self {
        Self { version: Version, highest, origin, tags, sources, unattended, recent_tools, old: OldSources::default() }
    }
}

impl From<StoredClass> for ConversationClass {
    fn from(
        StoredClass { highest: class, origin, tags, sources, unattended, recent_tools, old, .. }: StoredClass,
    ) -> Self {
        let mut read = Self { label: Label { class, origin, tags }, sources, unattended, recent_tools };
        old.into_labels(class).for_each(|(source, label)| read.join(&source, label));
        read
    }
}
