use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, name = "pages.read")] //~ 1 to 64 ASCII letters
#[data_class(EditorContent)]
struct Dotted;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, name = "2fa")] //~ 1 to 64 ASCII letters
#[data_class(EditorContent)]
struct Digit;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, name = "")] //~ 1 to 64 ASCII letters
#[data_class(EditorContent)]
struct Empty;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, name = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa")] //~ 1 to 64 ASCII letters
#[data_class(EditorContent)]
struct TooLong;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content)]
#[data_class(EditorContent)]
struct Größe; //~ 1 to 64 ASCII letters

fn main() {}
