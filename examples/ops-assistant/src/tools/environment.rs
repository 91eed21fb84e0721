use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use tool_core::prelude::*;

/// Any other value could be a key, which would make the tool `SecretAdjacent`.
const HARMLESS: &[&str] = &["HOME", "LANG", "OPS_ASSISTANT_DATA", "PATH", "RUST_LOG", "TZ"];

#[derive(Serialize, JsonSchema, Classified)]
#[data_class(SystemDiagnostics)]
pub struct Environment(BTreeMap<String, Option<String>>);

/// List the environment variables that are set. Most values are hidden, and given as null.
#[tool_core::tool(group = groups::System, effect = ReadOnly, admin)]
#[data_class(SystemDiagnostics)]
#[origin(Own)]
pub fn get_env() -> Environment {
    let variables = std::env::vars_os().map(|(name, value)| {
        let name = name.to_string_lossy().into_owned();
        let value = HARMLESS.contains(&name.as_str()).then(|| value.to_string_lossy().into_owned());
        (name, value)
    });
    Environment(variables.collect())
}
