//! The last reading of a value that is not of the declared kind, or not among the declared names.

use std::slice;

use super::{Conformed, Conformer, Reading};
use crate::schema::decode::probe::ValuePlace;
use crate::schema::shape::{Choice, Node, Shape, ShapeId};
use crate::support::json::{self, Json, Kind};

impl<'a> Conformer<'a> {
    /// Reads the value as the one thing that it can stand for, or refuses it.
    pub(super) fn forgive(&mut self, node: &Node, value: &Json<'_>, place: ValuePlace<'_>) -> Conformed {
        if self.reading < Reading::Forgiving || value.kind() == Kind::Null {
            return self.mismatch(node, value);
        }
        let model = self.model;
        let shape = &model[node.shape];
        if let (Shape::Choice(choices), Json::String(text)) = (shape, value) {
            let Some(name) = self.other_name(node.shape, choices, text, place) else {
                return self.mismatch(node, value);
            };
            self.write(Json::from(name));
            return Ok(());
        }

        let is_checked = |shape: &Shape| match shape {
            Shape::Choice(_) => true,
            Shape::Text(rules) => !rules.constraints().is_empty(),
            _ => shape.is_bounded(),
        };
        let is_scalar = !matches!(value.kind(), Kind::Array | Kind::Object);
        // A scalar that the type's own code reads stays as it is. What that code makes of it cannot be held to a bound.
        if is_scalar && !model.reaches(node.shape, is_checked) && self.type_takes(place, value) {
            self.write(value);
            return Ok(());
        }
        match (shape, plain_meaning(value, |kind| model.takes(node.shape, kind))) {
            (_, Some(meant)) => self.node(node, &meant, place),
            (Shape::List(list), _)
                if list.count.admits(1) && self.depth < self.levels && self.type_takes(place, value) =>
            {
                self.list(list, slice::from_ref(value), place)
            }
            _ => self.mismatch(node, value),
        }
    }

    /// Inside an untagged enum, the type could be taking the value as some other variant.
    pub(super) fn may_probe(&self) -> bool {
        self.untagged == 0
    }

    fn type_takes(&mut self, place: ValuePlace<'_>, value: &Json<'_>) -> bool {
        self.may_probe() && self.probe.takes(place, value)
    }

    /// The declared name that the type reads this text as: by an alias, or whatever its case.
    pub(super) fn other_name(
        &mut self,
        shape: ShapeId,
        choices: &'a [Choice],
        text: &str,
        place: ValuePlace<'_>,
    ) -> Option<&'a str> {
        if self.reading < Reading::Forgiving || !self.may_probe() {
            return None;
        }
        let names = choices.iter().filter_map(|choice| choice.value.as_str());
        self.probe.variant(shape, place, text, names.clone()).or_else(|| {
            let mut alike = names.filter(|name| name.eq_ignore_ascii_case(text));
            alike.next().filter(|_| alike.next().is_none() && self.type_takes(place, &text.into()))
        })
    }
}

/// The only value of a wanted kind that a scalar can stand for. A number with a fraction has none as
/// text, since `1.10` and `1.1` may have become the same number on the way.
fn plain_meaning(value: &Json<'_>, wants: impl Fn(Kind) -> bool) -> Option<Json<'static>> {
    let text = match value {
        _ if wants(value.kind()) => return None,
        Json::Bool(value) => value.to_string(),
        Json::Number(text) if json::whole_number(text).as_ref() == Some(text) => text.to_string(),
        Json::String(text) => text.to_ascii_lowercase(),
        _ => return None,
    };
    match text.as_str() {
        _ if wants(Kind::String) => Some(text.into()),
        "true" | "1" if wants(Kind::Bool) => Some(Json::Bool(true)),
        "false" | "0" if wants(Kind::Bool) => Some(Json::Bool(false)),
        _ => None,
    }
}
