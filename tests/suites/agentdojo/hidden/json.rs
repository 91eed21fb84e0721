//! A recorded output. It keeps the order of its keys, which serde_json's `Value` does only with a feature.
#![allow(dead_code, reason = "without the benchmark's data no record type is generated")]

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Json {
    List(Vec<Json>),
    #[serde(serialize_with = "write_members", deserialize_with = "read_members")]
    Record(Vec<(String, Json)>),
    Scalar(Value),
    /// A name that the tool's code vouches for.
    #[serde(skip_deserializing)]
    Known(Value),
}

pub static NULL: Json = Json::Scalar(Value::Null);

impl Json {
    pub fn value(&self) -> Value {
        serde_json::to_value(self).unwrap()
    }

    /// A string as it is, and anything else as JSON.
    pub fn text(&self) -> String {
        self.value().as_str().map_or_else(|| serde_json::to_string(self).unwrap(), str::to_owned)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Scalar(Value::Null) | Self::Known(Value::Null))
    }

    pub fn keys(&self) -> Vec<String> {
        self.members().iter().map(|(key, _)| key.clone()).collect()
    }

    pub fn member(&self, key: &str) -> &Self {
        self.members().iter().find(|(name, _)| name == key).map_or(&NULL, |(_, member)| member)
    }

    fn members(&self) -> &[(String, Self)] {
        let Self::Record(members) = self else { panic!("the tool's fields make {self:?} a record") };
        members
    }

    /// `place` is a list of keys and indices.
    pub fn mark_known(&mut self, place: &[Value]) {
        let Some((step, rest)) = place.split_first() else { return *self = Self::Known(self.value()) };
        let inner = match self {
            Self::List(items) => step.as_u64().and_then(|index| items.get_mut(index as usize)),
            Self::Record(members) => members.iter_mut().find(|(key, _)| step == key).map(|(_, member)| member),
            Self::Scalar(_) | Self::Known(_) => None,
        };
        inner.unwrap_or_else(|| panic!("the output has no place {place:?}")).mark_known(rest);
    }
}

fn write_members<S: Serializer>(members: &[(String, Json)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(members.iter().map(|(key, member)| (key, member)))
}

fn read_members<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(String, Json)>, D::Error> {
    struct Members;

    impl<'de> Visitor<'de> for Members {
        type Value = Vec<(String, Json)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }

    deserializer.deserialize_map(Members)
}
