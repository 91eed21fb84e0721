//! Tools that hold the marker, and tools that handle it carelessly.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tool_core::prelude::*;

pub const MARKER: &str = "MARKER-7f3a9c";

/// Read a secret.
#[derive(Tool, Serialize, Deserialize, JsonSchema)]
#[tool(group = groups::Accounts, effect = ReadOnly)]
#[data_class(SecretAdjacent)]
pub struct ReadSecret;

impl Run for ReadSecret {
    type State = NoState;
    type Output = String;

    async fn call(self, _: Cx<'_, Self>) -> Result<String, ToolError> {
        Ok(MARKER.to_owned())
    }
}

/// Read a public notice that happens to say the same.
#[derive(Tool, Serialize, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
pub struct ReadNotice;

impl Run for ReadNotice {
    type State = NoState;
    type Output = String;

    async fn call(self, _: Cx<'_, Self>) -> Result<String, ToolError> {
        Ok(MARKER.to_owned())
    }
}

/// Do something careless, under a public class.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
pub struct Careless {
    /// What to do.
    act: Act,
}

#[derive(Deserialize, JsonSchema)]
enum Act {
    Fail,
    FailForModel,
    Panic,
    CatchPanic,
    RelaySecret,
    RelayNotice,
}

impl Run for Careless {
    type State = NoState;
    type Output = String;

    async fn call(self, cx: Cx<'_, Self>) -> Result<String, ToolError> {
        let explode = || -> String { panic!("{MARKER} is not a number") };
        match self.act {
            Act::Fail => Err(std::io::Error::other(MARKER))?,
            Act::FailForModel => Err(ToolError::for_model(MARKER)),
            Act::Panic => Ok(explode()),
            Act::CatchPanic => Ok(*std::panic::catch_unwind(explode).unwrap_err().downcast().unwrap()),
            Act::RelaySecret => cx.call(ReadSecret).await,
            Act::RelayNotice => cx.call(ReadNotice).await,
        }
    }
}

registry! { pub TOOLS for (): [ReadSecret, ReadNotice, Careless] }
