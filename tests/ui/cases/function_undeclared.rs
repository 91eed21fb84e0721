use tool_core::prelude::*;

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
async fn no_class() {} //~ `no_class` has no data class

/// A tool.
#[tool_core::tool(effect = ReadOnly)]
#[data_class(EditorContent)]
async fn no_group() {} //~ `no_group` has no group

#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
async fn no_description() {} //~ `no_description` has no description

#[tool_core::tool(timout = "1s", effect = ReadOnly)] //~ did you mean `timeout`?
fn all_at_once(text: &str) {} //~ cannot borrow //~ no description //~ no group //~ no data class

#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
struct NoFunction; //~ goes on a function

registry! { TOOLS for (): [no_class, no_group, no_description, all_at_once] }

fn main() {}
