//! Where a part of a conversation came from.

use serde::{Deserialize, Serialize};

use crate::label::Label;

/// A tool, or a source that the application named, and the label of what it brought into a conversation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Source {
    /// Its name. Escape it before showing it.
    pub name: String,
    /// The label of all that it brought.
    pub label: Label,
}
