use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

/// Read one page.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
struct ReadPage { //~ `ReadPage` has no data class
    id: u64,
}
library::body!(ReadPage, library::Author);
registry! { TOOLS for (), zone = ExternalGlobal: [ReadPage] }

fn main() {}
