//! A refusal, worded for the model that sent the arguments.

use std::fmt;

use super::expected;
use crate::schema::shape::ShapeModel;
use crate::support::escape::clip;
use crate::support::json::{Json, ParseError, Quoted};

/// The most characters of a message's parts. Each may hold text that a model chose.
const LONGEST_KEY: usize = 64;
const LONGEST_PATH: usize = 200;
const LONGEST_PROBLEM: usize = 600;

/// Why a tool's arguments were refused.
///
/// It displays as the message for the model: the field's path and what was expected there, in under
/// 1,000 characters. It can quote the arguments, so keep it out of logs.
///
#[doc = include_str!("error.md")]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArgumentError(Box<Misfit>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Misfit {
    path: String,
    problem: String,
}

/// One step from a value to a value inside it.
#[derive(Clone, Copy)]
pub(super) enum ValueStep<'a> {
    Key(&'a str),
    Index(usize),
}

impl ArgumentError {
    /// The place in the arguments, such as `filters[2].tag`. Empty for the arguments as a whole.
    pub fn path(&self) -> &str {
        &self.0.path
    }

    pub(super) fn problem(&self) -> &str {
        &self.0.problem
    }

    pub(crate) fn new(problem: &str) -> Self {
        Self(Box::new(Misfit { path: String::new(), problem: clip(problem, LONGEST_PROBLEM) }))
    }

    /// The same refusal, seen from the value one step out.
    pub(super) fn within(mut self, step: ValueStep<'_>) -> Self {
        let is_word = |key: &str| key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        let mut path = match step {
            ValueStep::Index(index) => format!("[{index}]"),
            ValueStep::Key(key) if !key.is_empty() && is_word(key) => clip(key, LONGEST_KEY),
            ValueStep::Key(key) => format!("[{}]", Quoted(&clip(key, LONGEST_KEY))),
        };
        let inner = &self.0.path;
        if !inner.is_empty() && !inner.starts_with('[') {
            path.push('.');
        }
        path.push_str(inner);
        // The end of a long path says most.
        let excess = path.chars().count().saturating_sub(LONGEST_PATH);
        if excess > 0 {
            path = "…".chars().chain(path.chars().skip(excess)).collect();
        }
        if !inner.starts_with('…') {
            self.0.path = path;
        }
        self
    }

    pub(crate) fn under(self, key: &str) -> Self {
        self.within(ValueStep::Key(key))
    }

    pub(super) fn too_large(bytes: usize, limit: usize) -> Self {
        Self::new(&format!("they are {bytes} bytes long, and the limit is {limit}"))
    }

    pub(super) fn too_deep(limit: usize) -> Self {
        Self::new(&format!("they are nested more than {limit} levels deep"))
    }

    pub(super) fn unparsed(text: &str, error: ParseError, levels: usize) -> Self {
        let ParseError::Syntax { offset } = error else {
            return Self::too_deep(levels);
        };
        let fault = match text.get(offset..).unwrap_or_default() {
            "" => "the text ends too early".to_owned(),
            rest => format!("unexpected {} at byte {offset}", Quoted(&clip(rest, 20))),
        };
        Self::new(&format!("not valid JSON: {fault}; send one complete JSON object"))
    }

    pub(super) fn not_an_object(value: &Json) -> Self {
        Self::new(&format!("expected an object, got {}", expected::found(value)))
    }

    pub(crate) fn unknown_argument<'a>(key: &str, names: impl Iterator<Item = &'a str> + Clone) -> Self {
        Self::new(&expected::not_among(names, key)).under(key)
    }

    pub(super) fn takes_none(key: &str) -> Self {
        Self::new("unknown field; this tool takes no arguments").under(key)
    }

    pub(super) fn beside_wrapper(key: &str, wrapper: &str) -> Self {
        Self::new(&format!("unknown field; everything belongs inside `{wrapper}`")).under(key)
    }

    pub(super) fn missing_wrapper(model: &ShapeModel, wrapper: &str) -> Self {
        let expected = expected::node(model, &model.root);
        Self::new(&format!("missing; expected {expected}")).under(wrapper)
    }
}

impl fmt::Display for ArgumentError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Misfit { path, problem } = &*self.0;
        out.write_str("invalid arguments")?;
        if !path.is_empty() {
            write!(out, " at `{path}`")?;
        }
        write!(out, ": {problem}")
    }
}

impl std::error::Error for ArgumentError {}
