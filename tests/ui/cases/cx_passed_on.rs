use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct Status;

impl Run for Status {
    type State = NoState;
    type Output = ();

    async fn call(self, cx: Cx<'_, Self>) -> Result<(), ToolError> {
        library::ReadLog.call(cx).await //~ Cx<'_, ReadLog>
    }
}

fn main() {}
