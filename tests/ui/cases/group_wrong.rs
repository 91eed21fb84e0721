use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(effect = ReadOnly)]
#[data_class(group)]
struct Missing; //~ `Missing` has no group
library::body!(Missing, library::Author);

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Contnet, effect = ReadOnly)] //~ `Contnet`
#[data_class(EditorContent)]
struct Unknown;
library::body!(Unknown);

struct Billing;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = Billing, effect = ReadOnly)] //~ `Billing` is not a group
#[data_class(EditorContent)]
struct Underived;
library::body!(Underived);

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = "content", effect = ReadOnly)] //~ group = groups::Content
#[data_class(EditorContent)]
struct Quoted;

registry! { TOOLS for (): [Missing, Unknown, Underived] }

fn main() {}
