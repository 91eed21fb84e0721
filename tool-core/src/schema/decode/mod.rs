//! A model's arguments, read into the tool's type and checked against its schema.
//!
//! Natural JSON is checked and decoded in one pass by the [`reader`]. Whatever it declines is parsed
//! into a tree, which [`conform`] either rewrites as natural JSON or refuses with the reason.

mod conform;
mod effort;
mod error;
mod expected;
mod locate;
mod reader;

use std::borrow::Cow;

use conform::conform;
pub use error::ArgumentError;
use serde::de::DeserializeOwned;

use crate::schema::shape::{Field, Model, Shape};
use crate::support::json::{self, Json, Kind, ParseError, Quoted};

#[derive(Clone, Copy, Debug)]
pub(crate) struct ArgumentLimits {
    pub(crate) bytes: usize,
    pub(crate) depth: usize,
}

impl ArgumentLimits {
    /// serde_json nests no deeper, and the stack is safe up to here.
    const MOST_LEVELS: usize = 127;

    #[inline]
    fn levels(self) -> usize {
        self.depth.min(Self::MOST_LEVELS)
    }

    #[inline]
    fn check_size(self, text: &str) -> Result<(), ArgumentError> {
        match text.len() <= self.bytes {
            true => Ok(()),
            false => Err(ArgumentError::too_large(text.len(), self.bytes)),
        }
    }
}

#[inline]
pub(crate) fn decode<T: DeserializeOwned>(
    model: &Model,
    text: &str,
    limits: ArgumentLimits,
) -> Result<T, ArgumentError> {
    limits.check_size(text)?;
    match reader::read(model, text, limits.levels()) {
        Ok(value) => Ok(value),
        Err(_) => decode_slowly(model, text, limits),
    }
}

#[cold]
fn decode_slowly<T: DeserializeOwned>(model: &Model, text: &str, limits: ArgumentLimits) -> Result<T, ArgumentError> {
    let natural = natural(model, text, limits)?;
    // The reader goes first so that a value is the same by either route: with serde_json's
    // `arbitrary_precision`, serde_json cannot read a float inside a tagged enum.
    match reader::read(model, &rewrap(model, &natural), limits.levels()) {
        Ok(value) => Ok(value),
        Err(_) => serde_json::from_str(&natural).map_err(|error| locate::refusal(&natural, &error)),
    }
}

pub(crate) fn canonical(model: &Model, text: &str, limits: ArgumentLimits) -> Result<String, ArgumentError> {
    limits.check_size(text)?;
    let natural = natural(model, text, limits)?;
    let canonical = match model[model.root.shape] {
        Shape::Null => "{}".to_owned(),
        _ => rewrap(model, &natural).into_owned(),
    };
    // It is decoded again later, and `1e9` has grown.
    limits.check_size(&canonical)?;
    Ok(canonical)
}

pub(super) fn argument(
    model: &Model,
    field: &Field,
    value: &serde_json::Value,
    limits: ArgumentLimits,
) -> Result<serde_json::Value, ArgumentError> {
    let levels = limits.levels().saturating_sub(1);
    let parse = |text: &str| json::parse(text, levels).map_err(|e| ArgumentError::unparsed(text, e, levels));
    let read = || {
        let text = value.to_string();
        limits.check_size(&text)?;
        parse(&conform::conform_to(model, &field.node, &parse(&text)?, levels)?)
    };
    read().map(Json::into_value).map_err(|refusal| refusal.under(&field.name))
}

pub(super) fn unknown_argument(name: &str, parameters: &[(String, bool)]) -> ArgumentError {
    let names = expected::list(parameters.iter().map(|(name, _)| format!("`{name}`")), ", ");
    ArgumentError::new(&format!("unknown field; the fields are {names}")).under(name)
}

/// Wraps natural JSON that would itself be taken for wrapped, as a map with that one key would.
fn rewrap<'a>(model: &Model, natural: &'a str) -> Cow<'a, str> {
    match &model.wrapper {
        Some(key) if natural.starts_with(&format!("{{{}:", Quoted(key))) => {
            Cow::Owned(format!("{{{}:{natural}}}", Quoted(key)))
        }
        _ => Cow::Borrowed(natural),
    }
}

/// The JSON that serde reads as the value that the model meant.
fn natural(model: &Model, text: &str, limits: ArgumentLimits) -> Result<String, ArgumentError> {
    let levels = limits.levels();
    let parse = |text| json::parse(text, levels).map_err(|e| ArgumentError::unparsed(text, e, levels));
    let root = &model.root;
    let mut value = match text.trim() {
        "" => Json::Null,
        _ => parse(text)?,
    };
    if let Json::String(inner) = &value {
        match json::parse(inner, levels) {
            _ if model.takes(root.shape, Kind::String) && conform(model, &value, levels).is_ok() => {}
            Ok(object @ Json::Object(_)) => value = object,
            Err(ParseError::TooDeep) => return Err(ArgumentError::too_deep(levels)),
            _ if model.wrapper.is_some() => {}
            _ => return Err(ArgumentError::not_an_object(&value)),
        }
    }

    let natural = match (&model[root.shape], &value) {
        (Shape::Null, Json::Null) => return Ok("null".to_owned()),
        (Shape::Null, Json::Object(members)) => match members.first() {
            None => return Ok("null".to_owned()),
            Some((key, _)) => return Err(ArgumentError::takes_none(key)),
        },
        (Shape::Null, _) => return Err(ArgumentError::not_an_object(&value)),
        (_, Json::Null) if !root.nullable || text.trim().is_empty() => {
            return natural(model, "{}", limits);
        }
        _ => match &model.wrapper {
            Some(key) => unwrap(model, key, &value, levels)?,
            None => conform(model, &value, levels)?,
        },
    };
    effort::check(model, &natural)?;
    Ok(natural)
}

/// Reads a root that is declared inside the property `key`, with or without it.
fn unwrap(model: &Model, key: &str, value: &Json, levels: usize) -> Result<String, ArgumentError> {
    let as_sent = || conform(model, value, levels);
    match value.members() {
        [(only, inner)] if only == key => {
            conform(model, inner, levels.saturating_sub(1)).or_else(|refusal| as_sent().map_err(|_| refusal.under(key)))
        }
        [] if value.kind() == Kind::Object && model.root.nullable => as_sent().or_else(|_| Ok("null".to_owned())),
        members => as_sent().map_err(|refusal| {
            let beside = members.iter().find(|(name, _)| name != key);
            match (value.get(key), beside) {
                (Some(_), Some((name, _))) => ArgumentError::beside_wrapper(name, key),
                _ if *value == Json::object([]) => ArgumentError::missing_wrapper(model, key),
                _ => refusal,
            }
        }),
    }
}
