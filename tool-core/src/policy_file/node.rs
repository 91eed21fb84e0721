//! A walk over TOML that gathers its mistakes instead of stopping at the first.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use toml_edit::{Item, Value};

use crate::label::DataClass;
use crate::policy::Problem;
use crate::support::UnknownName;
use crate::support::named::position;

const IN_CODE: &str = "a tool's class, group and effect live in code, and no policy can change them; \
    to change what a model may see, change its provider's `trust_zone`";

/// Keys with which people try to say what only code can.
const CODE_KEYS: &[&str] = &["class", "classes", "data_class", "data_classes", "default_class", "tool_classes"];

/// One item of the file, with the keys that lead to it.
pub(super) struct TomlNode<'a> {
    item: &'a Item,
    path: Vec<Cow<'a, str>>,
    problems: &'a RefCell<Vec<Problem>>,
}

impl<'a> TomlNode<'a> {
    pub(super) fn root(item: &'a Item, problems: &'a RefCell<Vec<Problem>>) -> Self {
        Self { item, path: Vec::new(), problems }
    }

    fn child(&self, key: Cow<'a, str>, item: &'a Item) -> Self {
        Self { item, path: [&self.path[..], &[key]].concat(), ..*self }
    }

    fn keys(&self) -> Vec<&str> {
        self.path.iter().map(|key| &**key).collect()
    }

    /// Reports this item's value, without repeating it.
    pub(super) fn refuse<T>(&self, message: impl Display) -> Option<T> {
        self.problems.borrow_mut().push(Problem::at_value(&self.keys(), "", message));
        None
    }

    fn refuse_key(&self, message: impl Display) {
        self.problems.borrow_mut().push(Problem::at_key(&self.keys(), message));
    }

    fn expect<T>(&self, value: Option<T>, expected: &str) -> Option<T> {
        value.or_else(|| self.refuse(format_args!("expected {expected}, found {}", kind(self.item))))
    }

    /// A table whose keys the operator chooses.
    pub(super) fn entries(&self) -> Vec<(&'a str, Self)> {
        let table = self.expect(self.item.as_table_like(), "a table");
        let entry = |(key, item)| (key, self.child(Cow::Borrowed(key), item));
        table.into_iter().flat_map(|table| table.iter()).map(entry).collect()
    }

    /// A table whose keys are fixed. `read` asks for each of them, and any other is a mistake.
    pub(super) fn fields<T>(&self, read: impl FnOnce(&mut UnreadKeys<'_, 'a>) -> T) -> T {
        let mut fields = UnreadKeys { table: self, unread: self.entries().into_iter().collect(), known: Vec::new() };
        let value = read(&mut fields);
        for (key, node) in &fields.unread {
            if node.states_class() {
                node.refuse_key(IN_CODE);
            } else if position("key", key, &["api_key", "key", "token", "secret"]).is_ok() {
                node.refuse_key("a key does not belong in this file; name its environment variable in `api_key_env`");
            } else if *key == "args" && fields.known.contains(&"command") {
                node.refuse_key("arguments follow the program in `command`, as in [\"program\", \"--flag\"]");
            } else if *key == "enforcement" {
                node.refuse_key("`enforcement` belongs at the top of the file, before the first `[table]`");
            } else {
                node.refuse_key(UnknownName::new("key", key, fields.known.iter().copied()));
            }
        }
        value
    }

    fn states_class(&self) -> bool {
        self.path.last().is_some_and(|key| position("key", key, CODE_KEYS).is_ok())
    }

    /// The switch of a tool or group, which is where people try to set a class.
    pub(super) fn switch(&self) -> Option<bool> {
        let names_class = self.item.as_str().is_some_and(|text| text.parse::<DataClass>().is_ok());
        if names_class || self.item.is_table_like() {
            return self.refuse(format_args!("expected `true` or `false`: {IN_CODE}"));
        }
        self.boolean()
    }

    pub(super) fn boolean(&self) -> Option<bool> {
        self.expect(self.item.as_bool(), "`true` or `false`, without quotes")
    }

    pub(super) fn integer(&self) -> Option<i64> {
        self.expect(self.item.as_integer(), "a whole number, without quotes")
    }

