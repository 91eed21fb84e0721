use tool_core::prelude::*;

#[derive(schemars::JsonSchema)]
struct Filter;

/// A tool.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
fn find(_filter: Filter) {} //~ #[derive(serde::Deserialize)]

fn main() {}
