//! What the gate asks of its surroundings, from tokio and tracing.

use std::error::Error;
use std::time::Duration;

use tracing::Instrument;
use tracing::field::Empty;

use super::audit::AuditRecord;
use crate::conversation::CallStatus;
use crate::tool::ToolInfo;

/// Never ends under another executor, or in a runtime without timers: a feature must not break its caller.
pub(crate) async fn sleep(time: Duration) {
    // Tokio reports missing timers only by panicking.
    match tokio::runtime::Handle::try_current()
        .ok()
        .and_then(|_| std::panic::catch_unwind(|| tokio::time::sleep(time)).ok())
    {
        Some(sleep) => sleep.await,
        None => std::future::pending().await,
    }
}

/// Exempts `future` from the task's budget, which a busy tool could otherwise use up before its timer is polled.
pub(crate) fn unstarved<F: Future>(future: F) -> impl Future<Output = F::Output> {
    tokio::task::unconstrained(future)
}

/// The span follows OpenTelemetry's `gen_ai` conventions. A call's id is a model's text, and stays out.
pub(crate) async fn in_call_span<F: Future>(
    tool: &ToolInfo,
    call: F,
    status: fn(&F::Output) -> Option<CallStatus>,
) -> F::Output {
    let span = tracing::info_span!(
        "tool_call",
        tool = tool.name(),
        otel.name = %format_args!("execute_tool {}", tool.name()),
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = tool.name(),
        "gen_ai.tool.type" = "function",
        "error.type" = Empty,
        otel.status_code = Empty,
    );
    if span.is_disabled() {
        return call.await;
    }
    let ended = call.instrument(span.clone()).await;
    let status = status(&ended).unwrap_or(CallStatus::Unavailable);
    if status != CallStatus::Ok {
        span.record("error.type", status.as_str()).record("otel.status_code", "error");
    }
    ended
}

pub(super) fn report_lost_record(record: &AuditRecord, error: &dyn Error) {
    tracing::error!(?record, %error, "an audit record could not be stored");
}
