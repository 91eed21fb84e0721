//! What counts as a change to a pinned schema, and when a server is asked for its list.

use std::error::Error;
use std::time::Duration;

use serde_json::{Value, json};
use tool_core::context::Context;
use tool_core::prelude::*;
use tool_core::{AuditLog, AuditRecord, CallStatus, Gate, Policy, upstream};

use crate::{Rig, SNAPSHOT, caller, changed, eventually, offers};

/// The differences of `tool` once its definition has `value` at `pointer`.
async fn differences(rig: &Rig, tool: &str, pointer: &str, value: Value) -> Vec<String> {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    rig.write("tools.json", &changed(tool, |tool| tool.pointer_mut(parent).unwrap()[key] = value));
    let found = upstream::check(&rig.gate, "fixture", &Context::new()).await.unwrap();
    found.iter().map(ToString::to_string).collect()
}

#[tokio::test]
async fn a_number_may_be_spelt_anew_and_may_not_move() {
    let rig = Rig::new();
    for (number, is_same) in [(20.0, true), (20.000_000_000_000_007, true), (20.000_000_001, false)] {
        let found = differences(&rig, "count-words", "/inputSchema/properties/text/maxLength", json!(number)).await;
        assert_eq!(found.is_empty(), is_same, "{number}");
    }
}

#[tokio::test]
async fn a_change_is_told_at_the_place_where_it_is() {
    let rig = Rig::new();
    for (tool, pointer, value, words) in [
        ("count-words", "/inputSchema/required", json!(["key"]), r#"`required.0` is now "key", and was "text""#),
        ("count-words", "/inputSchema/required", json!(["text", "key"]), r#"`required` is now ["text","key"]"#),
        ("count-words", "/inputSchema/type", json!("object\""), r#"`type` is now "object"", and was "object""#),
        ("mail.send", "/outputSchema", json!({"type": "object"}), "it now has an output schema"),
    ] {
        let found = differences(&rig, tool, pointer, value).await.concat();
        assert!(found.contains(words), "{found}");
    }
}

#[tokio::test]
async fn a_long_text_cannot_push_its_change_out_of_sight() {
    tool_core::upstream! { Wordy from "fixtures/snapshot-long-v1.json", name = "fixture":
        #![tool(sends_to = Nobody)]
        #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(PublicContent)] type,
    }
    registry! { WORDY for (): [..Wordy] }

    let rig = Rig::new();
    rig.write("tools.json", &include_str!("../../fixtures/snapshot-long-v1.json").replace("Be kind.", "Be rude."));
    let gate = Gate::new(&WORDY, (), rig.gate.policy()).unwrap();
    let found = upstream::check(&gate, "fixture", &Context::new()).await.unwrap()[0].to_string();
    assert!(found.contains(r#"Be rude.", and was "…"#) && found.ends_with(r#"Be kind.""#), "{found}");
}

#[tokio::test]
async fn many_changes_are_cut_short() {
    let rig = Rig::new();
    let many = (0..30).map(|key| (key.to_string(), json!({}))).collect();
    let found = differences(&rig, "type", "/inputSchema/properties", Value::Object(many)).await.concat();
    assert_eq!((found.matches("is new").count(), found.matches("more differences").count()), (20, 1));
}

#[tokio::test]
async fn a_server_is_not_started_for_a_caller_who_gets_none_of_its_tools() {
    let rig = Rig::new();
    assert!(offers(&rig.gate.access(caller().with_tools(["hello"])).unwrap(), "hello").await);
    assert!(rig.lines("starts").is_empty());
}

#[tokio::test]
async fn a_refused_call_has_the_list_fetched_again() {
    let rig = Rig::with(|upstream| upstream, |limits| limits.upstream_recheck = Duration::ZERO);
    rig.write("tools.json", &changed("echo", |tool| tool["description"] = json!("Other.")));
    assert_eq!(rig.call("echo", json!({"text": "a"})).await.status(), CallStatus::Unavailable);
    rig.write("tools.json", SNAPSHOT);
    eventually(async || !rig.call("echo", json!({"text": "a"})).await.is_error()).await;
}

/// Stands for a slow log, during whose write the operator replaces the policy.
struct Overtaken(Gate, Policy);

impl AuditLog for Overtaken {
    async fn record(&self, _: &AuditRecord) -> Result<(), Box<dyn Error + Send + Sync>> {
        Ok(self.0.replace_policy(self.1.clone())?)
    }
}

#[tokio::test]
async fn an_inner_call_goes_to_the_server_that_the_policy_names_by_then() {
    let (mut old, new) = (Rig::new(), Rig::new());
    old.gate = old.gate.clone().with_audit(Overtaken(old.gate.clone(), new.gate.policy()));
    assert_eq!(old.call("relay", json!({"json": r#"{"text":"a"}"#})).await.status(), CallStatus::Ok);
    assert_eq!((old.received("tools/call").len(), new.received("tools/call").len()), (0, 1));
}

#[tokio::test]
async fn closing_leaves_a_call_under_way_its_time() {
    let rig = Rig::new();
    rig.assert_works().await;
    let close = async {
        eventually(async || rig.received("tools/call").len() == 2).await;
        upstream::close(&rig.gate).await;
    };
    let (result, ()) = tokio::join!(rig.call("act_briefly", json!({"do": "hang"})), close);
    assert_eq!(result.status(), CallStatus::TimedOut);
}

#[tokio::test]
async fn the_client_names_itself_and_answers_a_ping() {
    let rig = Rig::new();
    let answer = rig.call("act", json!({"do": "ask", "with": {"method": "ping"}})).await;
    assert_eq!(serde_json::from_str::<Value>(answer.text()).unwrap()["result"], json!({}));
    assert_eq!(rig.received("initialize")[0]["clientInfo"]["name"], "tool-core");
}

#[tokio::test]
async fn no_arguments_are_sent_as_an_empty_object() {
    let rig = Rig::new();
    assert_eq!(rig.call("type", Value::Null).await.text(), "{}");
}
