//! Text and JSON that someone else wrote, shown so that two different values never read as one.

use std::collections::BTreeMap;

use maud::{Markup, html};

use crate::schema::ToolSchema;
use crate::support::escape;
use crate::support::json::{self, Json, OwnedJson};

/// Deeper values are shown as JSON, since their indentation would leave no room for them.
const MOST_LEVELS: usize = 6;

/// Text on one line. An escape is marked, which tells it from the same characters typed out.
pub(super) fn line(text: &str) -> Markup {
    marked(text, "")
}

/// The same, cut off after so many characters. It reads no more of `text` than it shows.
pub(super) fn start_of(text: &str, characters: usize) -> Markup {
    let end = text.char_indices().nth(characters).map_or(text.len(), |(end, _)| end);
    html! { (line(&text[..end])) @if end < text.len() { "…" } }
}

/// A message that was written for a terminal, with its `names` set as code.
pub(super) fn message(text: &str) -> Markup {
    html! { @for (index, part) in text.split('`').enumerate() { @if index % 2 == 1 { code { (line(part)) } } @else { (marked(part, "\n")) } } }
}

/// One of the trail's words, such as `notApplied`, as "not applied".
pub(super) fn words_of(name: &str) -> Markup {
    let is_camel_case =
        name.starts_with(|c: char| c.is_ascii_lowercase()) && name.chars().all(|c| c.is_ascii_alphabetic());
    let spaced =
        name.chars().flat_map(|c| c.is_ascii_uppercase().then_some(' ').into_iter().chain([c.to_ascii_lowercase()]));
    if is_camel_case { line(&spaced.collect::<String>()) } else { line(name) }
}

/// Text on its own lines, where a line break needs no mark.
pub(super) fn prose(text: &str) -> Markup {
    html! { @for (index, part) in text.lines().enumerate() { @if index > 0 { "\n" } (line(part)) } }
}

/// Text with each run of invisible characters escaped in a `mark`. `line_break` is written after a line feed's escape.
fn marked(text: &str, line_break: &str) -> Markup {
    html! {
        bdi {
            @for (is_visible, run) in runs(text) {
                @if is_visible { (run) } @else {
                    @for part in run.split_inclusive('\n') {
                        mark { (escape::line(part)) }
                        @if part.ends_with('\n') { (line_break) }
                    }
                }
            }
        }
    }
}

/// Splits text wherever visible and invisible characters meet.
fn runs(mut text: &str) -> impl Iterator<Item = (bool, &str)> {
    std::iter::from_fn(move || {
        let invisible = escape::is_invisible(text.chars().next()?);
        let run;
        (run, text) = text.split_at(text.find(|c| escape::is_invisible(c) != invisible).unwrap_or(text.len()));
        Some((!invisible, run))
    })
}

/// Keeps the order of members and the text of numbers.
pub(super) fn parse(text: &str) -> Option<OwnedJson> {
    json::parse(text, 128).ok().map(Json::into_owned)
}

pub(super) fn by_name<'a>(json: &'a Json<'a>) -> BTreeMap<&'a str, &'a Json<'a>> {
    json.members().iter().map(|(name, value)| (&**name, value)).collect()
}

/// A call's arguments as fields, each with what `beside` gives for its name, and then the very text that the tool gets.
pub(super) fn arguments(text: &str, beside: impl Fn(&str) -> Markup) -> Markup {
    let exact = html! { pre { (escape::json(text)) } };
    let may_reorder = text.contains(is_right_to_left);
    html! {
        .arguments {
            @match parse(text) {
                Some(Json::Object(members)) if members.is_empty() => p.soft { "It is given no arguments." },
                Some(json) => {
                    @if json.members().is_empty() { (value(&json, MOST_LEVELS)) } @else {
                        dl.fields {
                            @for (name, member) in json.members() {
                                div { dt { (line(name)) } dd.marked { div { (value(member, MOST_LEVELS - 1)) } (beside(name)) } }
                            }
                        }
                    }
                    details open[may_reorder] {
                        summary { "As JSON" }
                        @if may_reorder {
                            p.obstacle { "Right-to-left script can move the characters around it. This is their true order." }
                        }
                        (exact)
                    }
                }
                None => (exact),
            }
        }
    }
}

/// The tool's top-level arguments that `text` leaves out, each with what the tool then gets.
pub(super) fn defaults(text: &str, schema: &ToolSchema) -> Markup {
    let (given, mut left_out) = (parse(text).unwrap_or(Json::Null), schema.parameters());
    left_out.retain(|(name, _)| given.get(name).is_none());
    html! {
        @if !left_out.is_empty() {
            h3 { "Left to their defaults" }
            .arguments {
                dl.fields {
                    @for (name, _) in &left_out {
                        div {
                            dt { (line(name)) }
                            dd {
                                @match schema.default_argument(name).and_then(|default| parse(&default.to_string())) {
                                    Some(default) => (value(&default, MOST_LEVELS)),
                                    None => span.soft { "not stated by the tool" },
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// The blocks that Unicode sets aside for such scripts. With two of their letters, `/a/b` is drawn as `/b/a`.
fn is_right_to_left(c: char) -> bool {
    matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
        || matches!(c, '\u{10800}'..='\u{10fff}' | '\u{1e800}'..='\u{1efff}')
}

fn value(json: &OwnedJson, levels: usize) -> Markup {
    html! {
        @match json {
            Json::String(text) => span.string { (marked(text, "\n")) },
            Json::Object(members) if levels > 0 && !members.is_empty() => dl.fields {
                @for (key, member) in members { div { dt { (line(key)) } dd { (value(member, levels - 1)) } } }
            },
            Json::Array(items) if levels > 0 && !items.is_empty() => ul.items {
                @for item in items { li { (value(item, levels - 1)) } }
            },
            other => code.literal { (escape::json(&other.to_string())) },
        }
    }
}
