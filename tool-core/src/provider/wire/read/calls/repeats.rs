//! Finds the calls that a server stated more than once.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasher, Hash, RandomState};

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Calls, is_empty};
use crate::provider::wire::unicode;

/// Whether two texts are the same arguments, whatever their spacing, order of keys, escapes and spelling of numbers.
pub(in super::super) fn same_value(a: &str, b: &str) -> bool {
    let fingerprint = Fingerprint(&RandomState::new());
    a == b || fingerprint.of(a) == fingerprint.of(b)
}

impl Calls {
    /// Keeps the first of the calls that have one id, one name and equal arguments. A stream may also announce a
    /// call, or recall it, without its arguments.
    pub(super) fn merge_repeats(&mut self, streamed: bool) {
        let fingerprint = Fingerprint(&RandomState::new());
        let mut by_label: HashMap<(String, String), Vec<usize>> = HashMap::new();
        for (position, call) in self.by_position.iter().enumerate() {
            if let Some(call) = call.as_ref().filter(|call| !call.id.is_empty()) {
                by_label.entry((call.id.clone(), call.name.clone())).or_default().push(position);
            }
        }
        for positions in by_label.into_values().filter(|positions| positions.len() > 1) {
            let (mut by_value, mut announced) = (HashMap::new(), None);
            for position in positions {
                let Some(call) = &self.by_position[position] else { continue };
                let value = fingerprint.of(&call.arguments);
                if streamed && is_empty(&call.arguments) {
                    // After real arguments, `{}` may as well be a second call as a reminder of the first.
                    self.in_doubt |= !by_value.is_empty() && !call.arguments.trim().is_empty();
                    let first = *announced.get_or_insert(position);
                    self.merge(position, by_value.values().copied().min().unwrap_or(first));
                } else {
                    let place = announced.take().filter(|_| by_value.is_empty()).unwrap_or(position);
                    self.merge(position, *by_value.entry(value).or_insert(place));
                }
            }
        }
    }

    /// Makes the call at `repeat` part of the one at `first`, which takes from it only what it lacks.
    pub(super) fn merge(&mut self, repeat: usize, first: usize) {
        let Ok([repeat, Some(first)]) = self.by_position.get_disjoint_mut([repeat, first]) else { return };
        let Some(repeat) = repeat.take() else { return };
        if is_empty(&first.arguments) && !repeat.arguments.trim().is_empty() {
            first.arguments = repeat.arguments;
        }
        if first.id.is_empty() {
            first.id = repeat.id;
        }
        for (key, value) in repeat.rest.into_entries() {
            if !first.rest.has(&key) {
                first.rest.set(&key, value);
            }
        }
    }
}

/// Hashes a JSON value while it is parsed, because a tree of it could take thirty times its size. The key is
/// random, so nobody can choose two values that collide.
#[derive(Clone, Copy)]
struct Fingerprint<'a>(&'a RandomState);

impl Fingerprint<'_> {
    fn of(self, arguments: &str) -> u64 {
        let mut text = Cow::Borrowed(arguments);
        if text.contains(unicode::is_half) {
            unicode::mend(text.to_mut());
        }
        // The decoder reads arguments that were encoded twice, and no arguments as `{}`.
        let text = serde_json::from_str::<String>(&text).map_or(text, Cow::Owned);
        let mut parser = serde_json::Deserializer::from_str(if is_empty(&text) { "{}" } else { &text });
        let parsed = self.deserialize(&mut parser).and_then(|hash| parser.end().map(|()| hash));
        parsed.unwrap_or_else(|_| self.hash("not JSON", &text))
    }

    fn hash(self, kind: &str, value: impl Hash) -> u64 {
        self.0.hash_one((kind, value))
    }
}

impl<'de> DeserializeSeed<'de> for Fingerprint<'_> {
    type Value = u64;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<u64, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Fingerprint<'_> {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<u64, E> {
        Ok(self.hash("null", ()))
    }

    fn visit_bool<E>(self, flag: bool) -> Result<u64, E> {
        Ok(self.hash("boolean", flag))
    }

    fn visit_u64<E>(self, number: u64) -> Result<u64, E> {
        Ok(self.hash("integer", i128::from(number)))
    }

    fn visit_i64<E>(self, number: i64) -> Result<u64, E> {
        Ok(self.hash("integer", i128::from(number)))
    }

    fn visit_f64<E>(self, number: f64) -> Result<u64, E> {
        let is_integer = number.fract() == 0.0 && number.abs() < 1e38;
        Ok(if is_integer { self.hash("integer", number as i128) } else { self.hash("decimal", number.to_bits()) })
    }

    fn visit_str<E>(self, text: &str) -> Result<u64, E> {
        Ok(self.hash("string", text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<u64, A::Error> {
        let mut hash = self.hash("list", ());
        while let Some(item) = items.next_element_seed(self)? {
            hash = self.hash("item", (hash, item));
        }
        Ok(hash)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<u64, A::Error> {
        // A sum is the same in any order.
        let mut sum = 0_u64;
        while let Some(entry) = entries.next_entry_seed(self, self)? {
            sum = sum.wrapping_add(self.hash("entry", entry));
        }
        Ok(self.hash("object", sum))
    }
}
