//! Objects and lists that a stream sends in pieces.

use std::collections::BTreeMap;

use super::Fault;
use super::budget::{Budget, objects};
use crate::provider::wire::json::{List, Object, check_entries};

/// An object that a stream sends in pieces. Growing a field costs only the length of the piece.
#[derive(Default)]
pub(super) struct Draft {
    fields: Object,
    texts: BTreeMap<String, String>,
    lists: BTreeMap<String, List>,
}

impl Draft {
    pub(super) fn new(fields: Object, budget: &mut Budget) -> Result<Self, Fault> {
        budget.keep(&fields)?;
        Ok(Self { fields, ..Self::default() })
    }

    /// Adds to the list at `key`.
    pub(super) fn push(&mut self, key: &str, item: Object, budget: &mut Budget) -> Result<(), Fault> {
        let earlier = if self.lists.contains_key(key) { Vec::new() } else { objects(&self.fields, key)? };
        let list = self.lists.entry(key.to_owned()).or_default();
        for item in earlier.into_iter().chain([item]) {
            budget.keep(&item)?;
            list.push(item)?;
        }
        Ok(())
    }

    /// Takes the fields of `delta`: strings for which `grows` holds are added to, and the rest replaced.
    pub(super) fn merge(
        &mut self,
        mut delta: Object,
        grows: impl Fn(&str) -> bool,
        budget: &mut Budget,
    ) -> Result<(), Fault> {
        delta.remove_nulls();
        for (key, value) in delta.into_entries() {
            if !self.fields.has(&key) && !self.texts.contains_key(&key) {
                budget.spend(key.len(), 1)?;
            }
            if grows(&key) && value.get().starts_with('"') {
                let piece: String = serde_json::from_str(value.get())?;
                budget.spend(piece.len(), 0)?;
                self.texts.entry(key).or_insert_with_key(|key| self.fields.text(key)).push_str(&piece);
            } else {
                budget.spend(value.get().len().saturating_sub(self.fields.json(&key).map_or(0, str::len)), 0)?;
                self.fields.set(&key, value);
            }
        }
        Ok(check_entries::<serde_json::Error>(self.fields.len() + self.texts.len())?)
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
    /// Returns the entry's position.
    pub(super) fn add(
        &mut self,
        run: Option<String>,
        piece: Object,
        grows: impl Fn(&str) -> bool,
        budget: &mut Budget,
    ) -> Result<usize, Fault> {
        let continues = run.is_some() && run == self.open;
        self.open = run;
        match self.entries.last_mut() {
            Some(last) if continues => last.merge(piece, grows, budget).map(|()| self.entries.len() - 1),
            _ => Ok(self.entries.push(Draft::new(piece, budget)?)?),
        }
    }

    pub(super) fn finish(self) -> Vec<Object> {
        self.entries.into_iter().map(Draft::finish).collect()
    }
}
