//! The label: a class, an origin and tags.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{DataClass, Tag, Tags, TrustZone};
use crate::support::escape;
use crate::support::named::named;

/// Who wrote a text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Origin {
    /// Only the operator or the acting user.
    Own,
    /// Anyone else, or a model. This is what silence means.
    #[default]
    ThirdParty,
}

named!(Origin as "origin" { Own = "own", ThirdParty = "thirdParty" });

/// All that the gate knows of some data: how sensitive it is, who wrote it, and its tags.
///
/// ```
/// use tool_core::flow::Label;
/// use tool_core::{DataClass, tags};
///
/// const PROFILE: Label = Label::own(DataClass::EditorContent).holding::<tags::Personal>();
/// const BOTH: Label = PROFILE.join(&Label::new(DataClass::PublicContent));
///
/// const _: () = assert!(BOTH.is_tainted() && BOTH.covers(&PROFILE));
/// ```
///
/// Its tags' names may take 254 bytes, counting one more for each. No provider or sink accepts a label
/// that was given more.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct Label {
    pub(crate) class: DataClass,
    #[serde(default)]
    pub(crate) origin: Origin,
    #[serde(default)]
    pub(crate) tags: Tags,
}

impl Label {
    /// The label of nothing at all, which every other label covers.
    pub(crate) const LOWEST: Self = Self::own(DataClass::PublicContent);

    /// Data of this class that a third party may have written.
    pub const fn new(class: DataClass) -> Self {
        Self { class, origin: Origin::ThirdParty, tags: Tags::NONE }
    }

    /// Data of this class that only the operator or the acting user wrote.
    pub const fn own(class: DataClass) -> Self {
        Self { class, origin: Origin::Own, tags: Tags::NONE }
    }

    /// Adds a tag.
    pub const fn holding<T: Tag>(self) -> Self {
        self.holding_named(T::NAME)
    }

    /// Adds a tag by its name.
    pub const fn holding_named(mut self, name: &str) -> Self {
        self.tags.insert(name);
        self
    }

    /// The lowest label that covers both.
    pub const fn join(mut self, other: &Self) -> Self {
        self.raise_to(other);
        self
    }

    /// The same in place, which saves two copies.
    pub(crate) const fn raise_to(&mut self, other: &Self) {
        self.class = self.class.max(other.class);
        if other.is_tainted() {
            self.origin = Origin::ThirdParty;
        }
        self.tags.extend(&other.tags);
    }

    /// Whether this is at least as strict as `other`, in all three parts.
    pub const fn covers(&self, other: &Self) -> bool {
        !other.class.is_above(self.class)
            && (self.is_tainted() || !other.is_tainted())
            && (other.tags.is_empty() || other.tags.first_outside(&self.tags).is_none())
    }

    /// How sensitive the data is.
    pub const fn class(&self) -> DataClass {
        self.class
    }

    /// Who wrote it.
    pub const fn origin(&self) -> Origin {
        self.origin
    }

    /// Whether a third party may have written any of it.
    pub const fn is_tainted(&self) -> bool {
        matches!(self.origin, Origin::ThirdParty)
    }

    /// Whether it is `PublicContent` with no tag, and so may go anywhere.
    pub const fn is_public(&self) -> bool {
        matches!(self.class, DataClass::PublicContent) && self.tags.is_empty()
    }

    /// Whether it holds this tag.
    pub const fn holds<T: Tag>(&self) -> bool {
        self.tags.contains(T::NAME) || self.tags.has_overflowed()
    }

    /// The names of its tags, sorted.
    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.tags.sorted().into_iter()
    }
}

/// A bare class says nothing of who wrote the data, so it counts as a third party's.
impl From<DataClass> for Label {
    fn from(class: DataClass) -> Self {
        Self::new(class)
    }
}

impl From<&Self> for Label {
    fn from(label: &Self) -> Self {
        *label
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}", self.class, self.origin)?;
        self.tags().try_for_each(|tag| write!(f, ", {}", escape::line(tag)))
    }
}

/// The outside party that a tool's arguments reach.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sink {
    pub(crate) zone: TrustZone,
    pub(crate) accepts: Tags,
}

impl Sink {
    /// Where that party is.
    pub const fn zone(&self) -> TrustZone {
        self.zone
    }

    /// The names of the tags that it may get, sorted.
    pub fn accepts(&self) -> impl Iterator<Item = &str> {
        self.accepts.sorted().into_iter()
    }
}
