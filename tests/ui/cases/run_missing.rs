use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
struct ReadPage;

registry! { TOOLS for (): [ReadPage] } //~ `ReadPage` has no `impl Run`
registry! { PageTools: [ReadPage] } //~ `ReadPage` has no `impl Run`

fn main() {}
