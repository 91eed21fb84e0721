//! What the gate asks of its surroundings, without the `runtime` feature: there is no timer and no tracing.

use std::error::Error;
use std::time::Duration;

use super::audit::AuditRecord;
use crate::conversation::CallStatus;
use crate::tool::ToolInfo;

pub(crate) async fn sleep(_: Duration) {
    std::future::pending().await
}

pub(crate) fn unstarved<F: Future>(future: F) -> F {
    future
}

pub(crate) fn in_call_span<F: Future>(_: &ToolInfo, call: F, _: fn(&F::Output) -> Option<CallStatus>) -> F {
    call
}

pub(super) fn report_lost_record(_: &AuditRecord, _: &dyn Error) {}
