//! Text to tree. Duplicate keys are kept, for the caller to refuse by name.

use super::lexer::Lexer;
use super::{Json, JsonMember, Kind};

#[derive(Clone, Copy, Debug)]
pub(crate) enum ParseError {
    Syntax { offset: usize },
    TooDeep,
}

/// Parses a value that nests at most `depth` arrays and objects.
#[inline]
pub(crate) fn parse(text: &str, depth: usize) -> Result<Json<'_>, ParseError> {
    let mut parser = Parser { lexer: Lexer::new(text), too_deep: false };
    match parser.value(depth) {
        Some(value) if parser.lexer.peek().is_none() => Ok(value),
        _ if parser.too_deep => Err(ParseError::TooDeep),
        _ => Err(ParseError::Syntax { offset: parser.lexer.offset() }),
    }
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    too_deep: bool,
}

impl<'a> Parser<'a> {
    #[inline(always)]
    fn value(&mut self, depth: usize) -> Option<Json<'a>> {
        Some(match self.lexer.kind()? {
            Kind::Null => self.lexer.null().then_some(Json::Null)?,
            Kind::Bool => Json::Bool(self.lexer.bool()?),
            Kind::Number => Json::Number(self.lexer.number()?.into()),
            Kind::String => Json::String(self.lexer.string()?),
            Kind::Array | Kind::Object if depth == 0 => {
                self.too_deep = true;
                return None;
            }
            Kind::Array => Json::Array(self.items(depth - 1)?),
            Kind::Object => Json::Object(self.members(depth - 1)?),
        })
    }

    fn items(&mut self, depth: usize) -> Option<Vec<Json<'a>>> {
        self.separated(*b"[]", |parser| parser.value(depth))
    }

    fn members(&mut self, depth: usize) -> Option<Vec<JsonMember<'a>>> {
        self.separated(*b"{}", |parser| {
            let key = parser.lexer.string()?;
            parser.lexer.expect(b':')?;
            Some((key, parser.value(depth)?))
        })
    }

    #[inline]
    fn separated<T>(&mut self, [open, close]: [u8; 2], entry: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.lexer.expect(open)?;
        if self.lexer.eat(close) {
            return Some(Vec::new());
        }
        let mut entries = Vec::with_capacity(4);
        loop {
            entries.push(entry(self)?);
            if !self.lexer.eat(b',') {
                return self.lexer.eat(close).then_some(entries);
            }
        }
    }
}
