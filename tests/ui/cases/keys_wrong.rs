use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(grop = groups::Content)] //~ did you mean `group`?
#[tool(colour = "red")] //~ unknown key `colour`; expected one of
#[tool(admin, admin)] //~ `admin` is given twice
#[tool(disabled = false)] //~ takes no value
#[tool(name = read_page)] //~ expected a value like
#[tool(permission = "")] //~ a permission needs a name
#[tool(effect(ReadOnly))] //~ expected `key` or `key = value`
#[tool] //~ expected a list of keys
#[data_class(EditorContent)]
struct ReadPage;

fn main() {}
