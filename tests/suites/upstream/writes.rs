//! What an approver reads of an upstream's write is what the server does, and their approval is not lost.

use serde_json::{Value, json};
use tool_core::prelude::*;
use tool_core::testing::{FakeUpstream, ScriptedModel};
use tool_core::upstream::Upstream;
use tool_core::{Access, CallStatus, ConversationClass, Gate, Policy, RunStatus, Turn};

use crate::{accept, approved, call, caller, scripted_agent};

tool_core::upstream! { Files from "suites/upstream/writes-snapshot.json", name = "files":
    #![tool(group = groups::Content, sends_to = Nobody)] #![data_class(PublicContent)]
    #[tool(effect = IdempotentWrite)] edit,
    #[tool(effect = ReadOnly, name = "try_edit")] edit,
    #[tool(effect = IdempotentWrite, name = "edit_with_diff", preview = diff)] edit,
    #[tool(effect = NonIdempotentWrite)] erase,
    #[tool(effect = NonIdempotentWrite)] store,
}

async fn diff(call: &edit_with_diff, review: Review<'_, edit_with_diff>) -> Option<String> {
    review.call(try_edit { arguments: json!({"edits": call.arguments["edits"], "dryRun": true}) }).await.ok()
}

registry! { FILES for (): [..Files] }

fn gate_before(fake: &FakeUpstream) -> Gate {
    let gate = Gate::new(&FILES, (), Policy::new().with_upstream("files", Upstream::command(["unused"]))).unwrap();
    fake.install(&gate);
    gate
}

fn files() -> (Access, FakeUpstream) {
    let fake = FakeUpstream::new("files");
    let gate = gate_before(&fake);
    (gate.access(caller()).unwrap(), fake)
}

#[tokio::test]
async fn an_unnamed_key_at_any_depth_is_refused_before_anyone_is_asked() {
    let (access, fake) = files();
    let cases = [
        ("edit", json!({"dry_run": true}), "did you mean `dryRun`?"),
        ("edit", json!({"edits": [{"old_text": "a"}]}), "did you mean `oldText`?"),
        ("edit", json!({"owner": {"Name": "a"}}), "did you mean `name`?"),
        ("edit", json!({"both": {"line": 1, "oldtext": "a"}}), "did you mean `oldText`?"),
        ("edit", json!({"byName": {"any": {"old": "a"}}}), "unknown field"),
        ("erase", json!({"dry_run": true}), "unknown field"),
    ];
    for (tool, arguments, words) in cases {
        let mut class = ConversationClass::new();
        let Turn::Ready(ready) = accept(&access, &class, tool, arguments.clone()).await else {
            panic!("a person was asked about {arguments}")
        };
        let result = ready.run(&mut class).await.remove(0);
        assert!(result.status() == CallStatus::InvalidArguments && result.text().contains(words), "{result:?}");
    }
    assert_eq!(fake.calls(), []);
}

#[tokio::test]
async fn other_keys_pass_where_the_schema_takes_more_or_names_none_and_in_a_read() {
    let (access, fake) = files();
    let open = json!({
        "both": {"line": 1, "oldText": "a"},
        "labels": {"team": "a", "other": 1},
        "byName": {"any": {"oldText": "a"}},
        "manifest": {"kind": "a", "other": 1},
        "extra": {"other": 1},
    });
    approved(&access, "edit", open.clone()).await;
    approved(&access, "store", json!({"other": 1})).await;
    call(&access, "try_edit", json!({"dry_run": true})).await;
    let sent: Vec<Value> = fake.calls().into_iter().map(|call| call.arguments).collect();
    assert_eq!(sent, [open, json!({"other": 1}), json!({"dry_run": true})]);
}

#[tokio::test]
async fn a_writes_preview_can_come_from_a_read_of_its_server() {
    let fake = FakeUpstream::new("files").with_text("edit", "-a\n+b");
    let model = ScriptedModel::new().then_call("edit_with_diff", json!({"edits": [{"oldText": "a"}]}));
    let (agent, caller) = scripted_agent(&gate_before(&fake), model);
    let outcome = agent.run(caller, "Go.").await.unwrap();
    assert_eq!(outcome.pending().unwrap().calls()[0].preview(), Some("-a\n+b"));
    let sent: Vec<Value> = fake.calls().into_iter().map(|call| call.arguments).collect();
    assert_eq!(sent, [json!({"edits": [{"oldText": "a"}], "dryRun": true})]);
}

#[tokio::test(start_paused = true)]
async fn a_write_that_is_approved_while_its_server_is_down_runs_once_that_is_back() {
    let fake = FakeUpstream::new("files");
    let (agent, caller) =
        scripted_agent(&gate_before(&fake), ScriptedModel::new().then_call("erase", "{}").then_say("Done."));
    let (thread, ann) = (agent.thread(caller.clone(), "T-7"), caller.actor());
    let pending = thread.send("Go.").await.unwrap().pending().unwrap().clone();
    fake.set_down(true);
    assert_eq!(agent.approve(pending.run(), pending.digest(), ann).await.unwrap().status(), RunStatus::Postponed);

    fake.set_down(false);
    assert_eq!(agent.work_until_idle().await.unwrap(), 1);
    assert_eq!((thread.read().await.unwrap().status(), fake.calls().len()), (Some(RunStatus::Finished), 1));
}
