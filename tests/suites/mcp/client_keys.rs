//! Keys that clients add to a call's arguments for themselves.

use serde_json::{Value, json};

use crate::client::{Client, STATELESS, text};
use crate::tools::Setup;

async fn echo(arguments: Value) -> String {
    let setup = Setup::new();
    let reply = Client::open(&setup.server, STATELESS, json!({})).await.call("echo", arguments).await;
    text(&reply).to_owned()
}

#[tokio::test(start_paused = true)]
async fn they_do_not_fail_a_call() {
    assert_eq!(echo(json!({ "text": "a", "wait_for_previous": true })).await, "a");
    assert_eq!(echo(json!({ "task_progress": "- [x] one", "text": "a" })).await, "a");
    let n8n = json!({
        "text": "a", "toolCallId": "1", "tool": "echo", "chatInput": "Hi", "action": "sendMessage", "sessionId": "2",
    });
    assert_eq!(echo(n8n).await, "a");
}

#[tokio::test(start_paused = true)]
async fn a_key_that_the_model_may_have_meant_is_still_refused() {
    for key in ["txet", "action", "sessionId", "tool", "random_string"] {
        let refusal = echo(json!({ "text": "a", "toolCallId": "1", key: "delete" })).await;
        assert!(refusal.contains(&format!("`{key}`: unknown field")), "{refusal}");
    }
}
