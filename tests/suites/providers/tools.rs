//! The tools and policies that this suite shares.

use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;
use tool_core::{Actor, Caller, Configuration, Gate, Policy, Provider};

/// Read one page.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
pub struct ReadPage {
    /// The page's id.
    id: u32,
}

impl Run for ReadPage {
    type State = NoState;
    type Output = String;

    async fn call(self, _: Cx<'_, Self>) -> Result<String, ToolError> {
        Ok(format!("Page {} is about otters.", self.id))
    }
}

/// Take a screenshot.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
pub struct Screenshot;

impl Run for Screenshot {
    type State = NoState;
    type Output = String;

    async fn call(self, cx: Cx<'_, Self>) -> Result<String, ToolError> {
        cx.attach_image("image/png", b"png")?;
        Ok("Taken.".to_owned())
    }
}

registry! { pub TOOLS for (): [ReadPage, Screenshot] }

/// The configuration that [`caller`] uses, at the provider that [`gate`] declares.
pub fn configuration() -> Configuration {
    Configuration::new("main", "m")
}

pub fn gate(provider: Provider, configuration: Configuration) -> Gate {
    let policy = Policy::new().with_provider("main", provider).with_configuration("main", configuration);
    Gate::new(&TOOLS, (), policy).unwrap()
}

pub fn caller() -> Caller {
    Caller::new(Actor::user("user")).with_configuration("main")
}
