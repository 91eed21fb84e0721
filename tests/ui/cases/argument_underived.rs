use tool_core::prelude::*;

#[derive(schemars::JsonSchema)]
struct Filter;

/// A tool.
#[tool(group = groups::Content, effect = ReadOnly)] //~ `::tool_core::serde::Deserialize`
#[data_class(EditorContent)]
fn find(_filter: Filter) {} //~ #[derive(serde::Deserialize)] //~ `Filter` type

fn main() {}
