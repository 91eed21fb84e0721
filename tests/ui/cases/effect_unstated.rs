use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content)]
#[data_class(EditorContent)]
struct RenamePage; //~ `effect = ReadOnly`: nothing
library::body!(RenamePage);

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = IdempotentWrit)] //~ did you mean `IdempotentWrite`?
#[data_class(EditorContent)]
struct Misspelt;

/// A tool.
#[tool(group = groups::Files)]
#[data_class(EditorContent)]
fn delete_file() {} //~ `delete_file` has no effect

registry! { TOOLS for (): [RenamePage, delete_file] }

fn main() {}
