use tool_core::prelude::*;

#[derive(Group)]
#[group(egress = OpenWeb)]
struct Web;

/// A tool.
#[tool_core::tool(group = Web, effect = ReadOnly)] //~ say so with `sends_to = ExternalGlobal`
#[data_class(EditorContent)]
fn silent() {}

/// A tool.
#[tool_core::tool(group = Web, effect = ReadOnly, sends_to = ExternalEu)] //~ say so with `sends_to = ExternalGlobal`
#[data_class(EditorContent)]
fn too_trusting() {}

/// A tool.
#[tool_core::tool(group = Web, effect = ReadOnly, sends_to = ExternalGlobal)]
#[data_class(EditorContent)]
fn right() {}

fn main() {}
