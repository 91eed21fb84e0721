//! What the gate asks of its surroundings, without the `runtime` feature: there is no timer and no tracing.

use std::error::Error;
use std::time::Duration;

use super::audit::AuditRecord;
use crate::tool::ToolInfo;

pub(super) async fn sleep(_: Duration) {
    std::future::pending().await
}

pub(super) fn unstarved<F: Future>(future: F) -> F {
    future
}

pub(super) fn in_call_span<F: Future>(_: Option<&ToolInfo>, future: F) -> F {
    future
}

pub(super) fn report_lost_record(_: &AuditRecord, _: &dyn Error) {}
