//! The version field of a stored format.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Writes `NEWEST`, and reads any version from 1 to that. Any other number is refused.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Version<const NEWEST: u32>;

impl<const NEWEST: u32> Serialize for Version<NEWEST> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(NEWEST)
    }
}

impl<'de, const NEWEST: u32> Deserialize<'de> for Version<NEWEST> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u32::deserialize(deserializer)? {
            found if (1..=NEWEST).contains(&found) => Ok(Self),
            found => Err(de::Error::custom(format_args!(
                "format version {found} is not one this tool-core reads (it reads up to version {NEWEST}); upgrade tool-core"
            ))),
        }
    }
}
