//! Objects and lists that a stream sends in pieces.

use std::collections::BTreeMap;

use super::ReadFault;
use crate::provider::wire::json::{WireList, WireObject, check_entries};

/// The most keys that later events may add to an entry of a list. Each event's envelope is free of the
/// [`ReplyBound`](super::bound::ReplyBound), so without this a stream could fill every entry with small events.
const MAX_LATE_KEYS: usize = 8;

/// An object that a stream sends in pieces. Growing a field costs only the length of the piece.
#[derive(Default)]
pub(super) struct Draft {
    fields: WireObject,
    texts: BTreeMap<String, String>,
    lists: BTreeMap<String, WireList>,
    /// How many more keys it may gain, if it is an entry of a list.
    room: Option<usize>,
}

impl Draft {
    /// For an entry of a list. A reply's one message is a `Draft::default()`, which has no such limit on its keys.
    pub(super) fn new(fields: WireObject) -> Self {
        Self { fields, room: Some(MAX_LATE_KEYS), ..Self::default() }
    }

    /// Adds to the list at `key`.
    pub(super) fn push(&mut self, key: &str, item: WireObject) -> Result<(), ReadFault> {
        let earlier = if self.lists.contains_key(key) { WireList::default() } else { self.fields.objects(key)? };
        let list = self.lists.entry(key.to_owned()).or_default();
        for item in earlier.into_iter().chain([item]) {
            list.push(item)?;
        }
        Ok(())
    }

    /// Takes the fields of `delta`: strings for which `grows` holds are added to, and the rest replaced.
    pub(super) fn merge(&mut self, mut delta: WireObject, grows: impl Fn(&str) -> bool) -> Result<(), ReadFault> {
        delta.remove_nulls();
        for (key, value) in delta.into_entries() {
            if let Some(room) = self.room.filter(|_| !self.fields.has(&key) && !self.texts.contains_key(&key)) {
                let crowded = || ReadFault::invalid(format_args!("a part of it gains more than {MAX_LATE_KEYS} keys"));
                self.room = Some(room.checked_sub(1).ok_or_else(crowded)?);
            }
            if grows(&key) && value.get().starts_with('"') {
                let piece: String = serde_json::from_str(value.get())?;
                self.texts.entry(key).or_insert_with_key(|key| self.fields.text(key)).push_str(&piece);
            } else {
                self.fields.set(&key, value);
            }
        }
        Ok(check_entries::<serde_json::Error>(self.fields.len() + self.texts.len())?)
    }

    pub(super) fn finish(mut self) -> WireObject {
        for (key, text) in self.texts {
            self.fields.set(&key, text);
        }
        for (key, list) in self.lists {
            self.fields.set(&key, list);
        }
        self.fields
    }
}

/// A list whose last entry a stream may still be adding to.
#[derive(Default)]
pub(super) struct GrowingList {
    entries: WireList<Draft>,
    open: Option<String>,
}

impl GrowingList {
    /// Merges `piece` into the last entry if both have the same `run`. Without one, it stands alone.
    /// Returns the entry's position.
    pub(super) fn add(
        &mut self,
        run: Option<String>,
        piece: WireObject,
        grows: impl Fn(&str) -> bool,
    ) -> Result<usize, ReadFault> {
        let continues = run.is_some() && run == self.open;
        self.open = run;
        match self.entries.last_mut() {
            Some(last) if continues => last.merge(piece, grows).map(|()| self.entries.len() - 1),
            _ => Ok(self.entries.push(Draft::new(piece))?),
        }
    }

    pub(super) fn finish(self) -> Vec<WireObject> {
        self.entries.into_iter().map(Draft::finish).collect()
    }
}
