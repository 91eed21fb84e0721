//! A write refuses the keys that its schema does not name, since the server would ignore what the approver read.

use serde_json::{Value, json};
use tool_core::prelude::*;
use tool_core::testing::FakeUpstream;
use tool_core::upstream::Upstream;
use tool_core::{Access, CallStatus, ConversationClass, Gate, Policy, Turn};

use crate::{accept, approved, call, caller};

tool_core::upstream! { Files from "suites/upstream/writes-snapshot.json", name = "files":
    #![tool(group = groups::Content, sends_to = Nobody)] #![data_class(PublicContent)]
    #[tool(effect = IdempotentWrite)] edit,
    #[tool(effect = ReadOnly, name = "try_edit")] edit,
    #[tool(effect = NonIdempotentWrite)] erase,
    #[tool(effect = NonIdempotentWrite)] store,
}

registry! { FILES for (): [..Files] }

fn files() -> (Access, FakeUpstream) {
    let gate = Gate::new(&FILES, (), Policy::new().with_upstream("files", Upstream::command(["unused"]))).unwrap();
    let fake = FakeUpstream::new("files");
    fake.install(&gate);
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
