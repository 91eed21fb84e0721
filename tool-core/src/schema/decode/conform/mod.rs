//! The validator: checks a parsed value against its schema, and writes it as the type's natural JSON.

mod containers;
mod forgive;
mod object;
mod union;

use std::collections::HashMap;
use std::fmt::{Display, Write};
use std::rc::Rc;

use super::error::ValueStep;
use super::probe::{TypeProbe, ValuePlace};
use super::{ArgumentError, expected};
use crate::schema::shape::{Node, Shape, ShapeId, ShapeModel};
use crate::support::json::{self, Json, Kind, OwnedJson, ParseError};

/// How far from natural JSON a value may be. A union takes the nearest reading that fits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Reading {
    Natural,
    /// Also the forms that some dialect declares: pairs, safe names, and null for "left out".
    Declared,
    /// Also JSON inside a string.
    Quoted,
    /// Also what can stand for only one value, and what the type's own `Deserialize` takes.
    Forgiving,
}

/// A refusal has no words during a trial, where nobody would read them.
type Conformed = Result<(), Option<ArgumentError>>;

/// A value in a tree that outlives the conformer.
type ValueAddress = *const ();

fn address(value: &Json<'_>) -> ValueAddress {
    std::ptr::from_ref(value).cast()
}

pub(super) struct Conformer<'a> {
    model: &'a ShapeModel,
    probe: TypeProbe<'a>,
    out: String,
    reading: Reading,
    /// Whether this only finds out if a value fits, and writes nothing.
    trial: bool,
    /// Whether a trial has met something that only writing settles.
    unsettled: bool,
    levels: usize,
    depth: usize,
    /// How many untagged unions the value is inside.
    untagged: usize,
    /// Made on first use, since most arguments need none.
    memory: Option<Memo>,
}

#[derive(Default)]
struct Memo {
    /// Strings read as JSON. They are kept so that no address in `verdicts` is used twice.
    unquoted: HashMap<ValueAddress, Result<Rc<OwnedJson>, ParseError>>,
    /// The branch that fits each union and value, so that nested unions are tried once.
    verdicts: HashMap<(ValueAddress, ShapeId, Reading), union::BranchChoice>,
}

impl<'a> Conformer<'a> {
    pub(super) fn new(model: &'a ShapeModel, probe: TypeProbe<'a>, levels: usize, reading: Reading) -> Self {
        Self {
            model,
            probe,
            out: String::new(),
            reading,
            trial: false,
            unsettled: false,
            levels,
            depth: 0,
            untagged: 0,
            memory: None,
        }
    }

    /// Whether the arguments are valid, and can go to serde as they are.
    pub(super) fn passes_unchanged(&mut self, arguments: &Json<'_>) -> bool {
        self.trial = true;
        self.node(&self.model.root, arguments, ValuePlace::Root).is_ok() && !self.unsettled
    }

    pub(super) fn rewrite(
        mut self,
        node: &Node,
        value: &Json<'_>,
        place: ValuePlace<'_>,
    ) -> Result<String, ArgumentError> {
        match self.node(node, value, place) {
            Ok(()) => Ok(self.out),
            Err(refusal) => Err(refusal.unwrap_or_else(|| ArgumentError::not_an_object(value))),
        }
    }

    fn write(&mut self, text: impl Display) {
        if !self.trial {
            // Writing to a string does not fail.
            let _ = write!(self.out, "{text}");
        }
    }

    /// Writes the comma before an entry, unless it is its container's first.
    fn separate(&mut self) {
        if !self.trial && !self.out.ends_with(['[', '{']) {
            self.write(',');
        }
    }

    fn refuse<T>(&self, problem: impl FnOnce() -> String) -> Result<T, Option<ArgumentError>> {
        Err((!self.trial).then(|| ArgumentError::new(&problem())))
    }

    fn mismatch(&self, node: &Node, value: &Json) -> Conformed {
        self.refuse(|| {
            let hint = match (&self.model[node.shape], value) {
                (Shape::Choice(choices), Json::String(sent)) => {
                    expected::suggestion(sent, choices.iter().filter_map(|choice| choice.value.as_str()))
                }
                _ => String::new(),
            };
            let (expected, found) = (expected::node(self.model, node), expected::found(value));
            format!("expected {expected}, got {found}{hint}")
        })
    }

