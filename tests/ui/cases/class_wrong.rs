use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContnet)] //~ did you mean `EditorContent`?
struct Misspelt;
library::body!(Misspelt, library::Author);

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(Secret)] //~ did you mean `SecretAdjacent`?
struct Shortened;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(Classified)] //~ expected one of `PublicContent`
struct Unheard;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class("editorContent")] //~ expected one class
struct Quoted;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent, SourceCode)] //~ only one class
struct Two;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[data_class(SecretAdjacent)] //~ given twice
struct Repeated;
library::body!(Repeated, library::Author);

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, class = EditorContent)] //~ an attribute of its own
struct AsKey;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
struct OnField {
    #[data_class(SecretAdjacent)] //~ describes the whole tool
    id: u64,
}

fn main() {}
