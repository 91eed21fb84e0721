//! The version field of a stored format.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A version from 1 to `NEWEST`. Any other number is refused.
///
/// A value is written in the oldest version that can hold it, so that an older reader refuses only what it
/// would misread.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Version<const NEWEST: u32>(u32);

impl<const NEWEST: u32> Version<NEWEST> {
    pub(crate) const FIRST: Self = Self(1);

    pub(crate) const fn newest_if(needed: bool) -> Self {
        if needed { Self(NEWEST) } else { Self::FIRST }
    }
}

impl<const NEWEST: u32> Default for Version<NEWEST> {
    fn default() -> Self {
        Self::FIRST
    }
}

impl<const NEWEST: u32> Serialize for Version<NEWEST> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(self.0)
    }
}

impl<'de, const NEWEST: u32> Deserialize<'de> for Version<NEWEST> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u32::deserialize(deserializer)? {
            found if (1..=NEWEST).contains(&found) => Ok(Self(found)),
            found => Err(de::Error::custom(format_args!(
                "format version {found} is not one this tool-core reads (it reads up to version {NEWEST}); upgrade tool-core"
            ))),
        }
    }
}
