use std::collections::BTreeSet;

use ops_assistant::TOOLS;
use tool_core::{Actor, ConversationClass, ToolCall, TrustZone, Turn};

use crate::{Site, sample_policy};

#[test]
fn the_tools_span_all_six_classes() {
    assert_eq!(TOOLS.tools().iter().map(|tool| tool.class()).collect::<BTreeSet<_>>().len(), 6);
}

#[tokio::test]
async fn a_plain_user_is_offered_no_admin_tool_and_no_edit() {
    let access = Site::new().await.access(sample_policy(), Actor::user("visitor"), TrustZone::Local);
    let withheld = access.decisions().filter(|(_, decision)| !decision.is_offered()).map(|(tool, _)| tool.name());
    assert_eq!(withheld.collect::<Vec<_>>(), ["rename_page", "search_log", "get_env", "probe_url", "list_accounts"]);
}

#[tokio::test]
async fn a_rename_waits_with_a_preview() {
    let site = Site::new().await;
    let editor = Actor::user("editor").with_permission("pages.edit");
    let offer = site.access(sample_policy(), editor, TrustZone::Local).offer(&ConversationClass::new()).await.unwrap();
    let Turn::NeedsApproval(pending) =
        offer.accept([ToolCall::new("1", "rename_page", r#"{"id":7,"title":"Sale"}"#)]).await
    else {
        panic!("a write did not wait");
    };
    let previews: Vec<_> = pending.calls().map(|call| call.preview().map(str::to_owned)).collect();
    assert_eq!(previews, [Some(r#"Rename page 7 from "Spring sale" to "Sale""#.to_owned())]);
}
