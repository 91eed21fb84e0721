//! What versions 1 and 2 of a stored conversation had, and version 3 has otherwise.

use serde::Deserialize;

use super::attachment::Attachment;
use super::source::Source;
use crate::label::{DataClass, Label};

/// The two sources that a label used to name.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct OldSources {
    source: Option<String>,
    tainted_by: Option<String>,
}

impl OldSources {
    /// Each with the part of the label that it is known to have brought.
    pub(super) fn into_labels(self, highest: DataClass) -> impl Iterator<Item = (String, Label)> {
        let tainted_by = self.tainted_by.map(|name| (name, Label::new(DataClass::PublicContent)));
        tainted_by.into_iter().chain(self.source.map(|name| (name, Label::own(highest))))
    }
}

/// A user's message used to be a bare string, unless it had attachments.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a user's message is a string, or an object with `text`")]
pub(super) enum AnyUserTurn {
    Old(String),
    New {
        text: String,
        #[serde(default)]
        attachments: Vec<Attachment>,
        #[serde(default)]
        notice: bool,
        #[serde(default)]
        source: Option<Box<Source>>,
    },
}

/// The positions of the loop's notices, which used to be listed beside the messages.
pub(super) type OldNotices = Vec<usize>;
