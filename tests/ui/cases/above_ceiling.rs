use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(SourceCode)]
struct ReadSource;
library::body!(ReadSource);

registry! { PUBLIC for library::App, zone = ExternalGlobal: [
    ReadSource, //~ `read_source` is SourceCode, but the ceiling of the zone ExternalGlobal is EditorContent
    ..library::AllTools, //~ `read_log` is SystemDiagnostics, but the ceiling of the zone ExternalGlobal is EditorContent
] }

registry! { EuTools, zone = ExternalEu: [
    ReadSource,
    ..library::LogTools, //~ the ceiling of the zone ExternalEu is InternalConfiguration
] }

fn main() {}
