//! Words for what a schema wants and for what was sent.

use crate::schema::shape::rules::Constraint;
use crate::schema::shape::{Node, Object, Shape, ShapeModel};
use crate::support::escape::clip;
use crate::support::json::{Json, Quoted};

/// The most names or values that one message lists.
const MOST_LISTED: usize = 20;

pub(super) fn node(model: &ShapeModel, node: &Node) -> String {
    let (noun, constraints) = match &model[node.shape] {
        Shape::Any => return "any JSON value".to_owned(),
        Shape::Null => return "null".to_owned(),
        Shape::Bool => ("true or false".to_owned(), Vec::new()),
        Shape::Integer(rules) => ("an integer".to_owned(), rules.constraints()),
        Shape::Number(rules) => ("a number".to_owned(), rules.constraints()),
        Shape::Text(rules) => ("a string".to_owned(), rules.constraints()),
        Shape::Choice(choices) => {
            let values = list(choices.iter().map(|choice| choice.value.to_string()), ", ");
            let noun = match choices.len() {
                0 => "no value at all".to_owned(),
                1 => values,
                _ => format!("one of {values}"),
            };
            (noun, Vec::new())
        }
        Shape::List(list) => {
            let mut constraints = list.count.constraints();
            constraints.extend(list.unique.then(Constraint::unique));
            ("an array".to_owned(), constraints)
        }
        Shape::Tuple(members) => (format!("an array of {} items", members.len()), Vec::new()),
        Shape::Object(object) => (outline(model, object), object.count.constraints()),
        Shape::Union(union) => {
            let branches = union.branches.iter().map(|b| self::node(model, b));
            (list(branches, ", or "), Vec::new())
        }
    };
    let mut phrases: Vec<_> = constraints.into_iter().map(|c| c.phrase).collect();
    phrases.dedup();
    let that = if phrases.is_empty() { "" } else { " that is " };
    let or_null = if node.nullable { ", or null" } else { "" };
    [&noun, that, &phrases.join(" and "), or_null].concat()
}

fn outline(model: &ShapeModel, object: &Object) -> String {
    let required = object.fields.iter().filter(|field| field.required);
    let required = required.map(|field| match model.tag(field) {
        Some(tag) => format!("`{}`: {}", field.name, Quoted(tag)),
        None => format!("`{}`", field.name),
    });
    match list(required, ", ").as_str() {
        "" => "an object".to_owned(),
        fields => format!("an object with {fields}"),
    }
}

pub(super) fn list(entries: impl Iterator<Item = String>, separator: &str) -> String {
    let mut entries: Vec<_> = entries.take(MOST_LISTED + 1).collect();
    if let Some(last) = entries.get_mut(MOST_LISTED) {
        "…".clone_into(last);
    }
    entries.join(separator)
}

pub(super) fn found(value: &Json) -> String {
    const LONGEST: usize = 40;
    match value {
        Json::String(text) => match text.chars().count() {
            ..=LONGEST => clip(&value.to_string(), 2 * LONGEST),
            length => format!("a string of {length} characters"),
        },
        Json::Array(items) if items.len() == 1 => "an array of 1 item".to_owned(),
        Json::Array(items) => format!("an array of {} items", items.len()),
        Json::Object(members) if members.is_empty() => "an empty object".to_owned(),
        Json::Object(members) => {
            let keys = members.iter().map(|(key, _)| format!("`{}`", clip(key, LONGEST)));
            format!("an object with {}", list(keys, ", "))
        }
        scalar => clip(&scalar.to_string(), LONGEST),
    }
}

/// A question that offers the name closest to a misspelt one, or nothing.
pub(super) fn suggestion<'a>(sent: &str, names: impl Iterator<Item = &'a str>) -> String {
    let sent = clip(sent, 64).to_lowercase();
    let scored = names.map(|name| (strsim::jaro(&sent, &name.to_lowercase()), name));
    let closest = scored.max_by(|a, b| a.0.total_cmp(&b.0));
    match closest {
        Some((score, name)) if score > 0.8 => format!("; did you mean `{name}`?"),
        _ => String::new(),
    }
}

pub(super) fn unknown_field(object: &Object, key: &str) -> String {
    if let Some(pattern) = object.rest.as_ref().and_then(|rest| rest.key.as_ref()) {
        return format!("expected a key that is {}", pattern.constraint().phrase);
    }
    not_among(object.fields.iter().map(|field| field.name.as_str()), key)
}

pub(super) fn not_among<'a>(names: impl Iterator<Item = &'a str> + Clone, key: &str) -> String {
    match list(names.clone().map(|name| format!("`{name}`")), ", ").as_str() {
        "" => "unknown field; there are no fields here".to_owned(),
        all => format!("unknown field; the fields are {all}{}", suggestion(key, names)),
    }
}
