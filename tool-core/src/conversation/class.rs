use serde::{Deserialize, Serialize};

use crate::label::DataClass;

/// The highest class that a conversation has collected, and where it came from. It only rises.
///
/// A [`Conversation`](crate::Conversation) has one built in. If your own client keeps the history,
/// keep one of these beside it, and store the two together.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConversationClass {
    version: crate::support::version::Version<1>,
    highest: DataClass,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    source: Option<String>,
}

impl ConversationClass {
    /// The class of a conversation that has collected nothing: [`DataClass::PublicContent`].
    pub const fn new() -> Self {
        Self { version: crate::support::version::Version, highest: DataClass::PublicContent, source: None }
    }

    /// The highest class so far.
    pub const fn get(&self) -> DataClass {
        self.highest
    }

    /// The tool or labelled source that first brought that class.
    pub fn source(&self) -> Option<&str> {
        self.source.as_deref()
    }

    /// Records that `source` added data of `class`.
    #[inline]
    pub fn raise(&mut self, source: &str, class: DataClass) {
        if class.is_above(self.highest) {
            self.highest = class;
            self.source = Some(source.to_owned());
        }
    }
}

impl Default for ConversationClass {
    fn default() -> Self {
        Self::new()
    }
}
