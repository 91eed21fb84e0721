//! A tool that needs a second person for some of its calls.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::json;
use tool_core::approval::{Grant, Page, Reason};
use tool_core::prelude::*;
use tool_core::store::MemoryStore;
use tool_core::{Agent, CallStatus, ConversationClass, Finding, Gate, PendingRun, Turn, Verdict, tool};
use tool_core_tests::shop::{self, DOUBTFUL, RULE_HANGS, RULE_PANICS, Rig, Shop, owner, reviewer, waiting};

use crate::{needs_second, refusal};

/// Refund an order.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, unattended_if = is_round, second_person_if = is_large)]
#[data_class(PublicContent)]
#[origin(Own)]
fn refund(#[state] shop: &Shop, cents: u32) -> Result<(), ToolError> {
    shop.journal.note(format!("refund {cents}"));
    shop.refunded.fetch_add(cents, Ordering::Relaxed);
    if cents == DOUBTFUL { Err(ToolError::outcome_unknown("no answer")) } else { Ok(()) }
}

fn is_round(call: &refund, _: Review<'_, refund>) -> bool {
    call.cents.is_multiple_of(10)
}

/// Over 100 cents in all.
async fn is_large(call: &refund, review: Review<'_, refund>) -> bool {
    match call.cents {
        RULE_PANICS => panic!("the function is broken"),
        RULE_HANGS => std::future::pending().await,
        cents => review.state().refunded.load(Ordering::Relaxed) + cents > 100,
    }
}

/// Read a salary.
#[tool(group = groups::Content, effect = ReadOnly, second_person_if = is_the_boss)]
#[data_class(PublicContent)]
fn salary(of: String) -> String {
    of
}

fn is_the_boss(call: &salary, _: Review<'_, salary>) -> bool {
    call.of == "boss"
}

registry! { TOOLS for Shop: [refund, salary] }

/// A model that asks for these refunds in one reply.
fn refunding(amounts: &[u32]) -> Rig {
    let calls: Vec<_> = amounts.iter().map(|cents| ("refund", json!({"cents": cents}))).collect();
    let (shop, store, model) = (Arc::new(Shop::default()), MemoryStore::new(), shop::script(&[&calls]));
    let gate = Gate::new(&TOOLS, shop.clone(), tool_core_tests::desk::policy()).unwrap();
    Rig { agent: Agent::new(gate, model.clone()).with_store(store.clone()), model, store, shop }
}

fn reason(pending: &PendingRun) -> Reason {
    pending.calls()[0].reason()
}

#[tokio::test]
async fn a_small_call_is_released_by_its_rule_or_its_owner() {
    let rig = refunding(&[10]);
    assert!(rig.run().await.unwrap().pending().is_none());
    assert_eq!(rig.ran(), ["refund 10"]);

    let rig = refunding(&[11]);
    let pending = rig.suspend().await;
    assert_eq!(reason(&pending), Reason::RuleDeclined);
    assert!(rig.approve(&pending, &owner()).await.unwrap().pending().is_none());
    assert_eq!(rig.ran(), ["refund 11"]);
}

#[tokio::test(start_paused = true)]
async fn a_yes_a_panic_and_a_hang_each_beat_the_rule_a_grant_and_the_owner() {
    for cents in [200, RULE_PANICS, RULE_HANGS] {
        let rig = refunding(&[cents]);
        let pending = waiting(rig.run().with_grant(Grant::new("refund").pin("cents", cents)).await.unwrap());
        assert_eq!(reason(&pending), Reason::SecondPerson);
        assert!(needs_second(refusal(rig.approve(&pending, &owner()).await)));
        assert!(rig.ran().is_empty());

        assert!(rig.approve(&pending, &reviewer("r1")).await.is_ok());
        assert_eq!(rig.ran(), [format!("refund {cents}")]);
    }
}

