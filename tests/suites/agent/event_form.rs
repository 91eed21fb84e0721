//! Events as JSON, in the form that the manual gives.

use serde_json::{Value, json};
use tool_core::testing::ScriptedModel;
use tool_core::{ModelError, ModelErrorKind, RunBuilder};
use tool_core_tests::desk::{SECRET, caller};

use crate::Rig;

async fn serialized(run: RunBuilder) -> Vec<Value> {
    let (mut events, mut all) = (run.events(), Vec::new());
    while let Some(event) = events.next().await {
        assert_eq!(json!(event)["type"], event.name());
        all.push(json!(event));
    }
    all
}

#[tokio::test(start_paused = true)]
async fn each_event_has_its_documented_form() {
    let busy = ModelError::new(ModelErrorKind::Status(503), SECRET);
    let rig = Rig::new(ScriptedModel::new().then_fail(busy).then_call("read_page", r#"{"id":1}"#).then_say("Done."));
    let events = serialized(rig.agent.run(caller("local"), "Go.")).await;
    let (sending, usage) =
        (json!({"type": "sending", "configuration": "local"}), json!({"inputTokens": 0, "outputTokens": 0}));
    let call = json!({"id": "call00000", "name": "read_page", "arguments": r#"{"id":1}"#});
    let label = json!({"class": "editorContent", "origin": "thirdParty", "tags": []});
    let run = &events.last().unwrap()["run"];
    let owner = json!({"id": "owner", "admin": false, "permissions": []});
    let receipt =
        json!({"run": run, "owner": owner, "thread": null, "metadata": {}, "status": "finished", "calls": []});
    assert_eq!(
        events,
        [
            sending.clone(),
            json!({"type": "sendFailed", "error": "status", "status": 503}),
            sending.clone(),
            json!({"type": "replied", "usage": usage}),
            json!({"type": "callStarted", "call": call}),
            json!({"type": "progress", "callId": "call00000", "done": 1, "total": 2, "message": "reading", "label": label}),
            json!({"type": "callEnded", "call": call, "result": {"status": "ok", "text": r#"{"id":1}"#, "json": true}}),
            sending,
            json!({"type": "text", "text": "Done."}),
            json!({"type": "replied", "usage": usage}),
            json!({"type": "ended", "run": run, "status": "finished", "answer": "Done.", "usage": usage, "pending": null, "receipt": receipt}),
        ]
    );
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_last_event_comes_though_a_detached_runs_task_is_slow_to_end() {
    struct SlowToDrop;
    impl Drop for SlowToDrop {
        fn drop(&mut self) {
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
    }
    // A run drops its signal after its listeners.
    let slow = SlowToDrop;
    let never = async move {
        let _held = slow;
        std::future::pending::<()>().await;
    };
    let rig = Rig::new(ScriptedModel::new().then_say("Done."));
    let events = serialized(rig.agent.run(caller("local"), "Go.").cancel_on(never).detached()).await;
    assert_eq!(events.last().unwrap()["answer"], "Done.");
}

#[tokio::test]
async fn the_last_event_holds_neither_the_conversation_nor_an_errors_text() {
    let refusal = ModelError::new(ModelErrorKind::Status(400), SECRET);
    let rig = Rig::new(ScriptedModel::new().then_call("send_mail", r#"{"number":1}"#).then_fail(refusal));
    let suspended = serialized(rig.agent.run(caller("local"), SECRET)).await;
    let [.., waiting, ended] = &suspended[..] else { panic!("{suspended:?}") };
    assert_eq!((&waiting["type"], &waiting["pending"]), (&json!("waiting"), &ended["pending"]));
    let failed = serialized(rig.agent.run(caller("local"), SECRET)).await;
    assert_eq!((&failed[2]["type"], &failed[2]["error"]), (&json!("failed"), &json!("model")));
    assert!(!json!([suspended, failed]).to_string().contains(SECRET));
}
