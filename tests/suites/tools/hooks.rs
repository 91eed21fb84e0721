//! The functions that keys name.

use tool_core::prelude::*;
use tool_core::{CallStatus, Caller, ConversationClass, Gate, Policy};

/// Export rows.
#[tool(group = groups::Content, effect = ReadOnly, needs_approval = is_large, timeout = "10ms")]
#[data_class(PublicContent)]
fn export(rows: u32) -> u32 {
    rows
}

async fn is_large(call: &export, _: Review<'_, export>) -> bool {
    assert!(call.rows != 13, "the check is broken");
    if call.rows == 14 {
        std::future::pending::<()>().await;
    }
    call.rows > 10
}

/// Export rows by way of the other tool.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
async fn relay(#[cx] cx: Cx<'_>, rows: u32) -> Result<u32, ToolError> {
    cx.call(export { rows }).await
}

#[tokio::test(start_paused = true)]
async fn a_call_runs_only_if_an_async_needs_approval_says_no_in_time() {
    registry! { TOOLS for (): [export, relay] }
    let access = Gate::new(&TOOLS, (), Policy::new()).unwrap().access(Caller::default()).unwrap();
    let status = async |tool, rows: u32| {
        access.call(tool, &format!(r#"{{"rows": {rows}}}"#), &mut ConversationClass::new()).await.status()
    };
    for tool in ["export", "relay"] {
        for rows in [1, 11, 13, 14] {
            assert_eq!(status(tool, rows).await == CallStatus::Ok, rows == 1, "{tool} {rows}");
        }
    }
    assert_eq!([status("export", 13).await, status("export", 14).await], [CallStatus::Failed, CallStatus::TimedOut]);
}
