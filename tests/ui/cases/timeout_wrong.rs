use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, timeout = "30")] //~ timeout = "30s"
#[data_class(EditorContent)]
struct NoUnit;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, timeout = "0s")] //~ timeout = "30s"
#[data_class(EditorContent)]
struct Zero;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, timeout = "1.5s")] //~ timeout = "30s"
#[data_class(EditorContent)]
struct Fraction;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, timeout = 30)] //~ timeout = "30s"
#[data_class(EditorContent)]
struct Unquoted;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, timeout = "9999999999999999h")] //~ timeout = "30s"
#[data_class(EditorContent)]
struct Overflowing;

fn main() {}
