//! A read that must stay on the premises, and a write.

use std::sync::atomic::{AtomicU32, Ordering};

use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

#[derive(Default)]
pub struct App {
    pub restarts: AtomicU32,
}

/// Read the last line of the error log.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::System)]
#[data_class(SystemDiagnostics)]
struct ReadLog;

impl Run for ReadLog {
    type State = NoState;
    type Output = &'static str;

    async fn call(self, _: Cx<'_, Self>) -> Result<&'static str, ToolError> {
        Ok("db-7.internal refused the connection")
    }
}

/// Restart the worker.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::System, effect = NonIdempotentWrite)]
#[data_class(PublicContent)]
struct Restart;

impl Run for Restart {
    type State = App;
    type Output = &'static str;

    async fn call(self, cx: Cx<'_, Self>) -> Result<&'static str, ToolError> {
        cx.state().restarts.fetch_add(1, Ordering::Relaxed);
        Ok("Restarted.")
    }
}

registry! { pub TOOLS for App: [ReadLog, Restart] }
