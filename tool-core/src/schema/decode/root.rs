//! The forms that only the arguments as a whole can have: nothing, one string, or inside a wrapper.

use super::conform::Reading;
use super::probe::ValuePlace;
use super::{ArgumentError, Decoder};
use crate::schema::shape::Shape;
use crate::support::json::{self, Json, Kind, ParseError};

pub(super) struct Root<'a> {
    pub(super) decoder: &'a Decoder,
    pub(super) levels: usize,
    pub(super) reading: Reading,
}

impl Root<'_> {
    pub(super) fn rewrite(&self, sent: &Json<'_>, is_blank: bool) -> Result<String, ArgumentError> {
        let (model, levels) = (&self.decoder.model, self.levels);
        let unquoted;
        let mut value = sent;
        if let Json::String(inner) = sent {
            match json::parse(inner, levels) {
                _ if model.takes(model.root.shape, Kind::String) && self.conform(sent, levels).is_ok() => {}
                Ok(object @ Json::Object(_)) => {
                    unquoted = object;
                    value = &unquoted;
                }
                Err(ParseError::TooDeep) => return Err(ArgumentError::too_deep(levels)),
                _ if model.wrapper.is_some() => {}
                _ => return Err(ArgumentError::not_an_object(sent)),
            }
        }

        match (&model[model.root.shape], value) {
            (Shape::Null, Json::Null | Json::Object(_)) => match value.members().first() {
                None => Ok("null".to_owned()),
                Some((key, _)) => Err(ArgumentError::takes_none(key)),
            },
            (Shape::Null, _) => Err(ArgumentError::not_an_object(value)),
            (_, Json::Null) if !model.root.nullable || is_blank => self.rewrite(&Json::object([]), false),
            _ => match &model.wrapper {
                Some(key) => self.unwrap(key, value, levels),
                None => self.conform(value, levels),
            },
        }
    }

    fn conform(&self, value: &Json<'_>, levels: usize) -> Result<String, ArgumentError> {
        self.decoder.conformer(levels, self.reading).rewrite(&self.decoder.model.root, value, ValuePlace::Root)
    }

    /// Reads a root that is declared inside the property `key`, with or without it.
    fn unwrap(&self, key: &str, value: &Json<'_>, levels: usize) -> Result<String, ArgumentError> {
        let as_sent = || self.conform(value, levels);
        match value.members() {
            [(only, inner)] if only == key => self
                .conform(inner, levels.saturating_sub(1))
                .or_else(|refusal| as_sent().map_err(|_| refusal.under(key))),
            [] if value.kind() == Kind::Object && self.decoder.model.root.nullable => {
                as_sent().or_else(|_| Ok("null".to_owned()))
            }
            members => as_sent().map_err(|refusal| {
                let beside = members.iter().find(|(name, _)| name != key);
                match (value.get(key), beside) {
                    (Some(_), Some((name, _))) => ArgumentError::beside_wrapper(name, key),
                    _ if *value == Json::object([]) => ArgumentError::missing_wrapper(&self.decoder.model, key),
                    _ => refusal,
                }
            }),
        }
    }
}
