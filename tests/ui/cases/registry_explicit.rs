use tool_core::prelude::*;

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[origin(ThirdParty)]
fn stated() {}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
fn silent() {}

registry! { Quiet: [silent] }
registry! { TOOLS for (), explicit: [stated, silent] } //~ `silent` does not state its origin
registry! { NESTED for (), explicit, zone = Local: [#[cfg(all())] stated, ..Quiet] } //~ `silent` does not state its origin

fn main() {}
