use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
struct ReadPage;
library::body!(ReadPage);

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, name = "read_page")]
#[data_class(EditorContent)]
struct FetchPage;
library::body!(FetchPage);

registry! { SAME_CRATE for (): [
    ReadPage,
    FetchPage, //~ two tools are named `read_page`
] }

registry! { ACROSS_CRATES for library::App: [
    ReadPage,
    ..library::AllTools, //~ ::ReadPage` and `tool_core_ui_library::ReadPage`
] }

registry! { Repeated: [
    ReadPage,
    ReadPage, //~ is listed twice
] }

// The set's own mistake is not said again.
registry! { INCLUDES_IT for (): [..Repeated] }

fn main() {}
