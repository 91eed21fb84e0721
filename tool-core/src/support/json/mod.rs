//! The crate's JSON tree. It keeps member order, repeated keys and the text of numbers.
//!
//! `serde_json::Value` loses all three, in ways that depend on features which any crate in the user's
//! build can switch on. So `Value` appears only where schemars or a public signature has it.

mod lexer;
mod parse;

use std::borrow::Cow;
use std::fmt::{self, Write};

pub(crate) use parse::{ParseError, parse};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Json<'a> {
    Null,
    Bool(bool),
    Number(Cow<'a, str>),
    String(Cow<'a, str>),
    Array(Vec<Json<'a>>),
    Object(Vec<JsonMember<'a>>),
}

pub(crate) type OwnedJson = Json<'static>;

pub(crate) type JsonMember<'a> = (Cow<'a, str>, Json<'a>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

impl<'a> Json<'a> {
    pub(crate) fn number(value: impl ToString) -> Self {
        Self::Number(value.to_string().into())
    }

    pub(crate) fn object<'k>(members: impl IntoIterator<Item = (&'k str, Self)>) -> Self {
        Self::Object(members.into_iter().map(|(key, value)| (key.to_owned().into(), value)).collect())
    }

    /// Copies a schema, sorting whatever has no order of its own.
    pub(crate) fn from_schema(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(*value),
            Value::Number(number) => Self::number(number),
            Value::String(text) => text.as_str().into(),
            Value::Array(items) => Self::Array(items.iter().map(Self::from_schema).collect()),
            Value::Object(map) => {
                let mut members = Vec::<JsonMember<'a>>::with_capacity(map.len());
                for (key, value) in map {
                    let mut value = Self::from_schema(value);
                    // A `HashSet` lists its default in a new order in each process.
                    if let ("default", Self::Array(items)) = (key.as_str(), &mut value)
                        && map.contains_key("uniqueItems")
                    {
                        items.sort_by_cached_key(Self::to_string);
                    }
                    members.push((key.clone().into(), value));
                }
                members.sort_by(|a, b| a.0.cmp(&b.0));
                Self::Object(members)
            }
        }
    }

    pub(crate) fn into_value(self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(value) => Value::Bool(value),
            Self::Number(text) => text.parse().map_or(Value::Null, Value::Number),
            Self::String(text) => Value::String(text.into_owned()),
            Self::Array(items) => items.into_iter().map(Self::into_value).collect(),
            Self::Object(members) => {
                let convert = |(key, value): JsonMember<'a>| (key.into_owned(), value.into_value());
                Value::Object(members.into_iter().map(convert).collect())
            }
        }
    }

    pub(crate) fn into_owned(self) -> OwnedJson {
        let own = |text: Cow<'a, str>| Cow::Owned(text.into_owned());
        match self {
            Self::Null => Json::Null,
            Self::Bool(value) => Json::Bool(value),
            Self::Number(text) => Json::Number(own(text)),
            Self::String(text) => Json::String(own(text)),
            Self::Array(items) => Json::Array(items.into_iter().map(Self::into_owned).collect()),
            Self::Object(members) => Json::Object(members.into_iter().map(|(k, v)| (own(k), v.into_owned())).collect()),
        }
    }

    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Null => Kind::Null,
            Self::Bool(_) => Kind::Bool,
            Self::Number(_) => Kind::Number,
            Self::String(_) => Kind::String,
            Self::Array(_) => Kind::Array,
            Self::Object(_) => Kind::Object,
        }
    }

    /// An object's members; none for any other value.
    pub(crate) fn members(&self) -> &[JsonMember<'a>] {
        match self {
            Self::Object(members) => members,
            _ => &[],
        }
    }

    /// An array's items; none for any other value.
    pub(crate) fn items(&self) -> &[Self] {
        match self {
            Self::Array(items) => items,
            _ => &[],
        }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        let member = self.members().iter().find(|(name, _)| name == key);
        member.map(|(_, value)| value)
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Number(text) => text.parse().ok(),
            _ => None,
        }
    }

    /// A whole number that fits, however it is written.
    pub(crate) fn as_i128(&self) -> Option<i128> {
        match self {
            Self::Number(text) => whole_number(text)?.parse().ok(),
            _ => None,
        }
    }

    /// Equality as JSON Schema has it: `1` and `1.0` are the same, and the order of keys does not count.
    pub(crate) fn same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number(_), Self::Number(_)) => match (self.as_i128(), other.as_i128()) {
                (None, None) => self.as_f64() == other.as_f64(),
                (a, b) => a == b,
            },
            (Self::Array(a), Self::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.same(b)),
            (Self::Object(a), Self::Object(b)) => {
                a.len() == b.len() && by_key(a).zip(by_key(b)).all(|(a, b)| a.0 == b.0 && a.1.same(&b.1))
            }
            _ => self == other,
        }
    }
}

/// Members with the same key keep their order.
fn by_key<'m, 'a>(members: &'m [JsonMember<'a>]) -> impl Iterator<Item = &'m JsonMember<'a>> {
    let mut sorted = Vec::from_iter(members);
    sorted.sort_by(|a, b| a.0.cmp(&b.0));
    sorted.into_iter()
}

impl From<String> for Json<'_> {
    fn from(text: String) -> Self {
        Self::String(text.into())
    }
}

impl From<&str> for Json<'_> {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// Compact JSON.
impl fmt::Display for Json<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => out.write_str("null"),
            Self::Bool(value) => write!(out, "{value}"),
            Self::Number(text) => out.write_str(text),
            Self::String(text) => Quoted(text).fmt(out),
            Self::Array(items) => {
                out.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    out.write_str(if index == 0 { "" } else { "," })?;
                    item.fmt(out)?;
                }
                out.write_char(']')
            }
            Self::Object(members) => {
                out.write_char('{')?;
                for (index, (key, value)) in members.iter().enumerate() {
                    out.write_str(if index == 0 { "" } else { "," })?;
                    write!(out, "{}:{value}", Quoted(key))?;
                }
                out.write_char('}')
            }
        }
    }
}

/// Displays text as a JSON string.
pub(crate) struct Quoted<'a>(pub(crate) &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&serde_json::to_string(self.0).map_err(|_| fmt::Error)?)
    }
}

/// The digits of `u128::MAX`.
const MOST_DIGITS: usize = 39;

/// Rewrites a JSON number such as `5.0` or `1e3` as an integer, exactly.
///
/// `None` if it has a fraction, or more digits than any Rust integer.
pub(crate) fn whole_number(number: &str) -> Option<Cow<'_, str>> {
    let (sign, text) = number.split_at(usize::from(number.starts_with('-')));
    if text.len() <= MOST_DIGITS && !text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some(number.into());
    }
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let digits = digits.trim_start_matches('0');
    if digits.is_empty() {
        return Some("0".into());
    }
    let significant = digits.trim_end_matches('0');
    let zeros = exponent.parse::<isize>().ok()?;
    let zeros = zeros.checked_add_unsigned(digits.len() - significant.len())?;
    let zeros = usize::try_from(zeros.checked_sub_unsigned(fraction.len())?).ok()?;
    (significant.len() + zeros <= MOST_DIGITS).then(|| [sign, significant, &"0".repeat(zeros)].concat().into())
}
