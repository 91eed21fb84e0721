//! The values that go into statements and come out of them.

use std::str::FromStr;

/// A parameter. Text is held as the database holds it.
pub(in crate::store) enum Parameter {
    Integer(i64),
    Text(Option<String>),
}

impl From<i64> for Parameter {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl From<&str> for Parameter {
    fn from(text: &str) -> Self {
        Some(text).into()
    }
}

impl From<Option<&str>> for Parameter {
    fn from(text: Option<&str>) -> Self {
        Self::Text(text.map(escape))
    }
}

/// One column of a row, whatever someone has put there.
pub(in crate::store) enum Cell {
    Null,
    Integer(i64),
    Text(String),
    Unreadable,
}

/// Each method takes the next column, and gives `None` if that is not what it should be.
pub(in crate::store) struct Row(std::vec::IntoIter<Cell>);

impl Row {
    pub(super) fn new(cells: Vec<Cell>) -> Self {
        Self(cells.into_iter())
    }

    pub(super) fn integer<T: TryFrom<i64>>(&mut self) -> Option<T> {
        match self.0.next()? {
            Cell::Integer(number) => number.try_into().ok(),
            _ => None,
        }
    }

    pub(super) fn nullable_text(&mut self) -> Option<Option<String>> {
        match self.0.next()? {
            Cell::Null => Some(None),
            Cell::Text(text) => unescape(text).map(Some),
            _ => None,
        }
    }

    pub(super) fn text(&mut self) -> Option<String> {
        self.nullable_text().flatten()
    }

    pub(super) fn name<T: FromStr>(&mut self) -> Option<T> {
        self.text()?.parse().ok()
    }
}

const ESCAPE: char = '\u{1}';

/// PostgreSQL refuses NUL and SQLite's tools stop at it. This spelling keeps the byte order of ids.
fn escape(text: &str) -> String {
    text.replace(ESCAPE, "\u{1}\u{2}").replace('\0', "\u{1}\u{1}")
}

fn unescape(stored: String) -> Option<String> {
    if !stored.contains(ESCAPE) {
        return Some(stored);
    }
    let (mut text, mut rest) = (String::with_capacity(stored.len()), stored.chars());
    while let Some(next) = rest.next() {
        text.push(match next {
            ESCAPE => match rest.next()? {
                '\u{1}' => '\0',
                '\u{2}' => ESCAPE,
                _ => return None,
            },
            plain => plain,
        });
    }
    Some(text)
}
