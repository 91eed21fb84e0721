use std::collections::BTreeMap;

use crate::provider::wire::json::{List, Object, check_entries};

/// An object that a stream sends in pieces. Growing a field costs only the length of the piece.
#[derive(Default)]
pub(super) struct Draft {
    fields: Object,
    texts: BTreeMap<String, String>,
    lists: BTreeMap<String, List>,
}

impl Draft {
    pub(super) fn new(fields: Object) -> Self {
        Self { fields, ..Self::default() }
    }

    /// Adds to the string at `key`.
    pub(super) fn append(&mut self, key: &str, piece: &str) {
        self.texts.entry(key.to_owned()).or_insert_with(|| self.fields.text(key)).push_str(piece);
    }

    /// Adds to the list at `key`.
    pub(super) fn push(&mut self, key: &str, item: Object) -> serde_json::Result<()> {
        let list = self.lists.entry(key.to_owned()).or_insert_with(|| self.fields.get(key).unwrap_or_default());
        list.push(item).map(drop)
    }

    /// Takes the fields of `delta`: strings for which `grows` holds are added to, and the rest replaced.
    pub(super) fn merge(&mut self, mut delta: Object, grows: impl Fn(&str) -> bool) -> serde_json::Result<()> {
        delta.remove_nulls();
        for (key, value) in delta.into_entries() {
            if grows(&key) && value.get().starts_with('"') {
                self.append(&key, &serde_json::from_str::<String>(value.get())?);
            } else {
                self.fields.set(&key, value);
            }
        }
        check_entries(self.fields.len() + self.texts.len())
    }

    pub(super) fn finish(mut self) -> Object {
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
pub(super) struct Runs {
    entries: List<Draft>,
    open: Option<String>,
}

impl Runs {
    /// Merges `piece` into the last entry if both have the same `run`. Without one, it stands alone.
    pub(super) fn add(
        &mut self,
        run: Option<String>,
        piece: Object,
        grows: impl Fn(&str) -> bool,
    ) -> serde_json::Result<()> {
        let continues = run.is_some() && run == self.open;
        self.open = run;
        match self.entries.last_mut() {
            Some(last) if continues => last.merge(piece, grows),
            _ => self.entries.push(Draft::new(piece)).map(drop),
        }
    }

    pub(super) fn finish(self) -> Vec<Object> {
        self.entries.into_iter().map(Draft::finish).collect()
    }
}
