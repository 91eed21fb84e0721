//! What the server keeps for actors between their requests.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::gate::Actor;

/// An actor's tenant and id, which stay the same when their rights change.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct OwnerKey {
    tenant: Option<String>,
    id: Option<String>,
}

impl OwnerKey {
    pub(super) fn of(actor: &Actor) -> Self {
        let (tenant, id) = actor.identity();
        Self { tenant: tenant.map(str::to_owned), id: id.map(str::to_owned) }
    }
}

/// A table in which an entry exists only for its owner. Each tenant has a bound of its own, so none displaces
/// another's entries.
pub(super) struct Held<T> {
    tenants: HashMap<Option<String>, HashMap<String, Owned<T>>>,
    inserted: usize,
    /// The value of `inserted` at which every tenant's dead entries are next dropped.
    next_sweep: usize,
}

struct Owned<T> {
    /// The owner's id within the tenant.
    owner: Option<String>,
    number: usize,
    value: T,
}

impl<T> Default for Held<T> {
    fn default() -> Self {
        Self { tenants: HashMap::new(), inserted: 0, next_sweep: 0 }
    }
}

impl<T> Held<T> {
    /// Returns the key that had to go to keep the owner's tenant within `most` live entries: the oldest of the
    /// actor who has the most.
    pub(super) fn insert(
        &mut self,
        key: String,
        owner: &Actor,
        value: T,
        most: usize,
        is_live: impl Fn(&str, &T) -> bool,
    ) -> Option<String> {
        self.inserted += 1;
        self.sweep_if_due(&is_live);
        let OwnerKey { tenant, id } = OwnerKey::of(owner);
        let entries = self.tenants.entry(tenant).or_default();
        entries.retain(|key, entry| is_live(key, &entry.value));
        entries.insert(key, Owned { owner: id, number: self.inserted, value });
        if entries.len() <= most {
            return None;
        }
        let mut counts = HashMap::<_, usize>::new();
        for entry in entries.values() {
            *counts.entry(&entry.owner).or_default() += 1;
        }
        let (key, _) = entries.iter().max_by_key(|(_, entry)| (counts[&entry.owner], Reverse(entry.number)))?;
        let key = key.clone();
        entries.remove(&key);
        Some(key)
    }

    pub(super) fn get(&self, key: &str, owner: &Actor) -> Option<&T> {
        let OwnerKey { tenant, id } = OwnerKey::of(owner);
        self.tenants.get(&tenant)?.get(key).filter(|entry| entry.owner == id).map(|entry| &entry.value)
    }

    pub(super) fn remove(&mut self, key: &str, owner: &Actor) -> Option<T> {
        self.get(key, owner)?;
        self.tenants.get_mut(&OwnerKey::of(owner).tenant)?.remove(key).map(|entry| entry.value)
    }

    /// Frees what quiet tenants have left. A sweep is due after as many insertions as the last one kept entries,
    /// so its cost for each insertion is constant.
    fn sweep_if_due(&mut self, is_live: impl Fn(&str, &T) -> bool) {
        if self.inserted < self.next_sweep {
            return;
        }
        self.tenants.retain(|_, entries| {
            entries.retain(|key, entry| is_live(key, &entry.value));
            !entries.is_empty()
        });
        self.next_sweep = self.inserted + self.tenants.values().map(HashMap::len).sum::<usize>();
    }
}
