//! Checks a parsed value against its schema, and writes it as the type's natural JSON.

mod containers;
mod union;

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::rc::Rc;

use super::error::Step;
use super::{ArgumentError, expected};
use crate::schema::shape::{Model, Node, Shape, ShapeId};
use crate::support::json::{self, Json, Kind, ParseError};

pub(super) fn conform(model: &Model, value: &Json, levels: usize) -> Result<String, ArgumentError> {
    conform_to(model, &model.root, value, levels)
}

pub(super) fn conform_to(model: &Model, node: &Node, value: &Json, levels: usize) -> Result<String, ArgumentError> {
    let mut conformer = Conformer {
        model,
        out: String::new(),
        reading: Reading::Lenient,
        trial: false,
        levels,
        depth: 0,
        unquoted: BTreeMap::new(),
        verdicts: BTreeMap::new(),
    };
    match conformer.node(node, value) {
        Ok(()) => Ok(conformer.out),
        Err(refusal) => Err(refusal.unwrap_or_else(|| ArgumentError::not_an_object(value))),
    }
}

/// How far from natural JSON a value may be. A union takes the nearest reading that fits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reading {
    Natural,
    /// Also the forms that some dialect declares: pairs, aliases, and null for "left out".
    Declared,
    /// Also JSON inside a string.
    Lenient,
}

/// A refusal has no words during a trial, where nobody would read them.
type Outcome = Result<(), Option<ArgumentError>>;

struct Conformer<'a> {
    model: &'a Model,
    out: String,
    reading: Reading,
    /// Whether this only finds out if a union's branch fits, and writes nothing.
    trial: bool,
    levels: usize,
    depth: usize,
    /// Strings read as JSON. They are kept so that no address in `verdicts` is used twice.
    unquoted: BTreeMap<*const Json, Result<Rc<Json>, ParseError>>,
    /// The branch that fits each union and value, so that nested unions are tried once.
    verdicts: BTreeMap<(*const Json, ShapeId, Reading), union::Verdict>,
}

impl Conformer<'_> {
    fn write(&mut self, text: impl Display) {
        if !self.trial {
            // Writing to a string does not fail.
            let _ = write!(self.out, "{text}");
        }
    }

    /// Writes the comma before an entry, unless it is its container's first.
    fn separate(&mut self) {
        if !self.out.ends_with(['[', '{']) {
            self.write(',');
        }
    }

    fn refuse<T>(&self, problem: impl FnOnce() -> String) -> Result<T, Option<ArgumentError>> {
        Err((!self.trial).then(|| ArgumentError::new(&problem())))
    }

    fn mismatch(&self, node: &Node, value: &Json) -> Outcome {
        self.refuse(|| {
            let mut hint = String::new();
            match (&self.model[node.shape], value) {
                (Shape::Text(rules), Json::String(_)) => {
                    if let Some(fault) = rules.patterns.iter().find_map(|p| p.fault()) {
                        return fault;
                    }
                }
                (Shape::Choice(choices), Json::String(sent)) => {
                    let names = choices.iter().filter_map(|choice| choice.value.as_str());
                    hint = expected::suggestion(sent, names);
                }
                _ => {}
            }
            let (expected, found) = (expected::node(self.model, node), expected::found(value));
            format!("expected {expected}, got {found}{hint}")
        })
    }

    fn overflow(&self, value: &Json) -> Outcome {
        self.refuse(|| format!("{} is too far from 0 for this field", expected::found(value)))
    }

    fn child(&mut self, step: Step<'_>, node: &Node, value: &Json) -> Outcome {
        self.depth += 1;
        let outcome = self.node(node, value);
        self.depth -= 1;
        at(step, outcome)
    }

    fn node(&mut self, node: &Node, value: &Json) -> Outcome {
        let model = self.model;
        let declared = self.reading >= Reading::Declared;
        match (&model[node.shape], value) {
            (_, Json::Null) if node.nullable => self.write(value),
            (_, Json::String(text)) if !model.takes(node.shape, Kind::String) => {
                return self.unquote(node, value, text);
            }
            (Shape::Union(union), _) => return self.union(node, union, value),
            (Shape::Any, Json::Array(_) | Json::Object(_)) => return self.free_form(value),
            (Shape::Any, Json::Number(_)) if value.as_f64().is_some_and(f64::is_infinite) => {
                return self.overflow(value);
            }
            (Shape::Any, _) | (Shape::Bool, Json::Bool(_)) => self.write(value),
            (Shape::Integer(rules), Json::Number(text)) => {
                // Exactly as written is natural: to serde, `5.0` belongs to a union's float.
                let whole = json::whole_number(text).filter(|whole| declared || whole == text);
                let Some(whole) = whole else {
                    return self.mismatch(node, value);
                };
                let beyond = if whole.starts_with('-') { i128::MIN } else { i128::MAX };
                match whole.parse().unwrap_or(beyond) {
                    number if rules.admits(number) => self.write(whole),
                    number if rules.overflows(number) => return self.overflow(value),
                    _ => return self.mismatch(node, value),
                }
            }
            (Shape::Number(rules), Json::Number(_)) => match value.as_f64() {
                Some(number) if rules.admits(number) => self.write(value),
                Some(number) if rules.overflows(number) => return self.overflow(value),
                _ => return self.mismatch(node, value),
            },
            (Shape::Text(rules), Json::String(text)) if rules.admits(text) => self.write(value),
            (Shape::Choice(choices), _) => match choices.iter().find(|c| c.value.same(value)) {
                Some(choice) => self.write(&choice.value),
                None => return self.mismatch(node, value),
            },
            (Shape::List(list), Json::Array(items)) if list.count.admits(items.len()) => {
                return self.list(list, items);
            }
            (Shape::Tuple(members), Json::Array(items)) if members.len() == items.len() => {
                return self.tuple(members, items);
            }
            (Shape::Tuple(members), Json::Object(sent)) if declared && members.len() == sent.len() => {
                return self.tuple_from_object(node, members, value);
            }
            (Shape::Object(object), Json::Object(members)) => {
                let members = members.iter().map(|(key, value)| (key.as_str(), value));
                return self.object(node, object, value, members.collect());
            }
            // At the root, an array is never the arguments.
            (Shape::Object(object), Json::Array(_)) if declared && object.as_map().is_some() && !self.is_root(node) => {
                return self.map_from_pairs(node, object, value);
            }
            _ => return self.mismatch(node, value),
        }
        Ok(())
    }

    fn is_root(&self, node: &Node) -> bool {
        std::ptr::eq(node, &self.model.root)
    }

    /// Reads a string as the JSON it holds, where the schema has no place for a string.
    fn unquote(&mut self, node: &Node, value: &Json, text: &str) -> Outcome {
        if self.reading < Reading::Lenient {
            return self.mismatch(node, value);
        }
        let room = self.levels.saturating_sub(self.depth);
        let inner = self.unquoted.entry(value);
        let inner = inner.or_insert_with(|| json::parse(text, room).map(Rc::new));
        match inner.clone() {
            Ok(inner) if inner.kind() != Kind::String => self.node(node, &inner),
            Err(ParseError::TooDeep) => Err(Some(ArgumentError::too_deep(self.levels))),
            _ => self.mismatch(node, value),
        }
    }
}

/// Places a refusal one step further in.
fn at(step: Step<'_>, outcome: Outcome) -> Outcome {
    outcome.map_err(|refusal| refusal.map(|refusal| refusal.within(step)))
}
