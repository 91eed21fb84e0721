//! Releases that the application gives before any tool has run.

use std::time::Duration;

use serde_json::{Value, json};
use tool_core::approval::{Grant, Page, Reason};
use tool_core::prelude::*;
use tool_core::{Agent, AuditKind, CallStatus, Event, Failure, Finding, Gate, RunStatus};
use tool_core_tests::history::statuses;
use tool_core_tests::shop::{self, DOUBTFUL, HANGING, Rig, SUSPECT, owner, script, waiting};

use crate::{plain, refund};

fn grant() -> Grant {
    Grant::new("mail").pin("to", "ann").leave_open("body")
}

/// Whether a run with this grant makes this call without asking, after a read.
async fn covers(grant: Grant, after: &'static str, call: (&str, Value)) -> bool {
    let rig = Rig::new(&[&[plain(after)], &[call]]);
    let status = rig.run().with_grant(grant).await.unwrap().status();
    assert_eq!(rig.ran().len(), usize::from(status == RunStatus::Finished));
    status == RunStatus::Finished
}

#[tokio::test]
async fn pins_must_match_and_what_is_not_listed_must_be_absent_or_its_default() {
    for (arguments, covered) in [
        (json!({"to": "ann", "body": "Anything."}), true),
        (json!({"to": "ann", "cc": null, "priority": 3}), true),
        (json!({"to": "ann", "priority": "3.0"}), true),
        (json!({"to": "ann "}), false),
        (json!({"to": "eve"}), false),
        (json!({"to": "ann", "cc": "eve"}), false),
        (json!({"to": "ann", "priority": 1}), false),
    ] {
        assert_eq!(covers(grant(), "read_ticket", ("mail", arguments.clone())).await, covered, "{arguments}");
    }
    for (pin, covered) in [(json!("3"), true), (json!(2), false)] {
        assert_eq!(covers(grant().pin("priority", pin), "read_ticket", ("mail", json!({"to": "ann"}))).await, covered);
    }
}

#[tokio::test]
async fn a_sinks_open_field_is_covered_only_while_nothing_private_was_read() {
    for private in ["read_order", "read_customer"] {
        let call = || ("mail", json!({"to": "ann", "body": "Hello."}));
        assert!(!covers(grant(), private, call()).await);
        assert!(covers(Grant::new("mail").pin("to", "ann").pin("body", "Hello."), private, call()).await);
    }
    let rig = Rig::new(&[&[plain("read_key")], &[("mail", json!({"to": "ann"}))]]);
    assert_eq!(statuses(rig.run().with_grant(grant()).await.unwrap().conversation())[1], CallStatus::NotRun);
}

#[tokio::test]
async fn a_grant_releases_neither_what_needs_a_person_nor_what_the_policy_holds() {
    assert!(!covers(Grant::new("pay").pin("cents", 5), "read_order", ("pay", json!({"cents": 5}))).await);
    assert!(
        !covers(Grant::new("refund").pin("cents", SUSPECT), "read_order", ("refund", json!({"cents": SUSPECT}))).await
    );
    let rig =
        Rig::with(shop::policy().with_approval_always("mail"), |_| {}, script(&[&[("mail", json!({"to": "ann"}))]]));
    assert_eq!(waiting(rig.run().with_grant(grant()).await.unwrap()).calls()[0].reason(), Reason::Policy);
}

#[tokio::test]
async fn a_grant_that_does_not_fit_its_tool_fails_the_run_before_anything_is_sent() {
    for (grant, words) in [
        (Grant::new("mial"), "did you mean `mail`"),
        (grant().pin("bcc", "x"), "unknown argument `bcc`"),
        (grant().pin("priority", "high"), "priority"),
        (Grant::new("mail").leave_open("to"), "not marked `#[tool(open)]`"),
        (grant().pin("body", "x"), "both pinned and open"),
    ] {
        let rig = Rig::new(&[]);
        let error = rig.run().with_grant(grant).await.unwrap_err();
        assert!(matches!(error.failure(), Failure::InvalidSetting(why) if why.contains(words)), "{error}");
        assert!(rig.model.requests().is_empty() && error.into_conversation().is_some());
    }
    assert!(serde_json::from_value::<Grant>(json!({"tool": "mail", "pined": {}})).is_err());
}

#[tokio::test]
async fn a_grant_is_spent_once_and_before_a_rule_is_asked() {
    let mail = || ("mail", json!({"to": "ann"}));
    for replies in [&[&[mail(), mail()][..]][..], &[&[mail()], &[mail()]]] {
        let rig = Rig::new(replies);
        let pending = waiting(rig.run().with_grant(grant()).await.unwrap());
        assert!(rig.agent.deny(pending.run(), pending.digest(), &owner(), "").await.is_ok());
        assert_eq!((pending.calls().len(), rig.ran().len()), (1, 1));
        assert_eq!(rig.trail(&[AuditKind::Released]).await, ["released mail u1 grant"]);
    }

    // Neither first call needs its grant, and neither may leave it for what a ticket asks for later.
    for (grant, call) in [
        (Grant::new("refund").pin("cents", 5), ("refund", json!({"cents": 5}))),
        (Grant::new("fetch").pin("url", "u"), ("fetch", json!({"url": "u"}))),
    ] {
        let rig = Rig::new(&[&[call.clone(), plain("read_ticket")], &[call]]);
        assert_eq!(waiting(rig.run().with_grant(grant).await.unwrap()).calls()[0].reason(), Reason::Tainted);
        assert_eq!(rig.ran().len(), 1);
    }
}

