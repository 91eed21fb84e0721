//! A tool's output, before the part that a model is shown has been chosen.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::label::HiddenValue;
use crate::support::is_default;

/// A text that may have been too long to hold whole.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct LongText {
    pub(crate) start: String,
    /// How many bytes are lost between `start` and `end`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) lost: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) end: String,
}

impl From<String> for LongText {
    fn from(start: String) -> Self {
        Self { start, ..Self::default() }
    }
}

impl LongText {
    pub(crate) fn size(&self) -> usize {
        self.start.len() + self.lost + self.end.len()
    }

    /// Its start and its end in `limit` bytes, around a note that says how much is missing. `advice` is given the
    /// offset of the first missing byte. The note has lines of its own, so a cut is never valid JSON.
    pub(crate) fn excerpt(&self, limit: usize, advice: impl Fn(usize) -> String) -> String {
        let size = self.size();
        let note = |from, missing| format!("\n[{missing} of {size} bytes are left out here.{}]\n", advice(from));
        let room = limit.saturating_sub(note(size, size).len());
        let start = &self.start[..self.start.floor_char_boundary(room - room / 3)];
        let last = if self.lost > 0 { &self.end } else { &self.start[start.len()..] };
        let end = &last[last.ceil_char_boundary(last.len().saturating_sub(room / 3))..];
        [start, &note(start.len(), size - start.len() - end.len()), end].concat()
    }
}

/// What the loop must place in a conversation before a result is ready for the model.
#[cfg_attr(not(feature = "runtime"), allow(dead_code, reason = "only the loop sets anything aside"))]
pub(crate) struct RawOutput {
    pub(crate) text: LongText,
    /// Whether `text` is JSON, as far as it goes.
    pub(crate) is_json: bool,
    /// How much of it the model is shown at once.
    pub(crate) limit: usize,
    /// What stands in `text` for each of `hidden`, followed by that value's index and `;`. It is random, so that no
    /// text that was read from anywhere holds it.
    pub(crate) placeholder: String,
    pub(crate) hidden: Vec<HiddenValue>,
}

impl fmt::Debug for RawOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RawOutput").finish_non_exhaustive()
    }
}
