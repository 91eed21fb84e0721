use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

// Read one page.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
struct ReadPage; //~ add a doc comment

///
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
struct Blank; //~ add a doc comment

fn main() {}
