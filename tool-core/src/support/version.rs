//! The version field of a stored format.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Writes `CURRENT`, and refuses to read any other number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Version<const CURRENT: u32>;

impl<const CURRENT: u32> Serialize for Version<CURRENT> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(CURRENT)
    }
}

impl<'de, const CURRENT: u32> Deserialize<'de> for Version<CURRENT> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u32::deserialize(deserializer)? {
            found if found == CURRENT => Ok(Self),
            found => Err(de::Error::custom(format_args!(
                "format version {found} is not one this tool-core reads (it reads version {CURRENT}); upgrade tool-core"
            ))),
        }
    }
}
