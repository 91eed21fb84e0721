use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing)] //~ `rename_page` must state its effect
#[data_class(EditorContent)]
struct RenamePage;
library::body!(RenamePage);

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = IdempotentWrit)] //~ did you mean `IdempotentWrite`?
#[data_class(EditorContent)]
struct Misspelt;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing)] //~ but its output `Author` is SecretAdjacent
#[data_class(EditorContent)]
struct AlsoTooLow;
library::body!(AlsoTooLow, library::Author);

registry! { TOOLS for (): [RenamePage, AlsoTooLow] }

fn main() {}
