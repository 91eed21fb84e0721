//! Results that are too long to show whole.

use serde_json::{Value, json};
use tool_core::prelude::*;
use tool_core::store::MemoryStore;
use tool_core::testing::ScriptedModel;
use tool_core::{Agent, CallStatus, Gate, Limits};
use tool_core_tests::desk;
use tool_core_tests::history::{answered, statuses};
use tool_core_tests::shop::script;

use crate::mail::caller;
use crate::{last_request, names_in, told, told_last};

fn whole_log() -> String {
    (0..12_000)
        .map(|line| format!("test número {line:05} ... {}\n", if line == 6000 { "FAILED" } else { "ok" }))
        .collect()
}

/// Read the log.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
fn log() -> String {
    whole_log()
}

/// List rows.
#[tool(group = groups::Content, effect = ReadOnly, result_bytes = 1000)]
#[data_class(PublicContent)]
fn rows() -> Vec<u32> {
    (0..1000).collect()
}

/// A user's own tool.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
fn read_more() -> &'static str {
    "The user's."
}

registry! { TOOLS for (): [log, rows] }
registry! { WITH_NAMESAKE for (): [log, read_more] }

fn agent(adjust: impl FnOnce(&mut Limits), model: &ScriptedModel) -> Agent {
    let mut limits = Limits::default();
    adjust(&mut limits);
    Agent::new(Gate::new(&TOOLS, (), desk::policy()).unwrap().with_limits(limits), model.clone())
}

fn more(arguments: Value) -> [(&'static str, Value); 1] {
    [("read_more", arguments)]
}

#[tokio::test]
async fn the_start_the_end_and_the_way_to_the_rest_are_shown() {
    let model = script(&[&[("log", json!({}))], &more(json!({"call": "c0", "find": "failed"}))]);
    let told = told(agent(|_| {}, &model).run(caller(), "Go.").await.unwrap().conversation());
    assert!(told[0].len() <= 50_000 && told[0].starts_with("test número 00000") && told[0].ends_with("11999 ... ok\n"));
    let (start, rest) = told[0].split_once("\n[").unwrap();
    let (note, end) = rest.split_once("]\n").unwrap();
    let (size, missing) = (whole_log().len(), whole_log().len() - start.len() - end.len());
    assert!(note.starts_with(&format!("{missing} of {size} bytes are left out here.")), "{note}");
    assert!(note.contains(&format!(r#"read_more with {{"call": "c0", "offset": {}}}"#, start.len())), "{note}");
    assert!(told[1].contains("06000 ... FAILED") && told[1].len() < 1000);
    let tools: Vec<_> = model.requests().iter().map(|request| names_in(&request.tools)).collect();
    assert_eq!(tools[..2], [vec!["log", "rows"], vec!["log", "rows", "read_more"]]);
}

#[tokio::test]
async fn pages_add_up_to_the_whole_in_later_runs_of_a_thread_and_in_no_other() {
    let (store, mut read) = (MemoryStore::new(), String::new());
    let send = async |thread: &str, model: ScriptedModel| {
        agent(|_| {}, &model).with_store(store.clone()).thread(caller(), thread).send("Go.").await.unwrap()
    };
    let _read = send("t", script(&[&[("log", json!({}))]])).await;
    while read.len() < whole_log().len() {
        let page = told_last(&send("t", script(&[&more(json!({"call": "c0", "offset": read.len()}))])).await);
        assert!(page.len() <= 50_000);
        read += page.rsplit_once("\n[Bytes").unwrap().0;
    }
    assert_eq!(read, whole_log());
    let other = send("other", script(&[&more(json!({"call": "c0"}))])).await;
    assert_eq!(statuses(other.conversation()), [CallStatus::Unavailable]);
}

#[tokio::test]
async fn a_cut_is_never_whole_json_and_a_tool_can_state_its_own_size() {
    let outcome = agent(|_| {}, &script(&[&[("rows", json!({}))]])).run(caller(), "Go.").await.unwrap();
    let result = answered(outcome.conversation())[0].1;
    assert!(result.text().len() <= 1000 && result.text().ends_with("998,999]"));
    assert!(!result.is_json() && serde_json::from_str::<Value>(result.text()).is_err());
}

#[tokio::test]
async fn what_is_kept_has_limits_and_the_model_is_told() {
    let model = script(&[&[("log", json!({}))], &more(json!({"call": "c0", "offset": 99_000})), &[("log", json!({}))]]);
    let agent = agent(|limits| (limits.kept_result_bytes, limits.kept_bytes) = (100_000, 150_000), &model);
    let told = told(agent.run(caller(), "Go.").await.unwrap().conversation());
    assert!(told[0].ends_with("11999 ... ok\n") && told[2].ends_with("11999 ... ok\n"));
    assert!(told[1].contains("bytes were not kept") && told[2].contains("can keep no more"));
}

#[tokio::test]
async fn odd_requests_for_more_are_refused_or_mended() {
    let odd = [json!({"call": "c9"}), json!({"call": "c0", "offset": u64::MAX}), json!({"call": "c0", "offset": -1})];
    let mended =
        [json!({"call": "c0", "offset": 7}), json!({"call": "c0", "find": "t"}), json!({"call": "c0", "find": ""})];
    let calls: Vec<_> = odd.into_iter().chain(mended).map(|arguments| ("read_more", arguments)).collect();
    let outcome = agent(|_| {}, &script(&[&[("log", json!({}))], &calls])).run(caller(), "Go.").await.unwrap();
    let results = answered(outcome.conversation());
    assert!(results[1..4].iter().all(|(_, result)| result.is_error()));
    assert!(results[4..].iter().all(|(_, result)| !result.is_error() && result.text().len() <= 50_000));
    assert!(results[5].1.text().contains("Search on from offset"));
}

#[tokio::test]
async fn a_users_tool_keeps_its_name() {
    let model = script(&[
        &[("log", json!({}))],
        &[("read_more", json!({})), ("own_read_more", json!({"call": "c0", "find": "FAILED"}))],
    ]);
    let agent = Agent::new(Gate::new(&WITH_NAMESAKE, (), desk::policy()).unwrap(), model.clone());
    let told = told(agent.run(caller(), "Go.").await.unwrap().conversation());
    assert!(told[0].contains("Call own_read_more") && told[1] == "The user's." && told[2].contains("FAILED"));
    assert_eq!(names_in(&last_request(&model).tools), ["log", "read_more", "own_read_more"]);
}