#[tokio::test]
async fn an_edit_can_bring_the_need_and_cannot_take_it_away() {
    let (rig, editor) = (refunding(&[11]), reviewer("r1"));
    let mut pending = rig.suspend().await;
    for arguments in [r#"{"cents": 200}"#, r#"{"cents": 12}"#] {
        pending = waiting(rig.agent.edit(pending.run(), pending.digest(), &editor, "c0", arguments).await.unwrap());
        assert_eq!(reason(&pending), Reason::SecondPerson);
        for involved in [owner(), reviewer("r1")] {
            assert!(needs_second(refusal(rig.approve(&pending, &involved).await)));
        }
    }
    assert!(rig.approve(&pending, &reviewer("r2")).await.is_ok());
    assert_eq!(rig.ran(), ["refund 12"]);
}

#[tokio::test]
async fn a_large_amount_does_not_pass_in_pieces() {
    let by_rule = refunding(&[60, 60]);
    assert_eq!((reason(&by_rule.suspend().await), by_rule.ran().len()), (Reason::SecondPerson, 1));

    let by_grant = refunding(&[60, 61]);
    let pending = waiting(by_grant.run().with_grant(Grant::new("refund").pin("cents", 61)).await.unwrap());
    assert_eq!((reason(&pending), by_grant.ran().len()), (Reason::SecondPerson, 1));

    let by_owner = refunding(&[61, 62]);
    let pending = waiting(by_owner.approve(&by_owner.suspend().await, &owner()).await.unwrap());
    assert_eq!((reason(&pending), by_owner.ran().len()), (Reason::SecondPerson, 1));
    assert!(by_owner.approve(&pending, &reviewer("r1")).await.is_ok());
    assert_eq!(by_owner.ran(), ["refund 61", "refund 62"]);
}

#[tokio::test]
async fn a_need_that_arises_while_a_callback_decides_is_stored() {
    let rig = refunding(&[11]);
    let shop = rig.shop.clone();
    let agent = rig.agent.clone().with_approver(move |_| {
        shop.refunded.store(100, Ordering::Relaxed);
        async { Verdict::approve(&owner()) }
    });
    assert!(needs_second(refusal(agent.run(shop::caller(), "Go.").await)));
    let stored = rig.agent.pending(&owner(), &Page::new()).await.unwrap().runs.remove(0);
    assert_eq!((reason(&stored), rig.ran().len()), (Reason::SecondPerson, 0));
}

#[tokio::test]
async fn the_owner_settles_no_call_of_such_a_tool() {
    let rig = refunding(&[DOUBTFUL]);
    assert!(rig.approve(&rig.suspend().await, &owner()).await.is_ok());
    let left = rig.agent.unsettled(&owner(), &Page::new()).await.unwrap().runs.remove(0);
    let settle = |by| rig.agent.settle(left.run(), left.digest(), &by, Finding::NotApplied);
    assert!(needs_second(refusal(settle(owner()).await)));
    assert!(settle(reviewer("r1")).await.is_ok());
}

#[tokio::test]
async fn it_holds_outside_the_loop_and_for_a_read() {
    let rig = refunding(&[]);
    let (access, mut class) = (rig.agent.gate().access(shop::caller()).unwrap(), ConversationClass::new());
    assert_eq!(access.call("refund", r#"{"cents": 200}"#, &mut class).await.status(), CallStatus::NotApproved);
    assert_eq!(access.call("salary", r#"{"of": "boss"}"#, &mut class).await.status(), CallStatus::NotApproved);

    for (of, by_owner) in [("boss", false), ("ann", true)] {
        let calls = shop::reply(&[("salary", json!({"of": of}))]).calls().to_vec();
        let Turn::NeedsApproval(pending) = access.offer(&class).await.unwrap().accept(calls).await else { panic!() };
        assert_eq!(pending.approve(&owner()).is_ok(), by_owner);
    }
    assert!(rig.ran().is_empty());
}
