//! Text to tree. Duplicate keys are kept, for the caller to refuse by name.

use super::lexer::Lexer;
use super::{Json, Kind, Member};

#[derive(Clone, Copy, Debug)]
pub(crate) enum ParseError {
    Syntax { offset: usize },
    TooDeep,
}

/// Parses a value that nests at most `depth` arrays and objects.
#[inline]
pub(crate) fn parse(text: &str, depth: usize) -> Result<Json<'_>, ParseError> {
    let mut parser = Parser { lexer: Lexer::new(text), too_deep: false };
    let mut value = Json::Null;
    match parser.root(depth, &mut value) {
        Some(()) if parser.lexer.peek().is_none() => Ok(value),
        _ if parser.too_deep => Err(ParseError::TooDeep),
        _ => Err(ParseError::Syntax { offset: parser.lexer.offset() }),
    }
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    too_deep: bool,
}

impl<'a> Parser<'a> {
    fn root(&mut self, depth: usize, place: &mut Json<'a>) -> Option<()> {
        self.value(depth, place)
    }

    /// Builds the value in its place, since moving a fresh one costs as much as reading it.
    #[inline(always)]
    fn value(&mut self, depth: usize, place: &mut Json<'a>) -> Option<()> {
        match self.lexer.kind()? {
            Kind::Null => *place = self.lexer.null().then_some(Json::Null)?,
            Kind::Bool => *place = Json::Bool(self.lexer.bool()?),
            Kind::Number => *place = Json::Number(self.lexer.number()?.into()),
            Kind::String => *place = Json::String(self.lexer.string()?),
            Kind::Array | Kind::Object if depth == 0 => {
                self.too_deep = true;
                return None;
            }
            Kind::Array => *place = Json::Array(self.items(depth - 1)?),
            Kind::Object => *place = Json::Object(self.members(depth - 1)?),
        }
        Some(())
    }

    fn items(&mut self, depth: usize) -> Option<Vec<Json<'a>>> {
        self.separated(*b"[]", || Json::Null, |parser, item| parser.value(depth, item))
    }

    fn members(&mut self, depth: usize) -> Option<Vec<Member<'a>>> {
        let blank = || ("".into(), Json::Null);
        self.separated(*b"{}", blank, |parser, (key, value)| {
            *key = parser.lexer.string()?;
            parser.lexer.expect(b':')?;
            parser.value(depth, value)
        })
    }

    #[inline]
    fn separated<T>(
        &mut self,
        [open, close]: [u8; 2],
        blank: impl Fn() -> T,
        fill: impl Fn(&mut Self, &mut T) -> Option<()>,
    ) -> Option<Vec<T>> {
        self.lexer.expect(open)?;
        if self.lexer.eat(close) {
            return Some(Vec::new());
        }
        let mut entries = Vec::with_capacity(4);
        loop {
            entries.extend(std::iter::once_with(&blank));
            fill(self, entries.last_mut()?)?;
            if self.lexer.eat(close) {
                return Some(entries);
            }
            self.lexer.expect(b',')?;
        }
    }
}
