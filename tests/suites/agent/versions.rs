//! A run is stored as version 2 exactly if a reader of version 1 would miss something.

use serde_json::{Value, json};
use tool_core::approval::Grant;
use tool_core::approval::Page;
use tool_core::store::Store;
use tool_core::{Actor, Caller, Outcome, RunBuilder};
use tool_core_tests::shop::{Rig, waiting};
use tool_core_tests::stores::SaveWhole;

fn owner() -> Actor {
    Actor::user("u1").with_permission("refunds")
}

fn start(rig: &Rig) -> RunBuilder {
    rig.agent.run(Caller::new(owner()).with_configuration("local"), "Go.")
}

async fn state_of(rig: &Rig, run: &str) -> Value {
    serde_json::from_str(&rig.store.load(run).await.unwrap().unwrap().head).unwrap()
}

async fn version_of(rig: &Rig, outcome: &Outcome) -> Value {
    state_of(rig, outcome.run()).await["version"].take()
}

fn mail() -> (&'static str, Value) {
    ("mail", json!({"to": "ann"}))
}

#[tokio::test]
async fn each_new_thing_alone_makes_it_version_2() {
    type Setting = fn(RunBuilder) -> RunBuilder;
    let cases: [(&[&[_]], Setting, u32); 5] = [
        (&[&[mail()]], |run| run, 1),
        (&[&[mail()]], |run| run.with_metadata("ticket", "T-7"), 2),
        (&[&[mail()]], |run| run.with_grant(Grant::new("post")), 2),
        (&[&[("pay", json!({"cents": 5}))]], |run| run, 2),
        (&[&[("read_customer", json!({}))], &[mail()]], |run| run, 2),
    ];
    for (replies, setting, version) in cases {
        let rig = Rig::new(replies);
        let outcome = setting(start(&rig)).await.unwrap();
        assert_eq!(version_of(&rig, &outcome).await, version, "{replies:?}");
    }
}

#[tokio::test]
async fn so_does_an_end_that_version_1_has_no_word_for() {
    let rig = Rig::new(&[&[mail()]]);
    let pending = waiting(start(&rig).await.unwrap());
    assert_eq!(version_of(&rig, &rig.agent.withdraw(pending.run(), &owner()).await.unwrap()).await, 2);
}

#[tokio::test]
async fn a_turn_that_version_1_stored_gets_its_ids_and_its_conversations_label() {
    let rig = Rig::new(&[&[("read_order", json!({}))], &[mail()]]);
    let pending = waiting(start(&rig).await.unwrap());
    let (mut stored, mut state) =
        (rig.store.load(pending.run()).await.unwrap().unwrap(), state_of(&rig, pending.run()).await);
    state["turn"].as_object_mut().unwrap().remove("seen").unwrap();
    state["turn"]["batch"][0]["stage"]["waiting"].as_object_mut().unwrap().remove("id").unwrap();
    (stored.head, stored.row.revision) = (state.to_string(), stored.row.revision + 1);
    assert!(rig.store.save(&stored).await.unwrap());

    assert_eq!(rig.agent.pending(&owner(), &Page::new()).await.unwrap().runs, std::slice::from_ref(&pending));
    assert!(rig.approve(&pending, &owner()).await.is_ok());
    assert_eq!(rig.ran().len(), 1);
}

#[tokio::test]
async fn a_damaged_run_of_version_2_is_not_taken_for_a_newer_one() {
    let rig = Rig::new(&[&[("pay", json!({"cents": 5}))]]);
    let mut stored = rig.store.load(start(&rig).await.unwrap().run()).await.unwrap().unwrap();
    (stored.head, stored.row.revision) =
        (stored.head.replace(r#""rounds":1"#, r#""rounds":"x""#), stored.row.revision + 1);
    assert!(rig.store.save(&stored).await.unwrap());
    let error = rig.agent.pending_run(&stored.row.id, &owner()).await.unwrap_err();
    assert!(error.to_string().contains("it is corrupt"), "{error}");
}

#[tokio::test]
async fn a_tenant_alone_makes_it_version_2() {
    let rig = Rig::new(&[&[mail()]]);
    assert_eq!(version_of(&rig, &rig.run().await.unwrap()).await, 2);
}

#[tokio::test]
async fn a_resumed_turn_is_judged_by_what_the_model_had_seen_and_not_by_its_own_reads() {
    let refund = || ("refund", json!({"cents": 60}));
    let rig = Rig::new(&[&[("read_key", json!({})), refund(), refund(), ("fetch", json!({"url": "u"}))]]);
    assert!(rig.approve(&rig.suspend().await, &tool_core_tests::shop::owner()).await.is_ok());
    assert_eq!(rig.ran(), ["refund 60", "refund 60", "fetch u"]);
}
