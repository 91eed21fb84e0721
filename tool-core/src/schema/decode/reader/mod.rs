//! Checks and decodes natural JSON in one pass.
//!
//! The reader never explains and never guesses: it declines anything unusual, and the slow route
//! decides. So it has only to be right about what it accepts. Its checks are not generic, which
//! keeps the code that each tool adds small.

mod containers;
mod serde_glue;

use std::borrow::Cow;

use serde::de::DeserializeOwned;

use self::serde_glue::Declined;
use crate::schema::shape::{Model, Node, Shape, Union};
use crate::support::json::{Json, Kind, Lexer};

#[inline]
pub(super) fn read<T: DeserializeOwned>(model: &Model, text: &str, levels: usize) -> Result<T, Declined> {
    let mut reader = Reader::new(model, text, levels);
    let wrapped = model.wrapper.is_some() && reader.enter_wrapper();
    let mut read = T::deserialize(&mut reader);
    if !reader.is_complete(wrapped) {
        read = Err(Declined);
    }
    read
}

struct Reader<'a> {
    lexer: Lexer<'a>,
    model: &'a Model,
    /// What the next value must be.
    node: &'a Node,
    /// How many more containers may be opened inside one another.
    levels: usize,
    /// Stays set, because a `Deserialize` may swallow an error and carry on.
    declined: bool,
}

enum Number {
    Unsigned(u64),
    Negative(i64),
    Float(f64),
}

impl<'a> Reader<'a> {
    #[inline]
    fn new(model: &'a Model, text: &'a str, levels: usize) -> Self {
        let is_unit = text == "{}" && matches!(model[model.root.shape], Shape::Null);
        Self {
            lexer: Lexer::new(if is_unit { "null" } else { text }),
            model,
            node: &model.root,
            levels,
            declined: false,
        }
    }

    fn enter_wrapper(&mut self) -> bool {
        let mut ahead = self.lexer.clone();
        if self.levels == 0 || !ahead.eat(b'{') {
            return false;
        }
        let wrapped = ahead.plain_key() == self.model.wrapper.as_deref();
        if wrapped {
            self.lexer = ahead;
            self.levels -= 1;
        }
        wrapped
    }

    #[inline]
    fn is_complete(&mut self, wrapped: bool) -> bool {
        !self.declined && (!wrapped || self.lexer.eat(b'}')) && self.lexer.peek().is_none()
    }

    /// The next value's shape, which for a union is that of a branch.
    #[inline]
    fn shape(&mut self) -> Option<&'a Shape> {
        let model = self.model;
        match &model[self.node.shape] {
            Shape::Union(union) => Some(&model[self.branch(union)?.shape]),
            shape => Some(shape),
        }
    }

    /// The only branch that the next value can be, as far as its first members show.
    #[inline(never)]
    fn branch(&mut self, union: &'a Union) -> Option<&'a Node> {
        let (model, kind) = (self.model, self.lexer.kind()?);
        let branches = || (0..u64::BITS).zip(&union.branches);
        let select = |test: &dyn Fn(&Node) -> bool| {
            branches().fold(0_u64, |set, (bit, branch)| set | u64::from(test(branch)) << bit)
        };
        if union.branches.len() > u64::BITS as usize {
            return None;
        }
        let mut possible = select(&|branch| model.takes(branch.shape, kind));

        let mut ahead = self.lexer.clone();
        let mut before = b'{';
        while possible.count_ones() > 1 && union.tagged {
            ahead.expect(before)?;
            let key = ahead.plain_key()?;
            let text = match ahead.kind()? {
                Kind::String => Some(ahead.string()?),
                // Past an array or an object, the comma is not found and the search ends.
                _ => {
                    let _ = ahead.null() || ahead.bool().is_some() || ahead.number().is_some();
                    None
                }
            };
            possible &= select(&|branch| match &model[branch.shape] {
                Shape::Object(object) => match object.field(key) {
                    Some(field) => model.tag(field).is_none_or(|tag| text.as_deref() == Some(tag)),
                    None => object.rest.is_some(),
                },
                _ => true,
            });
            before = b',';
        }
        (possible.count_ones() == 1).then(|| union.branches.get(possible.trailing_zeros() as usize))?
    }

    #[inline]
    fn null(&mut self) -> bool {
        self.node.nullable && self.lexer.null()
    }

    fn bool(&mut self) -> Option<bool> {
        matches!(self.shape()?, Shape::Bool | Shape::Any).then(|| self.lexer.bool())?
    }

    fn number(&mut self) -> Option<Number> {
        let shape = self.shape()?;
        let Some(value) = self.lexer.integer() else {
            return self.float(shape).map(Number::Float);
        };
        let admitted = match shape {
            Shape::Integer(rules) => rules.admits(value),
            Shape::Number(rules) => rules.admits(value as f64),
            Shape::Choice(choices) => choices.iter().any(|c| c.value.as_i128() == Some(value)),
            shape => matches!(shape, Shape::Any),
        };
        match u64::try_from(value) {
            _ if !admitted => None,
            Ok(value) => Some(Number::Unsigned(value)),
            Err(_) => i64::try_from(value).ok().map(Number::Negative),
        }
    }

    #[inline(never)]
    fn float(&mut self, shape: &Shape) -> Option<f64> {
        let text = self.lexer.number()?;
        let value: f64 = text.parse().ok()?;
        let admitted = match shape {
            Shape::Number(rules) => rules.admits(value),
            // With `arbitrary_precision`, a `Value` keeps digits that a double would lose.
            Shape::Any => text.len() <= f64::DIGITS as usize && value.is_normal(),
            _ => false,
        };
        admitted.then_some(value)
    }

    fn string(&mut self) -> Option<Cow<'a, str>> {
        let shape = self.shape()?;
        let text = self.lexer.string()?;
        let admitted = match shape {
            Shape::Text(rules) => rules.admits(&text),
            Shape::Choice(choices) => {
                choices.iter().any(|choice| matches!(&choice.value, Json::String(name) if *name == text))
            }
            shape => matches!(shape, Shape::Any),
        };
        admitted.then_some(text)
    }
}
