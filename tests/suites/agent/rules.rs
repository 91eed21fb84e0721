//! Writes that a rule in code releases.

use std::time::Duration;

use serde_json::json;
use tool_core::approval::{Page, Reason};
use tool_core::{AuditKind, CallStatus, ConversationClass, Finding, PendingRun, RunStatus, Turn};
use tool_core_tests::shop::{self, DOUBTFUL, HANGING, RULE_HANGS, RULE_PANICS, Rig, SUSPECT, owner, script, waiting};

use crate::{plain, refund};

fn reasons(pending: &PendingRun) -> Vec<Reason> {
    pending.calls().iter().map(|call| call.reason()).collect()
}

#[tokio::test]
async fn the_trail_tells_a_rules_release_from_a_persons() {
    let rig = Rig::new(&[&[refund(5)], &[refund(500)]]);
    assert!(rig.approve(&rig.suspend().await, &owner()).await.is_ok());
    assert_eq!(
        rig.trail(AuditKind::ALL).await,
        [
            "released refund u1 rule",
            "called refund u1",
            "writeEnded refund u1 ok",
            "approvalRequested refund u1",
            "approved refund u1",
            "called refund u1",
            "writeEnded refund u1 ok"
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_no_a_panic_a_hang_the_tools_own_wish_and_the_policy_each_ask_a_person() {
    let always = shop::policy().with_approval_always("refund");
    for (policy, cents, reason) in [
        (shop::policy(), 101, Reason::RuleDeclined),
        (shop::policy(), RULE_PANICS, Reason::RuleDeclined),
        (shop::policy(), RULE_HANGS, Reason::RuleDeclined),
        (shop::policy(), SUSPECT, Reason::Arguments),
        (always, 5, Reason::Policy),
    ] {
        let rig = Rig::with(policy, |_| {}, script(&[&[refund(cents)]]));
        assert_eq!((reasons(&rig.suspend().await), rig.ran().len()), (vec![reason], 0));
    }
    let rig = Rig::with(shop::policy().with_approval_always("read_order"), |_| {}, script(&[&[plain("read_order")]]));
    assert_eq!(reasons(&rig.suspend().await), [Reason::Policy]);
}

#[tokio::test]
async fn a_rule_is_not_asked_in_a_tainted_conversation_unless_its_tool_says_so() {
    let rig = Rig::new(&[&[plain("read_ticket")], &[plain("post")], &[refund(5)]]);
    let pending = rig.suspend().await;
    assert_eq!((reasons(&pending), pending.tainted_by()), (vec![Reason::Tainted], Some("read_ticket")));
    assert_eq!(rig.ran(), ["post"]);

    for private in ["read_order", "read_customer"] {
        assert_eq!(reasons(&Rig::new(&[&[plain(private)], &[plain("post")]]).suspend().await), [Reason::RuleDeclined]);
    }
}

#[tokio::test]
async fn a_rule_is_asked_again_just_before_the_body() {
    // Each is small when the reply comes in, and the second no longer is after the first.
    let rig = Rig::new(&[&[refund(60), refund(61), refund(1)]]);
    let pending = rig.suspend().await;
    assert_eq!((pending.calls()[0].preview(), rig.ran()), (Some("Refund 61 cents."), vec!["refund 60".to_owned()]));

    let again = waiting(rig.approve(&pending, &owner()).await.unwrap());
    assert_eq!(crate::refusal(rig.approve(&pending, &owner()).await), tool_core::ApprovalError::WrongDigest);
    assert_eq!(rig.approve(&again, &owner()).await.unwrap().status(), RunStatus::Finished);
    assert_eq!(rig.ran(), ["refund 60", "refund 61", "refund 1"]);
}

#[tokio::test]
async fn rules_release_sixteen_writes_in_a_run_and_the_count_survives_a_suspension() {
    let ten = vec![refund(1); 10];
    let rig = Rig::new(&[&ten, &[refund(SUSPECT)], &ten]);
    let first = rig.suspend().await;
    let second = waiting(rig.approve(&first, &owner()).await.unwrap());
    assert_eq!((reasons(&second), rig.ran().len()), (vec![Reason::TooManyUnattended; 4], 11));

    // The next run of the conversation counts anew.
    let rig = Rig::with(shop::policy(), |limits| limits.unattended_writes = 1, shop::script(&[&[refund(1)]]));
    let conversation = rig.run().await.unwrap().into_conversation();
    let next = tool_core::Agent::new(rig.agent.gate().clone(), script(&[&[refund(2)]]));
    assert_eq!(next.run(shop::caller(), conversation).await.unwrap().status(), RunStatus::Finished);
}

#[tokio::test]
async fn after_an_unknown_outcome_every_call_of_that_tool_asks() {
    for replies in [&[&[refund(DOUBTFUL), refund(1)][..]][..], &[&[refund(DOUBTFUL)], &[plain("post")], &[refund(1)]]] {
        let rig = Rig::new(replies);
        assert_eq!(reasons(&rig.suspend().await), [Reason::OutcomeUnknown]);
        assert!(!rig.ran().contains(&"refund 1".to_owned()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_release_by_rule_is_stored_as_spent_before_its_body_starts() {
    let model = script(&[&[refund(HANGING)], &[plain("post"), plain("post")]]);
    let rig = Rig::with(shop::policy(), |limits| limits.unattended_writes = 2, model);
    assert!(tokio::time::timeout(Duration::from_secs(1), rig.run()).await.is_err());

    let left = rig.agent.unsettled(&owner(), &Page::new()).await.unwrap().runs.remove(0);
    assert_eq!(left.unknown_writes()[0].arguments(), r#"{"cents":8}"#);
    let resumed = rig.agent.settle(left.run(), left.digest(), &owner(), Finding::Applied).await.unwrap();
    assert_eq!((reasons(&waiting(resumed)), rig.ran()), (vec![Reason::TooManyUnattended], vec!["refund 8".to_owned()]));
}

#[tokio::test]
async fn outside_the_loop_the_cap_belongs_to_the_conversation_and_is_stored_with_it() {
    let rig = Rig::with(shop::policy(), |limits| limits.unattended_writes = 2, script(&[]));
    let (access, mut class) = (rig.agent.gate().access(shop::caller()).unwrap(), ConversationClass::new());
    assert_eq!(access.call("refund", r#"{"cents": 500}"#, &mut class).await.status(), CallStatus::NotApproved);
    assert_eq!(access.call("refund", r#"{"cents": 1}"#, &mut class).await.status(), CallStatus::Ok);

    // Both turns are ready, and only one release is left when they run.
    let offer = access.offer(&class).await.unwrap();
    let mut class: ConversationClass = serde_json::from_value(json!(class)).unwrap();
    for status in [CallStatus::Ok, CallStatus::NotApproved] {
        let Turn::Ready(ready) = offer.accept(shop::reply(&[refund(2)]).calls().to_vec()).await else { panic!() };
        assert_eq!(ready.run(&mut class).await[0].status(), status);
    }
    assert_eq!(rig.ran(), ["refund 1", "refund 2"]);
}

#[tokio::test]
async fn approving_one_call_twice_does_not_approve_its_twin() {
    let rig = Rig::new(&[&[refund(60), refund(60), refund(60)]]);
    let second = rig.suspend().await;
    assert!(rig.approve(&second, &owner()).await.unwrap().pending().is_some());
    assert_eq!(crate::refusal(rig.approve(&second, &owner()).await), tool_core::ApprovalError::WrongDigest);
    assert_eq!(rig.ran().len(), 2);
}

#[tokio::test]
async fn a_run_can_lower_the_cap_and_cannot_raise_it() {
    for (own, ran) in [(1, 1), (3, 2)] {
        let model = script(&[&[refund(1)], &[refund(2)], &[refund(3)]]);
        let rig = Rig::with(shop::policy(), |limits| limits.unattended_writes = 2, model);
        let pending = waiting(rig.run().with_limits(|limits| limits.unattended_writes = own).await.unwrap());
        assert_eq!((reasons(&pending), rig.ran().len()), (vec![Reason::TooManyUnattended], ran));
    }
}

#[tokio::test]
async fn a_release_whose_call_never_started_is_not_counted() {
    let rig = Rig::with(shop::policy(), |limits| limits.unattended_writes = 1, script(&[&[refund(1)]]));
    let flaky = rig.agent.clone().with_store(crate::settling::Flaky(rig.store.clone(), 1.into()));
    let conversation = flaky.run(shop::caller(), "Go.").await.unwrap_err().into_conversation().unwrap();
    let (access, mut class) = (rig.agent.gate().access(shop::caller()).unwrap(), conversation.class().clone());
    assert_eq!(access.call("refund", r#"{"cents": 2}"#, &mut class).await.status(), CallStatus::Ok);
}