    fn string(&self) -> Option<&'a str> {
        self.expect(self.item.as_str(), "a string in quotes")
    }

    pub(super) fn text(&self) -> Option<&'a str> {
        match self.string()? {
            text if text.trim().is_empty() => self.refuse("it must not be empty"),
            text => Some(text),
        }
    }

    /// A zone, adapter or mode.
    pub(super) fn named<T: FromStr<Err = UnknownName>>(&self) -> Option<T> {
        self.string()?.parse().map_or_else(|unknown| self.refuse(unknown), Some)
    }

    pub(super) fn list(&self) -> Vec<String> {
        self.list_like(r#"["a", "b"]"#)
    }

    pub(super) fn list_like(&self, example: &str) -> Vec<String> {
        let expected = &format!("a list of strings, such as {example}");
        let members = self.expect(self.item.as_array(), expected).into_iter().flatten();
        let text = |member: &Value| {
            let other = || self.refuse(format_args!("expected {expected}, but it holds {}", value_kind(member)));
            member.as_str().map(str::to_owned).or_else(other)
        };
        members.filter_map(text).collect()
    }

    /// A list whose members are each a string or a table. A table's key in a problem is its number, from 1.
    pub(super) fn strings_or_tables<T>(
        &self,
        example: &str,
        of_string: impl Fn(&str) -> T,
        of_table: impl Fn(&mut UnreadKeys<'_, 'a>) -> T,
    ) -> Vec<T> {
        let expected = &format!("a list of strings or tables, such as {example}");
        let is_list = self.item.is_array() || self.item.is_array_of_tables();
        self.expect(is_list.then_some(()), expected);
        let members = (0..).map_while(|index: usize| self.item.get(index));
        let read = |(number, member): (usize, &'a Item)| match member.as_str() {
            Some(text) => Some(of_string(text)),
            None if member.is_table_like() => Some(self.child(number.to_string().into(), member).fields(&of_table)),
            None => self.refuse(format_args!("expected {expected}, but it holds {}", kind(member))),
        };
        (1..).zip(members).filter_map(read).collect()
    }

    pub(super) fn is_list_of(&self, length: usize) -> bool {
        self.item.as_array().is_some_and(|members| members.len() == length)
    }

    pub(super) fn json(&self) -> Option<serde_json::Value> {
        let json = self.item.clone().into_value().ok().as_ref().and_then(json);
        json.or_else(|| self.refuse("JSON has no `nan` or `inf`, so this cannot be sent"))
    }
}

/// The keys of one table, as far as nobody has asked for them yet.
pub(super) struct UnreadKeys<'n, 'a> {
    table: &'n TomlNode<'a>,
    unread: BTreeMap<&'a str, TomlNode<'a>>,
    known: Vec<&'static str>,
}

impl<'a> UnreadKeys<'_, 'a> {
    pub(super) fn optional(&mut self, key: &'static str) -> Option<TomlNode<'a>> {
        self.known.push(key);
        self.unread.remove(key)
    }

    pub(super) fn required(&mut self, key: &'static str) -> Option<TomlNode<'a>> {
        let node = self.optional(key);
        if node.is_none() && self.table.item.is_table_like() {
            self.table.refuse_key(format_args!("`{key}` is missing"));
        }
        node
    }

    pub(super) fn entries(&mut self, key: &'static str) -> impl Iterator<Item = (String, TomlNode<'a>)> + use<'a> {
        let entries = self.optional(key).map(|node| node.entries()).unwrap_or_default();
        entries.into_iter().map(|(name, node)| (name.to_owned(), node))
    }

    pub(super) fn list(&mut self, key: &'static str) -> Option<Vec<String>> {
        self.optional(key).map(|node| node.list())
    }
}

fn json(value: &Value) -> Option<serde_json::Value> {
    Some(match value {
        Value::String(text) => text.value().as_str().into(),
        Value::Integer(number) => (*number.value()).into(),
        Value::Float(number) => serde_json::Number::from_f64(*number.value())?.into(),
        Value::Boolean(flag) => (*flag.value()).into(),
        Value::Datetime(moment) => moment.value().to_string().into(),
        Value::Array(members) => members.iter().map(json).collect::<Option<Vec<_>>>()?.into(),
        Value::InlineTable(table) => {
            // Sorted here, so that the order is the same with serde_json's `preserve_order`.
            let sorted: BTreeMap<_, _> = table.iter().collect();
            let entries = sorted.into_iter().map(|(key, value)| Some((key.to_owned(), json(value)?)));
            entries.collect::<Option<serde_json::Map<_, _>>>()?.into()
        }
    })
}

fn kind(item: &Item) -> &'static str {
    match item {
        Item::Value(value) => value_kind(value),
        Item::Table(_) => "a table",
        Item::ArrayOfTables(_) => "a list of tables (double brackets)",
        Item::None => "nothing",
    }
}

fn value_kind(value: &Value) -> &'static str {
    match value {
        Value::String(_) => "a string",
        Value::Integer(_) => "a whole number",
        Value::Float(_) => "a decimal number",
        Value::Boolean(_) => "a boolean",
        Value::Datetime(_) => "a date or time",
        Value::Array(_) => "a list",
        Value::InlineTable(_) => "a table",
    }
}