#[tokio::test]
async fn two_deciders_who_race_spend_a_grant_once_and_it_outlasts_a_pause() {
    let rig = Rig::new(&[
        &[("refund", json!({"cents": 500}))],
        &[("mail", json!({"to": "ann"}))],
        &[("mail", json!({"to": "ann"}))],
    ]);
    let pending = waiting(rig.run().with_grant(grant()).await.unwrap());
    let racers: Vec<_> = (0..2).map(|_| tokio::spawn(rig.approve(&pending, &owner()).into_future())).collect();
    let ends = futures_util::future::join_all(racers).await;
    assert_eq!(ends.into_iter().filter(|end| end.as_ref().unwrap().is_ok()).count(), 1);
    assert_eq!(rig.ran(), ["refund 500", "mail ann  None 3"]);
}

#[tokio::test(start_paused = true)]
async fn a_grant_is_not_replayed_after_a_crash() {
    let call = || ("refund", json!({"cents": HANGING}));
    let rig = Rig::new(&[&[plain("read_ticket")], &[call()], &[call()]]);
    let run = rig.run().with_grant(Grant::new("refund").pin("cents", HANGING));
    assert!(tokio::time::timeout(Duration::from_secs(1), run).await.is_err());

    let left = rig.agent.unsettled(&owner(), &Page::new()).await.unwrap().runs.remove(0);
    let resumed = rig.agent.settle(left.run(), left.digest(), &owner(), Finding::NotApplied).await.unwrap();
    assert_eq!((resumed.status(), rig.ran().len()), (RunStatus::Suspended, 1));
}

#[tokio::test]
async fn an_unknown_outcome_voids_the_other_grants_for_that_tool() {
    let mail = |body| ("mail", json!({"to": "ann", "body": body}));
    for replies in [&[&[mail("doubt"), mail("again")][..]][..], &[&[mail("doubt")], &[mail("again")]]] {
        let rig = Rig::new(replies);
        assert!(rig.run().with_grant(grant()).with_grant(grant()).await.unwrap().pending().is_some());
        assert_eq!(rig.ran().len(), 1);
    }
}

/// Store any value.
#[tool_core::tool(group = groups::Editing, effect = IdempotentWrite)]
#[data_class(PublicContent)]
fn put(value: Value) -> Value {
    value
}

#[tokio::test]
async fn a_pin_is_compared_all_the_way_down_and_its_numbers_by_value() {
    registry! { TOOLS for (): [put] }
    const INEXACT: u64 = (1 << 53) + 1;
    for (pin, value, covered) in [
        (json!([1, 2]), json!([1.0, 2]), true),
        (json!([1, 2]), json!([1, 3]), false),
        (json!(["ann"]), json!(["ann", "eve"]), false),
        (json!(["ann", "bob"]), json!(["ann"]), false),
        (json!({"a": 1}), json!({"a": 1.0}), true),
        (json!({"a": 1}), json!({"a": 2}), false),
        (json!({"a": 1, "b": 1}), json!({"a": 1}), false),
        (json!(INEXACT), json!(INEXACT), true),
        (json!(INEXACT), json!(INEXACT - 1), false),
        (json!(INEXACT), json!(INEXACT as f64), false),
    ] {
        let model = script(&[&[("put", json!({"value": value}))]]);
        let agent = Agent::new(Gate::new(&TOOLS, (), shop::policy()).unwrap(), model);
        let run = agent.run(shop::caller(), "Go.").with_grant(Grant::new("put").pin("value", pin.clone()));
        assert_eq!(run.await.unwrap().pending().is_none(), covered, "{pin} and {value}");
    }
}

#[tokio::test]
async fn two_grants_release_two_calls_of_one_reply() {
    let rig = Rig::new(&[&[("mail", json!({"to": "ann"})), ("mail", json!({"to": "ann"}))]]);
    let outcome = rig.run().with_grant(grant()).with_grant(grant()).await.unwrap();
    assert_eq!((outcome.status(), rig.ran().len()), (RunStatus::Finished, 2));
}

#[tokio::test]
async fn a_call_that_no_grant_can_release_holds_up_its_whole_reply() {
    let rig = Rig::new(&[&[plain("post"), ("pay", json!({"cents": 5}))]]);
    let pending = waiting(rig.run().with_grant(Grant::new("pay").pin("cents", 5)).await.unwrap());
    assert_eq!((pending.calls()[0].reason(), rig.ran().len()), (Reason::SecondPerson, 0));
}

#[tokio::test]
async fn a_granted_call_waits_if_the_policy_comes_to_hold_it_before_it_starts() {
    let rig = Rig::new(&[&[plain("post"), ("mail", json!({"to": "ann"}))]]);
    let gate = rig.agent.gate().clone();
    let run = rig.run().with_grant(grant()).on_event(move |event| {
        if let Event::CallEnded { .. } = event {
            gate.replace_policy(shop::policy().with_approval_always("mail")).unwrap();
        }
    });
    assert_eq!((waiting(run.await.unwrap()).calls()[0].reason(), rig.ran().len()), (Reason::Policy, 1));
}

#[tokio::test]
async fn an_unknown_outcome_beats_a_grant_of_a_later_run_too() {
    let rig = Rig::new(&[&[refund(DOUBTFUL)], &[], &[plain("read_order")], &[refund(5)]]);
    let conversation = rig.run().await.unwrap().into_conversation();
    let next = rig.agent.run(shop::caller(), conversation).with_grant(Grant::new("refund").pin("cents", 5));
    assert_eq!((waiting(next.await.unwrap()).calls()[0].reason(), rig.ran().len()), (Reason::OutcomeUnknown, 1));
}
