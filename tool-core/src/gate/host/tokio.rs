//! What the gate asks of its surroundings, from tokio and tracing.

use std::error::Error;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tracing::Instrument;
use tracing::field::Empty;

use super::audit::AuditRecord;
use super::call::{Cancel, catch};
use crate::conversation::ToolResult;
use crate::support::BoxFuture;
use crate::tool::ToolInfo;

/// Never ends under another executor, or in a runtime without timers: a feature must not break its caller.
pub(super) async fn sleep(time: Duration) {
    // Tokio reports missing timers only by panicking.
    match tokio::runtime::Handle::try_current().ok().and_then(|_| catch(|| tokio::time::sleep(time)).ok()) {
        Some(sleep) => sleep.await,
        None => std::future::pending().await,
    }
}

/// Exempts `future` from the task's budget, which a busy tool could otherwise use up before its timer is polled.
pub(super) fn unstarved<F: Future>(future: F) -> impl Future<Output = F::Output> {
    tokio::task::unconstrained(future)
}

/// The inner span follows OpenTelemetry's `gen_ai` conventions. A call's id and an unknown tool's name are a model's
/// text, and stay out.
pub(super) fn in_call_span<F: Future<Output = ToolResult>>(
    tool: Option<&ToolInfo>,
    future: F,
) -> impl Future<Output = ToolResult> + use<F> {
    let name = tool.map(ToolInfo::name);
    let outer = tracing::info_span!("tool_call", tool = name);
    let inner = tracing::info_span!(
        parent: &outer,
        "execute_tool",
        otel.name = %format_args!("execute_tool {}", name.unwrap_or("unknown")),
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = name.unwrap_or("unknown"),
        "gen_ai.tool.type" = "function",
        "error.type" = Empty,
        otel.status_code = Empty,
    );
    let future = future.instrument(inner.clone()).instrument(outer);
    async move {
        let result = future.await;
        if result.is_error() {
            inner.record("error.type", result.status().as_str()).record("otel.status_code", "error");
        }
        result
    }
}

pub(super) fn report_lost_record(record: &AuditRecord, error: &dyn Error) {
    tracing::error!(?record, %error, "an audit record could not be stored");
}

impl Cancel for CancellationToken {
    fn is_cancelled(&self) -> bool {
        self.is_cancelled()
    }

    fn cancelled(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.cancelled())
    }
}
