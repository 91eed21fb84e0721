use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

#[derive(Group)]
struct Wiki;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = Wiki)]
#[data_class(EditorContent)]
struct Search;
library::body!(Search);

registry! { TOOLS for library::App: [
    ..library::PageTools,
    Search, //~ two groups are named `wiki`
] }

fn main() {}
