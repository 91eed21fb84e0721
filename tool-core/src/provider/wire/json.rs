//! JSON that is edited at the top and left as sent below.
//!
//! This is not the tree of `support::json`, which parses every level: a reply of many small objects takes
//! many times its size as a tree, and parts of it must go back to the provider byte for byte.

use std::borrow::Borrow;
use std::fmt;
use std::ops::{Deref, DerefMut};

use serde::de::{self, DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

/// The most entries in one list or object of a reply, however many events they come in.
pub(super) const MAX_ENTRIES: usize = 4096;

/// Few objects of a reply have more keys.
const USUAL_ENTRIES: usize = 8;

pub(super) type Raw = Box<RawValue>;

pub(super) fn raw(value: impl Serialize) -> Raw {
    // Only a map with keys that are not strings can fail, and none is written here.
    serde_json::value::to_raw_value(&value).unwrap_or_default()
}

/// Whether `text` is the start of a JSON value whose end is missing.
pub(super) fn is_unfinished(text: &str) -> bool {
    !text.trim().is_empty() && serde_json::from_str::<IgnoredAny>(text).is_err_and(|error| error.is_eof())
}

/// An object with sorted keys, whose values stay the text they came as.
#[derive(Debug, Clone)]
pub(super) struct RawObject<Key, Value>(Vec<(Key, Value)>);

/// One that a reader builds.
pub(super) type WireObject = RawObject<String, Raw>;

/// One that a writer looks into, without copying the history in each round.
pub(super) type ObjectView<'a> = RawObject<&'a str, &'a RawValue>;

impl<Key: Borrow<str>, Value: Deref<Target = RawValue>> RawObject<Key, Value> {
    /// Where `key` is, or else where it would go.
    fn position(&self, key: &str) -> Result<usize, usize> {
        // Keys are short and mostly differ in their first byte, so a loop beats the call that `str::cmp` makes.
        self.0.binary_search_by(|(other, _)| other.borrow().bytes().cmp(key.bytes()))
    }

    pub(super) fn remove(&mut self, key: &str) {
        if let Ok(position) = self.position(key) {
            self.0.remove(position);
        }
    }

    pub(super) fn remove_nulls(&mut self) {
        self.0.retain(|(_, value)| value.get() != "null");
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.json(key).is_some()
    }

    /// Whether its `type` is `kind`.
    pub(super) fn is(&self, kind: &str) -> bool {
        self.text("type") == kind
    }

    /// The JSON text at `key`. Null counts as absent.
    pub(super) fn json(&self, key: &str) -> Option<&str> {
        Some(self.0[self.position(key).ok()?].1.get()).filter(|json| *json != "null")
    }

    /// The value at `key`, if there is one and it is a `T`.
    pub(super) fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.json(key)?).ok()
    }

    /// The string at `key`, or an empty one.
    pub(super) fn text(&self, key: &str) -> String {
        self.plain_text(key).map_or_else(|| self.get(key).unwrap_or_default(), str::to_owned)
    }

    /// The string at `key`, if it has no escape and so needs no second parse.
    fn plain_text(&self, key: &str) -> Option<&str> {
        self.json(key)?.strip_prefix('"')?.strip_suffix('"').filter(|text| !text.contains('\\'))
    }
}

impl<'a> ObjectView<'a> {
    /// A look into the value at `key`, or the default if there is none of this type.
    pub(super) fn view<T: Deserialize<'a> + Default>(&self, key: &str) -> T {
        let value = self.position(key).ok().map(|position| self.0[position].1);
        value.and_then(|value| serde_json::from_str(value.get()).ok()).unwrap_or_default()
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.iter().map(|&(key, value)| (key, value.get()))
    }
}

impl WireObject {
    pub(super) fn new() -> Self {
        Self::default()
    }

    /// An object whose `type` is `kind`.
    pub(super) fn of_type(kind: &str) -> Self {
        Self::new().with("type", kind)
    }

    pub(super) fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.set(key, value);
        self
    }

    pub(super) fn set(&mut self, key: &str, value: impl Serialize) {
        match self.position(key) {
            Ok(position) => self.0[position].1 = raw(value),
            Err(position) => self.0.insert(position, (key.to_owned(), raw(value))),
        }
    }

    /// The value at `key`, or the default if there is none. One of another type is an error.
    pub(super) fn read<T: DeserializeOwned + Default>(&self, key: &str) -> serde_json::Result<T> {
        self.json(key).map_or_else(|| Ok(T::default()), serde_json::from_str)
    }

    /// The list of objects at `key`, or an empty one.
    pub(super) fn objects(&self, key: &str) -> serde_json::Result<WireList> {
        self.read(key)
    }

    /// The count at `key`, or zero.
    pub(super) fn count(&self, key: &str) -> u64 {
        self.get(key).unwrap_or_default()
    }

    /// Arguments as the model wrote them, whether they came inside a string or as a value.
    pub(super) fn arguments(&self, key: &str) -> serde_json::Result<String> {
        match self.json(key) {
            Some(json) if json.starts_with('"') => serde_json::from_str(json),
            json => Ok(json.unwrap_or_default().to_owned()),
        }
    }

    pub(super) fn into_entries(self) -> impl Iterator<Item = (String, Raw)> {
        self.0.into_iter()
    }
}

impl<Key, Value> Default for RawObject<Key, Value> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl Serialize for WireObject {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl<'de, Key: Deserialize<'de> + Borrow<str>, Value: Deserialize<'de> + Deref<Target = RawValue>> Deserialize<'de>
    for RawObject<Key, Value>
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::with_capacity(USUAL_ENTRIES)))
    }
}

impl<'de, Key: Deserialize<'de> + Borrow<str>, Value: Deserialize<'de> + Deref<Target = RawValue>> de::Visitor<'de>
    for RawObject<Key, Value>
{
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    /// Of a key that is repeated, the last value counts.
    fn visit_map<A: de::MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = entries.next_entry::<Key, Value>()? {
            match self.position(key.borrow()) {
                Ok(position) => self.0[position].1 = value,
                Err(position) => self.0.insert(position, (key, value)),
            }
            check_entries(self.0.len())?;
        }
        Ok(self)
    }
}

/// A list of at most [`MAX_ENTRIES`] objects or the like.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub(super) struct WireList<T = WireObject>(Vec<T>);

impl<T> WireList<T> {
    /// Adds `item` and returns its position.
    pub(super) fn push(&mut self, item: T) -> serde_json::Result<usize> {
        check_entries(self.0.len() + 1)?;
        self.0.push(item);
        Ok(self.0.len() - 1)
    }
}

impl<T> Default for WireList<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for WireList<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for WireList<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<T> IntoIterator for WireList<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for WireList<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items = Vec::deserialize(deserializer)?;
        check_entries(items.len()).map(|()| Self(items))
    }
}

pub(super) fn check_entries<E: de::Error>(entries: usize) -> Result<(), E> {
    if entries > MAX_ENTRIES {
        return Err(E::custom(format_args!("a list or object has more than {MAX_ENTRIES} entries")));
    }
    Ok(())
}
