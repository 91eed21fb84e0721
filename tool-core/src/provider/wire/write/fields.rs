//! All of a request but its history: the options, with the format's own fields merged in.

use std::collections::BTreeMap;

use serde_json::Value;

use super::writer::Writer;

/// An object with sorted keys.
#[derive(Default)]
pub(super) struct BodyFields<'a>(BTreeMap<&'a str, BodyField<'a>>);

pub(super) enum BodyField<'a> {
    Option(&'a Value),
    Text(&'a str),
    OwnedText(String),
    Count(u64),
    Flag(bool),
    /// Text that is already valid JSON.
    Json(&'a str),
    Object(BodyFields<'a>),
    /// A list of one item.
    Only(Box<BodyField<'a>>),
    /// Where the history goes.
    History,
    /// Where the list of tools goes.
    Tools,
}

impl<'a> BodyField<'a> {
    pub(super) fn object<const N: usize>(members: [(&'a str, Self); N]) -> Self {
        Self::Object(BodyFields(members.into()))
    }

    pub(super) fn only(item: Self) -> Self {
        Self::Only(Box::new(item))
    }
}

impl<'a> BodyFields<'a> {
    pub(super) fn of(options: impl IntoIterator<Item = (&'a str, &'a Value)>) -> Self {
        Self(options.into_iter().map(|(key, value)| (key, BodyField::Option(value))).collect())
    }

    pub(super) fn set(&mut self, key: &'a str, field: BodyField<'a>) {
        self.0.insert(key, field);
    }

    /// Sets `key` unless an option has given it a value.
    pub(super) fn set_default(&mut self, key: &'a str, field: BodyField<'a>) {
        if !self.has(key) {
            self.set(key, field);
        }
    }

    /// Sets `key` unless an option has given it a value, or null to leave it out.
    pub(super) fn suggest(&mut self, key: &'a str, field: BodyField<'a>) {
        self.0.entry(key).or_insert(field);
    }

    pub(super) fn remove(&mut self, key: &str) {
        self.0.remove(key);
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.0.contains_key(key) && !self.is_left_out(key)
    }

    pub(super) fn is_left_out(&self, key: &str) -> bool {
        matches!(self.0.get(key), Some(BodyField::Option(Value::Null)))
    }

    /// Edits the object at `key`, keeping what an option has put there.
    pub(super) fn within(&mut self, key: &'a str, edit: impl FnOnce(&mut Self)) {
        let mut inner = match self.0.remove(key) {
            Some(BodyField::Object(fields)) => fields,
            Some(BodyField::Option(Value::Object(map))) => {
                Self::of(map.iter().map(|(key, value)| (key.as_str(), value)))
            }
            _ => Self::default(),
        };
        edit(&mut inner);
        self.set(key, BodyField::Object(inner));
    }

    /// Writes a request's body, without the options that are null.
    pub(super) fn write(mut self, out: &mut Writer, history: &dyn Fn(&mut Writer)) {
        self.0.retain(|_, field| !matches!(field, BodyField::Option(Value::Null)));
        write(out, &BodyField::Object(self), history);
    }
}

fn write<'w>(out: &'w mut Writer, field: &BodyField<'_>, history: &dyn Fn(&mut Writer)) -> &'w mut Writer {
    match field {
        BodyField::Option(value) => out.value((*value).clone()),
        BodyField::Text(text) => out.text(text),
        BodyField::OwnedText(text) => out.text(text),
        BodyField::Count(count) => out.value((*count).into()),
        BodyField::Flag(flag) => out.value((*flag).into()),
        BodyField::Json(json) => out.json(json),
        BodyField::Object(fields) => {
            out.object(|out| out.each(&fields.0, |out, (key, field)| write(out.key(key), field, history)))
        }
        BodyField::Only(item) => out.list(|out| write(out, item, history)),
        BodyField::Tools => out.tools(),
        BodyField::History => out.list(|out| {
            history(out);
            out
        }),
    }
}
