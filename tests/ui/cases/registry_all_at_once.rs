use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
struct ReadPage;
library::body!(ReadPage);

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
struct Unwritten;

registry! { TOOLS for (), zone = ExternalGlobal: [
    ReadPage,
    Unwritten, //~ has no `impl Run`
    library::ReadLog, //~ the ceiling
    #[cfg(all())]
    library::ReadPage, //~ two tools are named //~ does not provide
] }

fn main() {}
