use tool_core::prelude::*;

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly, accepts(tags::Personal))] //~ add `sends_to
#[data_class(EditorContent)]
fn no_sink() {}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly, approval, even_if_tainted)] //~ add `unattended_if
#[data_class(EditorContent)]
fn no_rule() {}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly, second_person, unattended_if = flow::untainted)] //~ remove one of the two
#[data_class(EditorContent)]
fn two_minds() {}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly, unattended_if = flow::untainted)] //~ never waits
#[data_class(EditorContent)]
fn never_waits() {}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly, needs = u8)]
#[data_class(EditorContent)]
fn needs_twice(#[context] _: &u8) {} //~ needed twice

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly, origin = Own, holds(tags::Personal))] //~ write `#[origin(…)]` //~ write `#[holds(…)]`
#[data_class(EditorContent)]
fn misplaced() {}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly, sends_to = External)] //~ did you mean
#[data_class(EditorContent)]
#[origin(Mine)] //~ unknown origin
#[holds] //~ expected a list of names
fn no_zone() {}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly, approval, unattended_if = counts)] //~ must return `bool`
#[data_class(EditorContent)]
fn no_answer() {}

fn counts(_: &no_answer, _: Review<'_, no_answer>) -> u8 {
    1
}

/// A tool.
#[derive(Tool, serde::Deserialize)]
#[tool(group = groups::Content, effect = ReadOnly, open(note))] //~ write `#[tool(open)]` on that argument
#[data_class(EditorContent)]
#[serde(tag = "action")]
enum Derived {
    Add {
        #[tool(open)] //~ another variant's `note` is not marked `open`
        note: String,
        #[tool(open)] //~ a name of its own
        #[serde(flatten)]
        rest: std::collections::BTreeMap<String, String>,
    },
    Remove {
        note: String,
    },
}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly, second_person, second_person_if = flow::untainted)] //~ would never be asked
#[data_class(EditorContent)]
fn always_and_sometimes() {}

fn main() {}
