use tool_core::prelude::*;

struct Pages;
struct Log;

#[derive(Provide)]
struct App {
    #[provide]
    pages: Pages,
}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
fn one_part(#[state] _: &Log) {}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
fn two_parts(#[state] _: &Pages, #[state] _: &Log) {}

registry! { TOOLS for App: [
    one_part, //~ needs the state `Log`, which `App` does not provide
    two_parts, //~ needs the state `Log`, which `App` does not provide
] }

fn main() {}
