use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

#[derive(Tool, Deserialize, JsonSchema)]
#[tool(name = "read page", effect = ReadOnly)] //~ some providers refuse
#[tool(timeout = "soon")] //~ a timeout is
struct ReadPage(u64); //~ no description //~ no group //~ no data class //~ JSON object
library::body!(ReadPage);
registry! { TOOLS for (): [ReadPage] }

fn main() {}
