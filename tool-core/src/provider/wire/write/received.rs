//! A look into JSON that a provider sent, without copying it.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::writer::Writer;

/// An object whose values stay the text they came as.
#[derive(Default)]
pub(super) struct Members<'a>(Vec<(Text<'a>, &'a RawValue)>);

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Members<'a> {
    /// The JSON text at `key`. Null counts as absent.
    pub(super) fn json(&self, key: &str) -> Option<&'a str> {
        let (_, value) = self.0.iter().rfind(|(name, _)| name.0 == key)?;
        Some(value.get()).filter(|json| *json != "null")
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.json(key).is_some()
    }

    /// The value at `key`, or the default if there is none of this type.
    pub(super) fn get<T: Deserialize<'a> + Default>(&self, key: &str) -> T {
        self.json(key).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    /// The string at `key`, or an empty one.
    pub(super) fn text(&self, key: &str) -> Cow<'a, str> {
        self.get::<Option<Text<'a>>>(key).map(|text| text.0).unwrap_or_default()
    }

    /// Whether its `type` is `kind`.
    pub(super) fn is(&self, kind: &str) -> bool {
        self.text("type") == kind
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn remove(&mut self, key: &str) {
        self.0.retain(|(name, _)| name.0 != key);
    }

    pub(super) fn remove_nulls(&mut self) {
        self.0.retain(|(_, value)| value.get() != "null");
    }
}

impl Writer {
    /// Writes `members` into the open object, but for the keys in `except`.
    pub(super) fn members(&mut self, members: &Members<'_>, except: &[&str]) -> &mut Self {
        let kept = members.0.iter().filter(|(key, _)| !except.contains(&&*key.0));
        self.each(kept, |out, (key, value)| out.key(&key.0).json(value.get()))
    }
}

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(entry) = entries.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

/// Whether `text` is an object that a server can parse.
pub(super) fn is_object(text: &str) -> bool {
    text.starts_with('{') && serde_json::from_str::<Parsed>(text).is_ok()
}

/// Any value. Unlike `IgnoredAny`, it has serde_json check escapes, numbers and depth.
struct Parsed;

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! take_any {
    ($($visit:ident($($value:ty)?)),*) => {
        $(fn $visit<E: Error>(self $(, _: $value)?) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for Parsed {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    take_any!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        while entries.next_entry::<Self, Self>()?.is_some() {}
        Ok(self)
    }
}
