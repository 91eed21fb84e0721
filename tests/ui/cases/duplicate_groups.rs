use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

#[derive(Group)]
struct Wiki;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = Wiki, effect = ReadOnly)]
#[data_class(EditorContent)]
struct Search;
library::body!(Search);

registry! { TOOLS for library::App: [
    ..library::PageTools,
    Search, //~ two groups are named `wiki`
] }

registry! { AFTER_ANOTHER_GROUP for library::App: [
    ..library::LogTools,
    ..library::PageTools,
    Search, //~ `tool_core_ui_library::Wiki` and
] }

registry! { Clashing: [
    library::ReadPage,
    Search, //~ two groups are named `wiki`
] }
registry! { NOT_SAID_AGAIN for library::App: [..Clashing] }

fn main() {}
