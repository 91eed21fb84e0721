//! The values that go into statements and come out of them.

use std::borrow::Cow;
use std::str::FromStr;

use serde::Serialize;

use super::lanes::Lane;
use crate::store::{StoreError, Tenants};

/// SQL of our own, and the parameters that hold all other text.
#[derive(Default)]
pub(in crate::store) struct Statement {
    pub(super) sql: String,
    pub(super) parameters: Vec<Parameter>,
    pub(in crate::store) lane: Lane,
    /// Whether it takes the first rows of an index. A planner with stale statistics may rather read all and sort them.
    #[cfg_attr(not(feature = "postgres"), expect(dead_code))]
    pub(in crate::store) walks_index: bool,
}

impl Statement {
    pub(in crate::store) fn plain(sql: &'static str) -> Self {
        Self { sql: sql.to_owned(), ..Self::default() }
    }

    pub(super) fn in_lane(lane: Lane) -> Self {
        Self { lane, ..Self::default() }
    }

    pub(super) fn walking(lane: Lane) -> Self {
        Self { lane, walks_index: true, ..Self::default() }
    }

    pub(in crate::store) fn build(sql: impl FnOnce(&mut Self) -> String) -> Self {
        let mut statement = Self::default();
        statement.sql = sql(&mut statement);
        statement
    }

    /// Adds a parameter, and gives its placeholder.
    pub(super) fn bind(&mut self, value: impl Into<Parameter>) -> String {
        self.parameters.push(value.into());
        format!("${}", self.parameters.len())
    }

    /// Any number of texts of any size as one parameter, for [`Flavour::texts`](super::Flavour::texts).
    pub(in crate::store) fn bind_texts(&mut self, texts: impl Iterator<Item = String>) -> String {
        let escaped = |text: String| if needs_escape(&text) { escape(&text).into_owned() } else { text };
        self.bind(Parameter::Texts(TextList(texts.map(escaped).collect())))
    }

    /// A list of small values as one parameter. Text that the database will unpack needs [`escape`] first.
    pub(super) fn bind_json(&mut self, list: &impl Serialize) -> Result<String, StoreError> {
        Ok(self.bind(Parameter::Text(Some(serde_json::to_string(list).map_err(StoreError::new)?))))
    }

    /// What to append to a condition so that `column` names one of `tenants`.
    pub(super) fn scope(&mut self, column: &str, tenants: &Tenants) -> String {
        match tenants {
            Tenants::All => String::new(),
            Tenants::Only(None) => format!(" AND {column} IS NULL"),
            Tenants::Only(Some(tenant)) => format!(" AND {column} = {}", self.bind(tenant.as_str())),
        }
    }
}

/// A parameter. Text is held as the database holds it.
pub(in crate::store) enum Parameter {
    Integer(Option<i64>),
    Text(Option<String>),
    Texts(TextList),
}

/// Each database says how it takes one.
pub(in crate::store) struct TextList(pub(in crate::store) Vec<String>);

/// SQL for the column `writers`, which holds the tokens of a row's latest commits.
pub(super) struct Writers {
    /// Its value in a new row.
    pub(super) token: String,
    /// Its value in a row that is changed.
    pub(super) later: String,
}

/// A count or a position as the databases hold it. None that is stored comes near the greatest.
pub(super) fn number(value: u64) -> i64 {
    i64::try_from(value).unwrap_or(i64::MAX)
}

impl From<Option<i64>> for Parameter {
    fn from(number: Option<i64>) -> Self {
        Self::Integer(number)
    }
}

impl From<i64> for Parameter {
    fn from(number: i64) -> Self {
        Self::Integer(Some(number))
    }
}

impl From<&str> for Parameter {
    fn from(text: &str) -> Self {
        Some(text).into()
    }
}

impl From<Option<&str>> for Parameter {
    fn from(text: Option<&str>) -> Self {
        Self::Text(text.map(|text| escape(text).into_owned()))
    }
}

/// One column of a row, whatever someone has put there.
pub(in crate::store) enum SqlValue {
    Null,
    Integer(i64),
    Text(String),
    Unreadable,
}

/// Each method takes the next column, and gives `None` if that is not what it should be.
pub(in crate::store) struct Row(std::vec::IntoIter<SqlValue>);

impl Row {
    pub(super) fn new(cells: Vec<SqlValue>) -> Self {
        Self(cells.into_iter())
    }

    pub(in crate::store) fn integer<T: TryFrom<i64>>(&mut self) -> Option<T> {
        match self.0.next()? {
            SqlValue::Integer(number) => number.try_into().ok(),
            _ => None,
        }
    }

    pub(super) fn nullable_text(&mut self) -> Option<Option<String>> {
        match self.0.next()? {
            SqlValue::Null => Some(None),
            SqlValue::Text(text) => unescape(text).map(Some),
            _ => None,
        }
    }

    pub(in crate::store) fn text(&mut self) -> Option<String> {
        self.nullable_text().flatten()
    }

    pub(super) fn name<T: FromStr>(&mut self) -> Option<T> {
        self.text()?.parse().ok()
    }
}

const ESCAPE: char = '\u{1}';

/// PostgreSQL refuses NUL and SQLite's tools stop at it. This spelling keeps the byte order of ids.
pub(super) fn escape(text: &str) -> Cow<'_, str> {
    if !needs_escape(text) {
        return text.into();
    }
    text.replace(ESCAPE, "\u{1}\u{2}").replace('\0', "\u{1}\u{1}").into()
}

fn needs_escape(text: &str) -> bool {
    text.contains(ESCAPE) || text.contains('\0')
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
