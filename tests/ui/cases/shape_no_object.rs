use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
struct Tuple(u64); //~ name the fields

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
enum Untagged { //~ add `#[serde(tag
    Read,
}

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[serde(transparent)] //~ remove `transparent`
struct Transparent {
    id: u64,
}

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
struct Generic<T> { //~ cannot be generic
    id: T,
}

fn main() {}
