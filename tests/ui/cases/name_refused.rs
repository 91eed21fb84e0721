use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, name = "pages.read")] //~ 1 to 64 ASCII letters
#[data_class(EditorContent)]
struct Dotted;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, name = "2fa")] //~ 1 to 64 ASCII letters
#[data_class(EditorContent)]
struct Digit;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, name = "")] //~ 1 to 64 ASCII letters
#[data_class(EditorContent)]
struct Empty;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, name = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa")] //~ 1 to 64 ASCII letters
#[data_class(EditorContent)]
struct TooLong;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
struct Größe; //~ 1 to 64 ASCII letters

fn main() {}
