use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tool_core::prelude::*;

#[derive(Classified, Serialize, JsonSchema)]
struct Page {
    title: String,
    author: library::Author,
}

/// Read one page.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)] //~ `get_page` is EditorContent, but its output `Page` is SecretAdjacent
struct GetPage;
library::body!(GetPage, Page);

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(group)] //~ `of_group` is EditorContent
struct OfGroup;
library::body!(OfGroup, Page);

registry! { TOOLS for (): [GetPage, OfGroup] }

fn main() {}
