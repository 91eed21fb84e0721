//! Enums whose values have one spelling on the wire and a forgiving one in files and flags.

use std::fmt;

use super::escape;

/// Gives an enum `ALL`, `as_str`, `Display`, `FromStr` and serde impls from one list of names.
macro_rules! named {
    ($type:ident as $noun:literal { $($variant:ident = $name:literal),+ $(,)? }) => {
        impl $type {
            /// Every value, in order.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// The name used in JSON, policy files and messages.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),+
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        /// Ignores letter case, spaces, `-` and `_`.
        impl std::str::FromStr for $type {
            type Err = $crate::support::UnknownName;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                $crate::support::named::position($noun, text, &[$($name),+]).map(|index| Self::ALL[index])
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = <String as serde::Deserialize>::deserialize(deserializer)?;
                text.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use named;

/// A name that matches no zone, class, configuration or the like. The message suggests the nearest.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnknownName {
    message: String,
}

impl UnknownName {
    const MOST_LISTED: usize = 12;

    pub(crate) fn new<'a>(noun: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        let quoted = |name: &str| format!("`{}`", escape::line(name));
        let hint = match nearest(name, &known) {
            Some(nearest) => format!("; did you mean {}?", quoted(nearest)),
            None if known.is_empty() => "; none is defined".to_owned(),
            None if known.len() > Self::MOST_LISTED => String::new(),
            None => {
                let known: Vec<String> = known.into_iter().map(quoted).collect();
                format!("; expected one of {}", known.join(", "))
            }
        };
        Self { message: format!("unknown {noun} {}{hint}", quoted(name)) }
    }
}

impl fmt::Display for UnknownName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for UnknownName {}

pub(crate) fn position(noun: &str, text: &str, names: &[&str]) -> Result<usize, UnknownName> {
    let folded = fold(text);
    let found = names.iter().position(|name| fold(name) == folded);
    found.ok_or_else(|| UnknownName::new(noun, text, names.iter().copied()))
}

fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let name = fold(name);
    let scored = known.iter().map(|known| (strsim::normalized_damerau_levenshtein(&name, &fold(known)), *known));
    let best = scored.filter(|(likeness, _)| *likeness >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|(_, known)| known)
}

fn fold(text: &str) -> String {
    let significant = |c: &char| !c.is_whitespace() && !matches!(c, '-' | '_');
    text.chars().filter(significant).map(|c| c.to_ascii_lowercase()).collect()
}
