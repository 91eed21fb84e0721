//! Text to tree. Duplicate keys are kept, for the caller to refuse by name.

use std::mem;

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
    let mut parsed = Ok(Json::Null);
    let is_whole = parsed.iter_mut().all(|root| parser.value(depth, root).is_some() && parser.lexer.peek().is_none());
    if !is_whole {
        parsed = Err(if parser.too_deep {
            ParseError::TooDeep
        } else {
            ParseError::Syntax { offset: parser.lexer.offset() }
        });
    }
    parsed
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    too_deep: bool,
}

impl<'a> Parser<'a> {
    /// Builds the value in its place, since moving a fresh one costs as much as reading it.
    #[inline(always)]
    fn value(&mut self, depth: usize, place: &mut Json<'a>) -> Option<()> {
        // The place holds null, which needs no dropping.
        let mut put = |value| mem::forget(mem::replace(place, value));
        match self.lexer.kind()? {
            Kind::Null => self.lexer.null().then_some(())?,
            Kind::Bool => put(Json::Bool(self.lexer.bool()?)),
            Kind::Number => put(Json::Number(self.lexer.number()?.into())),
            Kind::String => put(Json::String(self.lexer.string()?)),
            Kind::Array | Kind::Object if depth == 0 => {
                self.too_deep = true;
                return None;
            }
            Kind::Array => put(Json::Array(self.items(depth - 1)?)),
            Kind::Object => put(Json::Object(self.members(depth - 1)?)),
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
            if !self.lexer.eat(b',') {
                return self.lexer.eat(close).then_some(entries);
            }
        }
    }
}
