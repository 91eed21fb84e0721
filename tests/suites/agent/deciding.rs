//! Deciding per call, editing, a second person, and withdrawing.

use std::time::Duration;

use serde_json::json;
use tool_core::approval::{Page, Reason};
use tool_core::{
    Actor, ApprovalError, AuditKind, CallStatus, ConversationClass, Event, Finding, RunStatus, Turn, Verdict,
};
use tool_core_tests::history::{answered, statuses};
use tool_core_tests::shop::{self, DOUBTFUL, Rig, owner, reviewer, script, waiting};

use crate::{needs_second, refund, refusal};

fn pay(cents: u32) -> (&'static str, serde_json::Value) {
    ("pay", json!({"cents": cents}))
}

#[tokio::test]
async fn one_decision_approves_some_calls_and_denies_others() {
    let rig = Rig::new(&[&[refund(200), refund(300), refund(400)]]);
    let pending = rig.suspend().await;
    let decide =
        |id| rig.agent.decide(pending.run(), pending.digest(), Verdict::approve(&reviewer("r1")).denying(id, "Twice."));

    assert!(matches!(refusal(decide("c9").await), ApprovalError::UnknownCall { .. }));
    let outcome = decide("c1").await.unwrap();

    assert_eq!(rig.ran(), ["refund 200", "refund 400"]);
    let told = answered(outcome.conversation())[1].1.text();
    assert!(told.contains("an approver, not the user") && told.ends_with("The approver's reason: Twice."), "{told}");
    assert_eq!(
        rig.trail(&[AuditKind::Approved, AuditKind::ApprovalDenied]).await,
        ["approved refund r1", "approvalDenied refund r1", "approved refund r1"]
    );
    assert_eq!(refusal(decide("c0").await), ApprovalError::NotPending);
}

