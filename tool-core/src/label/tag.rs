//! Tags: what one ladder of classes cannot say, such as "personal data" or "EU only".

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::support::const_text;

/// A property of data that only some parties may get. Derive it.
///
/// ```
/// use tool_core::tags::Tag;
///
/// #[derive(Tag)]
/// struct EuOnly;
///
/// assert_eq!(EuOnly::NAME, "eu_only");
/// ```
///
/// | In `#[tag(…)]` | Meaning | Default |
/// |---|---|---|
/// | `name = "…"` | its name in a policy | the type's, in snake case |
/// | `crate = path` | where tool-core is, if renamed | `::tool_core` |
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tag",
    label = "not a tag",
    note = "use `tool_core::tags::Personal`, or add `#[derive(Tag)]` to `{Self}`"
)]
pub trait Tag {
    /// Its name in a policy and in a stored conversation. Two types of one name are one tag.
    const NAME: &'static str;
}

/// Data about an identifiable person.
#[derive(Debug)]
pub struct Personal;

impl Tag for Personal {
    const NAME: &'static str = "personal";
}

/// The rule for a tag's name, which the derive checks too: 1 to 64 ASCII letters, digits, `_` or `-`, starting
/// with a letter or `_`.
pub(crate) const fn is_tag_name(name: &str) -> bool {
    let [b'a'..=b'z' | b'A'..=b'Z' | b'_', rest @ ..] = name.as_bytes() else { return false };
    let mut rest = rest;
    while let [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-', tail @ ..] = rest {
        rest = tail;
    }
    rest.is_empty() && name.len() <= 64
}

const CAPACITY: usize = 254;

/// What a set reports in place of the names that did not fit. It is no valid name, so nobody accepts it.
const TOO_MANY: &str = "(too many tags)";

/// A set of tag names, held inline so that joining two is const and allocates nothing.
#[derive(Clone, Copy)]
pub(crate) struct Tags {
    /// Each name after a byte that holds its length.
    bytes: [u8; CAPACITY],
    used: u8,
    overflowed: bool,
}

impl Tags {
    pub(crate) const NONE: Self = Self { bytes: [0; CAPACITY], used: 0, overflowed: false };

    pub(crate) const fn is_empty(&self) -> bool {
        self.used == 0 && !self.overflowed
    }

    pub(crate) const fn has_overflowed(&self) -> bool {
        self.overflowed
    }

    pub(crate) const fn contains(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    /// How many names were inserted before this one.
    pub(crate) const fn position(&self, name: &str) -> Option<usize> {
        let (mut names, mut index) = (self.stored(), 0);
        while let Some(known) = names.take() {
            if const_text::equal(known, name) {
                return Some(index);
            }
            index += 1;
        }
        None
    }

    /// The name at this [`position`](Self::position).
    pub(crate) const fn get(&self, mut index: usize) -> Option<&str> {
        let mut names = self.stored();
        while index > 0 && names.take().is_some() {
            index -= 1;
        }
        names.take()
    }

    pub(crate) const fn insert(&mut self, name: &str) {
        if self.contains(name) {
            return;
        }
        match self.bytes.split_at_mut(self.used as usize).1.split_at_mut_checked(1 + name.len()) {
            Some(([length, text @ ..], _)) if !const_text::equal(name, TOO_MANY) => {
                *length = name.len() as u8;
                text.copy_from_slice(name.as_bytes());
                self.used += 1 + name.len() as u8;
            }
            _ => self.overflowed = true,
        }
    }

    pub(crate) const fn extend(&mut self, other: &Self) {
        self.overflowed |= other.overflowed;
        let mut names = other.stored();
        while let Some(name) = names.take() {
            self.insert(name);
        }
    }

    /// A tag of this set that `other` lacks.
    pub(crate) const fn first_outside(&self, other: &Self) -> Option<&str> {
        let mut names = self.stored();
        while let Some(name) = names.take() {
            if !other.contains(name) {
                return Some(name);
            }
        }
        if self.overflowed { Some(TOO_MANY) } else { None }
    }

    /// A tag of this set that is not among `accepted`.
    pub(crate) fn first_unaccepted(&self, accepted: &[String]) -> Option<&str> {
        self.names().find(|&name| name == TOO_MANY || !accepted.iter().any(|it| it == name))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let mut names = self.stored();
        std::iter::from_fn(move || names.take()).chain(self.overflowed.then_some(TOO_MANY))
    }

    pub(crate) fn sorted(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.names().collect();
        names.sort_unstable();
        names
    }

    const fn stored(&self) -> TagNames<'_> {
        TagNames(self.bytes.split_at(self.used as usize).0)
    }
}

/// An iterator that const code can use.
struct TagNames<'a>(&'a [u8]);

impl<'a> TagNames<'a> {
    const fn take(&mut self) -> Option<&'a str> {
        let [length, rest @ ..] = self.0 else { return None };
        let (name, rest) = rest.split_at(*length as usize);
        self.0 = rest;
        match std::str::from_utf8(name) {
            Ok(name) => Some(name),
            Err(_) => Some(TOO_MANY),
        }
    }
}

impl Default for Tags {
    fn default() -> Self {
        Self::NONE
    }
}

impl PartialEq for Tags {
    fn eq(&self, other: &Self) -> bool {
        (self.used, self.overflowed) == (other.used, other.overflowed)
            && self.names().all(|name| name == TOO_MANY || other.contains(name))
    }
}

impl Eq for Tags {}

impl fmt::Debug for Tags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sorted().fmt(f)
    }
}

impl Serialize for Tags {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.sorted().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Tags {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut tags = Self::NONE;
        for name in Vec::<String>::deserialize(deserializer)? {
            tags.insert(&name);
        }
        Ok(tags)
    }
}
