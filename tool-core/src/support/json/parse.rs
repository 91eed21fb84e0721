//! Text to tree. Duplicate keys are kept, for the caller to refuse by name.

use super::lexer::Lexer;
use super::{Json, Kind};

#[derive(Clone, Copy, Debug)]
pub(crate) enum ParseError {
    Syntax { offset: usize },
    TooDeep,
}

/// Parses a value that nests at most `depth` arrays and objects.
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
    fn value(&mut self, depth: usize) -> Option<Json<'a>> {
        match self.lexer.kind()? {
            Kind::Null => self.lexer.null().then_some(Json::Null),
            Kind::Bool => self.lexer.bool().map(Json::Bool),
            Kind::Number => self.lexer.number().map(|text| Json::Number(text.into())),
            Kind::String => self.lexer.string().map(Json::String),
            Kind::Array | Kind::Object if depth == 0 => {
                self.too_deep = true;
                None
            }
            Kind::Array => self.separated(*b"[]", |parser| parser.value(depth - 1)).map(Json::Array),
            Kind::Object => self
                .separated(*b"{}", |parser| {
                    let key = parser.lexer.string()?;
                    parser.lexer.expect(b':')?;
                    Some((key, parser.value(depth - 1)?))
                })
                .map(Json::Object),
        }
    }

    fn separated<T>(&mut self, [open, close]: [u8; 2], entry: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.lexer.expect(open)?;
        let mut entries = Vec::new();
        while !self.lexer.eat(close) {
            if !entries.is_empty() {
                self.lexer.expect(b',')?;
            }
            entries.push(entry(self)?);
        }
        Some(entries)
    }
}
