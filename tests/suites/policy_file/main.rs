//! Reading, checking and stamping the policy file.

mod labels;
mod mistakes;
mod parties;
mod reach;
mod reading;
mod schema;
mod stamping;
mod warnings;

use tool_core::prelude::*;
use tool_core::{Gate, Policy, PolicyError, PolicyFile};

const VERSION_1: &str = include_str!("../../fixtures/policy-v1.toml");

macro_rules! tool {
    ($name:ident, $class:ident, $($attribute:tt)*) => {
        /// A tool that is never called.
        #[derive(Tool, serde::Deserialize, schemars::JsonSchema)]
        #[tool(effect = ReadOnly, $($attribute)*)]
        #[data_class($class)]
        struct $name;

        impl Run for $name {
            type State = NoState;
            type Output = ();
            async fn call(self, _: Cx<'_, Self>) -> Result<(), ToolError> {
                Ok(())
            }
        }
    };
}

tool!(ReadPage, EditorContent, group = groups::Content);
tool!(GetEnv, SystemDiagnostics, group = groups::System, admin);
tool!(GetEnvRaw, SecretAdjacent, group = groups::System, disabled);

registry! { TOOLS for (): [ReadPage, GetEnv, GetEnvRaw] }

fn gate() -> Gate {
    Gate::new(&TOOLS, (), Policy::new()).unwrap()
}

fn load(text: &str) -> Result<Policy, PolicyError> {
    PolicyFile::parse(text)?.policy(&TOOLS)
}

fn lines(problems: &[tool_core::Problem]) -> Vec<String> {
    problems.iter().map(ToString::to_string).collect()
}
