use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
struct ReadPage;
library::body!(ReadPage);

struct NoTool;

registry! { ZONE for (), zone = ExternalEU: [ReadPage] } //~ did you mean `ExternalEu`?
registry! { NO_TOOL for (): [NoTool] } //~ a tool has `#[derive(Tool)]`
registry! { NO_DOTS for (): [library::LogTools] } //~ with two dots
registry! { DOTS for (): [..ReadPage] } //~ without the dots
registry! { UNKNOWN for (): [ReadPag] } //~ `ReadPag`
registry! { ATTRIBUTE for (): [#[inline] ReadPage] } //~ only `#[cfg
registry! { NoToolSet: [NoTool] } //~ a tool has `#[derive(Tool)]`
registry! { DotsSet: [..ReadPage] } //~ without the dots

fn main() {}
