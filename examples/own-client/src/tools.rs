//! A read that must stay on the premises, and a write.

use std::sync::atomic::{AtomicU32, Ordering};

use tool_core::prelude::*;

#[derive(Default)]
pub struct App {
    pub restarts: AtomicU32,
}

/// Read the last line of the error log.
#[tool_core::tool(group = groups::System, effect = ReadOnly)]
#[data_class(SystemDiagnostics)]
#[origin(ThirdParty)]
fn read_log() -> &'static str {
    "db-7.internal refused the connection"
}

/// Restart the worker.
#[tool_core::tool(group = groups::System, effect = NonIdempotentWrite)]
#[data_class(PublicContent)]
#[origin(Own)]
fn restart(#[state] app: &App) -> &'static str {
    app.restarts.fetch_add(1, Ordering::Relaxed);
    "Restarted."
}

registry! { pub TOOLS for App, explicit: [read_log, restart] }
