//! What the server keeps for actors between their requests.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::gate::Actor;

/// An actor's tenant and id, which stay the same when their rights change.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Owner(Option<String>, Option<String>);

impl Owner {
    pub(super) fn of(actor: &Actor) -> Self {
        let (tenant, id) = actor.identity();
        Self(tenant.map(str::to_owned), id.map(str::to_owned))
    }
}

/// A bounded table in which an entry exists only for its owner, and a busy actor displaces only themselves.
pub(super) struct Held<T> {
    entries: HashMap<String, Entry<T>>,
    inserted: u64,
}

struct Entry<T> {
    owner: Owner,
    number: u64,
    value: T,
}

impl<T> Default for Held<T> {
    fn default() -> Self {
        Self { entries: HashMap::new(), inserted: 0 }
    }
}

impl<T> Held<T> {
    /// Returns the key that had to go to keep the table within `most`.
    pub(super) fn insert(&mut self, key: String, owner: &Actor, value: T, most: usize) -> Option<String> {
        self.inserted += 1;
        self.entries.insert(key, Entry { owner: Owner::of(owner), number: self.inserted, value });
        if self.entries.len() <= most {
            return None;
        }
        let mut counts = HashMap::<_, usize>::new();
        for entry in self.entries.values() {
            *counts.entry(&entry.owner).or_default() += 1;
        }
        let (key, _) = self.entries.iter().max_by_key(|(_, entry)| (counts[&entry.owner], Reverse(entry.number)))?;
        let key = key.clone();
        self.entries.remove(&key);
        Some(key)
    }

    pub(super) fn get(&self, key: &str, owner: &Actor) -> Option<&T> {
        self.entries.get(key).filter(|entry| entry.owner == Owner::of(owner)).map(|entry| &entry.value)
    }

    pub(super) fn remove(&mut self, key: &str) -> Option<T> {
        self.entries.remove(key).map(|entry| entry.value)
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&str, &T) -> bool) {
        self.entries.retain(|key, entry| keep(key, &entry.value));
    }
}
