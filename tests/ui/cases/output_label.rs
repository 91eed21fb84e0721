use schemars::JsonSchema;
use serde::Serialize;
use tool_core::prelude::*;
use tool_core::tags::{Personal, Tag};

#[derive(Tag)]
struct EuOnly;

#[derive(Classified, Serialize, JsonSchema)]
struct Comment {
    #[origin(ThirdParty)]
    text: String,
    #[holds(Personal)]
    author: String,
}

#[derive(Classified, Serialize, JsonSchema)]
#[holds(EuOnly)]
struct Page {
    comments: Vec<Comment>,
}

/// Lowering a type's class leaves what is written on its fields.
#[derive(Classified, Serialize, JsonSchema)]
#[data_class(PublicContent, lowered_because = "it is published")]
struct Quote(#[origin(ThirdParty)] String);

type Fallible<T> = Result<T, String>;

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[origin(Own)] //~ or leave `Comment.text` out
#[holds(Personal, EuOnly)]
fn claims_own() -> Fallible<Option<Page>> {
    Ok(None)
}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[holds(EuOnly)] //~ or leave `Comment.author` out
fn lacks_one_tag() -> Vec<Page> {
    Vec::new()
}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)] //~ does not hold the tag `eu_only`
fn lacks_both_tags() -> Option<(u8, Page)> {
    None
}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[origin(Own)] //~ or leave `Quote.0` out
fn lowered() -> Option<Quote> {
    None
}

fn main() {}
