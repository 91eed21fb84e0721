use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct ReadPage;

impl Run for ReadPage { //~ add `#[derive(Tool)]`
    type State = NoState;
    type Output = ();

    async fn call(self, _: Cx<'_, Self>) -> Result<(), ToolError> {
        Ok(())
    }
}

fn main() {}