    fn overflow(&self, value: &Json) -> Conformed {
        self.refuse(|| format!("{} is too far from 0 for this field", expected::found(value)))
    }

    fn child(&mut self, step: ValueStep<'_>, node: &Node, value: &Json, place: ValuePlace<'_>) -> Conformed {
        self.depth += 1;
        let outcome = self.node(node, value, place);
        self.depth -= 1;
        at(step, outcome)
    }

    /// Checks a scalar that fits as it is, or an object.
    fn node(&mut self, node: &Node, value: &Json, place: ValuePlace<'_>) -> Conformed {
        match (&self.model[node.shape], value) {
            (_, Json::Null) if node.nullable => {}
            (Shape::Bool, Json::Bool(_)) => {}
            (Shape::Integer(rules), Json::Number(text))
                if text.parse::<u64>().is_ok_and(|n| rules.admits(n.into())) => {}
            (Shape::Text(rules), Json::String(text)) => match rules.admits(text) {
                Ok(true) => {}
                Ok(false) => return self.mismatch(node, value),
                Err(problem) => return self.refuse(|| problem),
            },
            (Shape::Object(object), Json::Object(_)) => return self.object(node, object, value, place),
            _ => return self.rarer_node(node, value, place),
        }
        self.write(value);
        Ok(())
    }

    fn rarer_node(&mut self, node: &Node, value: &Json, place: ValuePlace<'_>) -> Conformed {
        let model = self.model;
        let declared = self.reading >= Reading::Declared;
        match (&model[node.shape], value) {
            (_, Json::String(text)) if !model.takes(node.shape, Kind::String) => {
                return self.unquote(node, value, text, place);
            }
            (Shape::Union(union), _) => return self.union(node, union, value, place),
            (Shape::Any, Json::Array(_) | Json::Object(_)) => return self.free_form(value),
            (Shape::Any, Json::Number(_)) if value.as_f64().is_some_and(f64::is_infinite) => {
                return self.overflow(value);
            }
            (Shape::Any, _) => self.write(value),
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
            (Shape::Choice(choices), _) => {
                let Some(choice) = choices.iter().find(|choice| value.same(&choice.value)) else {
                    return self.forgive(node, value, place);
                };
                self.unsettled |= *value != choice.value;
                self.write(&choice.value);
            }
            (Shape::List(list), Json::Array(items)) if list.count.admits(items.len()) => {
                return self.list(list, items, place);
            }
            (Shape::Tuple(members), Json::Array(items)) if members.len() == items.len() => {
                return self.tuple(members, items, place);
            }
            (Shape::List(_) | Shape::Tuple(_), Json::Array(_)) => return self.mismatch(node, value),
            (Shape::Tuple(members), Json::Object(sent)) if declared && members.len() == sent.len() => {
                return self.tuple_from_object(node, members, value, place);
            }
            // At the root, an array is never the arguments.
            (Shape::Object(object), Json::Array(_))
                if declared && object.as_map().is_some() && !std::ptr::eq(node, &model.root) =>
            {
                return self.map_from_pairs(node, object, value, place);
            }
            _ => return self.forgive(node, value, place),
        }
        Ok(())
    }

    /// Reads a string as the JSON it holds, where the schema has no place for a string.
    fn unquote(&mut self, node: &Node, value: &Json, text: &str, place: ValuePlace<'_>) -> Conformed {
        if self.reading < Reading::Quoted {
            return self.mismatch(node, value);
        }
        let room = self.levels.saturating_sub(self.depth);
        let inner = self.memory.get_or_insert_default().unquoted.entry(address(value));
        let inner = inner.or_insert_with(|| json::parse(text, room).map(|inner| Rc::new(inner.into_owned())));
        let could_fit = |kind| match kind {
            Kind::String => false,
            Kind::Bool | Kind::Number => self.model.takes(node.shape, kind),
            Kind::Null | Kind::Array | Kind::Object => true,
        };
        match inner.clone() {
            Ok(inner) if could_fit(inner.kind()) => self.node(node, &inner, place),
            Err(ParseError::TooDeep) => Err(Some(ArgumentError::too_deep(self.levels))),
            _ => self.forgive(node, value, place),
        }
    }
}

/// Places a refusal one step further in.
fn at(step: ValueStep<'_>, outcome: Conformed) -> Conformed {
    outcome.map_err(|refusal| refusal.map(|refusal| refusal.within(step)))
}
