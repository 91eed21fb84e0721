//! The tokens of RFC 8259. Every method answers `None` or `false` where the text is not JSON.

use std::borrow::Cow;

use super::Kind;

pub(super) struct Lexer<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Lexer<'a> {
    #[inline]
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    #[inline]
    pub(super) fn offset(&self) -> usize {
        self.at
    }

    /// The text read since `start`.
    #[inline]
    fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.at).unwrap_or_default()
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    #[inline]
    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// Skips whitespace and shows the next byte.
    #[inline]
    pub(super) fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = self.byte()?;
            if byte > b' ' || !matches!(byte, b' ' | b'\n' | b'\t' | b'\r') {
                return Some(byte);
            }
            self.at += 1;
        }
    }

    /// The kind of the value that starts here.
    #[inline]
    pub(super) fn kind(&mut self) -> Option<Kind> {
        Some(match self.peek()? {
            b'n' => Kind::Null,
            b't' | b'f' => Kind::Bool,
            b'-' | b'0'..=b'9' => Kind::Number,
            b'"' => Kind::String,
            b'[' => Kind::Array,
            b'{' => Kind::Object,
            _ => return None,
        })
    }

    #[inline]
    pub(super) fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.byte() == Some(punctuation) || self.peek() == Some(punctuation);
        self.at += usize::from(found);
        found
    }

    #[inline]
    pub(super) fn expect(&mut self, punctuation: u8) -> Option<()> {
        self.eat(punctuation).then_some(())
    }

    #[inline]
    fn word(&mut self, word: &[u8]) -> bool {
        let found = self.peek() == word.first().copied() && self.rest().starts_with(word);
        if found {
            self.at += word.len();
        }
        found
    }

    #[inline]
    pub(super) fn null(&mut self) -> bool {
        self.word(b"null")
    }

    #[inline]
    pub(super) fn bool(&mut self) -> Option<bool> {
        if self.word(b"true") { Some(true) } else { self.word(b"false").then_some(false) }
    }

    #[inline]
    pub(super) fn number(&mut self) -> Option<&'a str> {
        self.peek()?;
        let start = self.at;
        self.one_of(b"-");
        if !self.one_of(b"0") {
            self.digits()?;
        }
        if self.one_of(b".") {
            self.digits()?;
        }
        if self.one_of(b"eE") {
            self.one_of(b"+-");
            self.digits()?;
        }
        Some(self.since(start))
    }

    #[inline(always)]
    fn one_of(&mut self, bytes: &[u8]) -> bool {
        let found = self.byte().is_some_and(|byte| bytes.contains(&byte));
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn digits(&mut self) -> Option<()> {
        let count = self.rest().iter().take_while(|b| b.is_ascii_digit());
        let count = count.count();
        self.at += count;
        (count > 0).then_some(())
    }

    #[inline(always)]
    pub(super) fn string(&mut self) -> Option<Cow<'a, str>> {
        self.expect(b'"')?;
        let run = self.unescaped_run();
        if self.byte()? == b'"' {
            self.at += 1;
            return Some(Cow::Borrowed(run));
        }
        self.escaped_string(run).map(Cow::Owned)
    }

    /// Reads up to a quote, a backslash or a control character, eight bytes at a time.
    #[inline(always)]
    fn unescaped_run(&mut self) -> &'a str {
        const ONES: u64 = u64::MAX / 255;
        let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
        let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);

        let start = self.at;
        while let Some(chunk) = self.rest().first_chunk() {
            let word = u64::from_le_bytes(*chunk);
            let stops = (below(word, b' ') | equal(word, b'"') | equal(word, b'\\')) & (ONES << 7);
            if stops != 0 {
                self.at += stops.trailing_zeros() as usize / 8;
                return self.since(start);
            }
            self.at += 8;
        }
        while !matches!(self.byte(), None | Some(b'"' | b'\\' | ..b' ')) {
            self.at += 1;
        }
        self.since(start)
    }

    #[inline(never)]
    fn escaped_string(&mut self, start: &str) -> Option<String> {
        let mut text = String::with_capacity(start.len() + 32);
        text.push_str(start);
        while self.one_of(b"\\") {
            text.push(self.escape()?);
            text.push_str(self.unescaped_run());
        }
        self.one_of(b"\"").then_some(text)
    }

    fn escape(&mut self) -> Option<char> {
        let character = match self.byte()? {
            byte @ (b'"' | b'\\' | b'/') => byte.into(),
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            _ => {
                let first = self.code_unit()?;
                return char::from_u32(first.into()).or_else(|| {
                    self.one_of(b"\\").then_some(())?;
                    char::decode_utf16([first, self.code_unit()?]).next()?.ok()
                });
            }
        };
        self.at += 1;
        Some(character)
    }

    fn code_unit(&mut self) -> Option<u16> {
        self.one_of(b"u").then_some(())?;
        let mut unit = 0;
        for _ in 0..4 {
            unit = unit << 4 | char::from(self.byte()?).to_digit(16)? as u16;
            self.at += 1;
        }
        Some(unit)
    }
}