#[tokio::test]
async fn an_approver_needs_the_rights_for_the_approved_calls_alone() {
    let rig = Rig::new(&[&[refund(200), pay(300)]]);
    let (pending, limited) =
        (rig.suspend().await, Actor::user("r2").in_tenant("acme").with_permission(Actor::APPROVER));
    assert!(matches!(refusal(rig.approve(&pending, &limited).await), ApprovalError::NotPermitted { .. }));
    let edit = rig.agent.edit(pending.run(), pending.digest(), &limited, "c0", r#"{"cents": 1}"#);
    assert!(matches!(refusal(edit.await), ApprovalError::NotPermitted { .. }));
    let verdict = Verdict::approve(&limited).denying("c0", "");
    assert!(rig.agent.decide(pending.run(), pending.digest(), verdict).await.is_ok());
    assert_eq!(rig.ran(), ["pay 300"]);
}

#[tokio::test]
async fn an_edited_call_waits_again_and_the_model_is_told_what_ran() {
    let (rig, by) = (Rig::new(&[&[refund(500)]]), reviewer("r1"));
    let first = rig.suspend().await;
    let edit =
        |from: &tool_core::PendingRun, arguments| rig.agent.edit(from.run(), from.digest(), &by, "c0", arguments);
    for invalid in ["{", r#"{"cents": 10001}"#, r#"{"cnets": 5}"#] {
        assert!(matches!(refusal(edit(&first, invalid).await), ApprovalError::InvalidEdit { .. }));
        assert_eq!(rig.agent.pending(&by, &Page::new()).await.unwrap().runs, std::slice::from_ref(&first));
    }

    // The rule would release five cents, and is not asked.
    let second = waiting(edit(&first, r#"{ "cents": "5" }"#).await.unwrap());
    let call = &second.calls()[0];
    assert_eq!(
        (call.arguments(), call.preview(), call.reason()),
        (r#"{"cents":5}"#, Some("Refund 5 cents."), Reason::Edited)
    );
    assert_eq!((second.expires(), rig.ran().len()), (first.expires(), 0));
    let third = waiting(edit(&second, r#"{"cents": 500}"#).await.unwrap());
    let last = waiting(edit(&third, r#"{"cents": 5}"#).await.unwrap());
    for stale in [&first, &second, &third] {
        assert_eq!(refusal(rig.approve(stale, &by).await), ApprovalError::WrongDigest);
    }

    let outcome = rig.approve(&last, &by).await.unwrap();
    assert_eq!(rig.ran(), ["refund 5"]);
    let told = answered(outcome.conversation())[0].1.text();
    assert!(told.starts_with("An approver edited") && told.contains(r#"{"cents":5}"#), "{told}");
    assert_eq!(rig.trail(&[AuditKind::Edited]).await, ["edited refund r1"; 3]);
}

#[tokio::test]
async fn neither_the_owner_nor_any_editor_is_a_second_person() {
    let by_policy = shop::policy().with_second_person("refund");
    for rig in [Rig::new(&[&[pay(5)]]), Rig::with(by_policy, |_| {}, script(&[&[refund(5)]]))] {
        let mut pending = rig.suspend().await;
        for editor in ["r1", "r2"] {
            let edit = rig.agent.edit(pending.run(), pending.digest(), &reviewer(editor), "c0", r#"{"cents": 6}"#);
            pending = waiting(edit.await.unwrap());
        }
        assert_eq!(pending.calls()[0].reason(), Reason::SecondPerson);
        for involved in [owner(), Actor::admin("u1").in_tenant("acme"), reviewer("r1"), reviewer("r2")] {
            assert!(needs_second(refusal(rig.approve(&pending, &involved).await)));
        }
        assert!(rig.approve(&pending, &reviewer("r3")).await.is_ok());
        assert_eq!(rig.ran().len(), 1);
    }
}

#[tokio::test]
async fn a_second_person_binds_the_callback_and_a_policy_that_came_later() {
    let rig = Rig::new(&[&[pay(5)]]);
    let agent = rig.agent.clone().with_approver(|_| async { Verdict::approve(&owner()) });
    assert!(needs_second(refusal(agent.run(shop::caller(), "Go.").await)));
    assert_eq!((rig.ran().len(), rig.agent.pending(&owner(), &Page::new()).await.unwrap().runs.len()), (0, 1));

    let rig = Rig::new(&[&[refund(500)]]);
    let pending = rig.suspend().await;
    rig.agent.gate().replace_policy(shop::policy().with_second_person("refund")).unwrap();
    assert!(needs_second(refusal(rig.approve(&pending, &owner()).await)));
}

#[tokio::test]
async fn an_owner_does_not_settle_a_write_that_needed_a_second_person() {
    let rig = Rig::new(&[&[pay(DOUBTFUL)]]);
    assert!(rig.approve(&rig.suspend().await, &reviewer("r1")).await.is_ok());
    let run = rig.agent.unsettled(&owner(), &Page::new()).await.unwrap().runs.remove(0);
    let settle = |by| rig.agent.settle(run.run(), run.digest(), &by, Finding::NotApplied);
    assert!(needs_second(refusal(settle(owner()).await)));
    assert!(settle(reviewer("r1")).await.is_ok());
    assert!(rig.agent.unsettled(&owner(), &Page::new()).await.unwrap().runs.is_empty());
}

#[tokio::test]
async fn your_own_client_decides_per_call_and_edits_too() {
    let rig = Rig::new(&[]);
    let (access, mut class) = (rig.agent.gate().access(shop::caller()).unwrap(), ConversationClass::new());
    let calls = shop::reply(&[pay(1), pay(2)]).calls().to_vec();
    let Turn::NeedsApproval(pending) = access.offer(&class).await.unwrap().accept(calls).await else { panic!() };
    let pending = pending.edit(&reviewer("r1"), "c1", r#"{"cents": 3}"#).await.unwrap();
    let refused = pending.approve(&reviewer("r1")).unwrap_err();
    assert!(needs_second(refused.reason().clone()));
    let ready = refused.into_pending().decide(Verdict::approve(&reviewer("r2")).denying("c0", "No.")).await.unwrap();
    let results = ready.run(&mut class).await;
    assert!(results[0].is_error() && results[1].text().contains(r#"{"cents":3}"#));
    assert_eq!(rig.ran(), ["pay 3"]);
}

#[tokio::test]
async fn a_withdrawn_run_cannot_be_approved_and_its_conversation_goes_on() {
    let rig = Rig::new(&[&[("read_order", json!({})), refund(5), refund(500)]]);
    let pending = rig.suspend().await;

    let withdrawn = rig.agent.withdraw(pending.run(), &owner()).await.unwrap();

    assert_eq!((withdrawn.status(), rig.model.requests().len()), (RunStatus::Withdrawn, 1));
    assert_eq!(statuses(withdrawn.conversation()), [CallStatus::NotApproved; 3]);
    assert_eq!(refusal(rig.approve(&pending, &owner()).await), ApprovalError::NotPending);
    assert_eq!(refusal(rig.agent.withdraw(pending.run(), &owner()).await), ApprovalError::NotPending);
    assert_eq!(rig.agent.run(shop::caller(), withdrawn.into_conversation()).await.unwrap().answer(), Some("Done."));
    assert_eq!(
        (rig.ran().len(), rig.trail(&[AuditKind::Withdrawn]).await),
        (0, vec!["withdrawn refund u1".to_owned()])
    );
}

#[tokio::test]
async fn an_event_says_that_the_run_waits_before_an_approver_is_asked() {
    let rig = Rig::new(&[&[refund(500)]]);
    let mut events = rig.agent.clone().with_approver(|_| std::future::pending()).run(shop::caller(), "Go.").events();
    while let Some(event) = events.next().await {
        if let Event::Waiting { pending, .. } = event {
            return assert_eq!(rig.agent.pending(&owner(), &Page::new()).await.unwrap().runs, [*pending]);
        }
    }
    panic!("the run ended");
}

#[tokio::test(start_paused = true)]
async fn a_detached_decision_outlives_the_client_that_asked_for_it() {
    for detached in [false, true] {
        // The body hangs until its timeout, long after the client has gone.
        let rig = Rig::with(
            shop::policy().with_approval_always("refund"),
            |_| {},
            script(&[&[refund(shop::HANGING), refund(5)]]),
        );
        let approval = rig.approve(&rig.suspend().await, &owner());
        let approval = if detached { approval.detached() } else { approval };
        assert!(tokio::time::timeout(Duration::from_secs(1), approval).await.is_err());
        tokio::time::sleep(Duration::from_secs(60)).await;
        assert_eq!((rig.ran().len(), rig.model.requests().len()), if detached { (2, 2) } else { (1, 1) });
    }
}

#[tokio::test]
async fn only_someone_who_may_use_a_read_can_edit_it() {
    let rig = Rig::new(&[&[("salary", json!({"of": "u1"}))]]);
    let (pending, limited) =
        (rig.suspend().await, Actor::user("r2").in_tenant("acme").with_permission(Actor::APPROVER));
    let edit = rig.agent.edit(pending.run(), pending.digest(), &limited, "c0", r#"{"of": "u2"}"#);
    assert!(matches!(refusal(edit.await), ApprovalError::NotPermitted { .. }));
    assert!(rig.approve(&pending, &limited).await.is_ok());
}
