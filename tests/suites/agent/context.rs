//! Typed values of one run: who gets them, and where they never go.

use std::sync::{Arc, Mutex};

use serde_json::json;
use tool_core::approval::Page;
use tool_core::context::Context;
use tool_core::store::{AuditQuery, Store};
use tool_core::{ApprovalError, ConversationClass, Denial, RunStatus};
use tool_core_tests::shop::{self, ApiToken, Rig, reviewer, waiting};

use crate::{refusal, stored_text};

const CANARY: &str = "canary-token";

fn with_token() -> tool_core::Caller {
    shop::caller().with_context(ApiToken(CANARY.into()))
}

#[tokio::test]
async fn a_tool_is_offered_only_with_what_it_needs_and_a_nested_call_inherits_that() {
    let rig = Rig::new(&[]);
    let (without, with) =
        (rig.agent.gate().access(shop::caller()).unwrap(), rig.agent.gate().access(with_token()).unwrap());
    assert_eq!(without.decide("look_up").denial(), Some(Denial::MissingContext("ApiToken")));
    assert_eq!(json!(without.decide("look_up"))["reason"], "missingContext");
    assert_eq!(with.offered().count() - without.offered().count(), 2);

    for (access, runs) in [(without, false), (with, true)] {
        for (name, arguments) in [("look_up", "{}"), ("relay", r#"{"to": "look_up"}"#)] {
            assert_eq!(access.call(name, arguments, &mut ConversationClass::new()).await.is_error(), !runs);
        }
    }
    assert_eq!(rig.ran(), [r#"look up canary-token in Some("acme")"#; 2]);
}

#[tokio::test]
async fn context_reaches_no_store_model_or_debug_output() {
    let rig = Rig::new(&[&[("look_up", json!({}))], &[("charge", json!({}))]]);
    let seen = Arc::new(Mutex::new(format!("{:?} {}", with_token(), json!(with_token()))));
    let events = seen.clone();
    let run =
        rig.agent.run(with_token(), "Go.").on_event(move |event| *events.lock().unwrap() += &format!("{event:?}"));
    let outcome = run.await.unwrap();

    let stored = stored_text(&rig.store, outcome.run()).await;
    let (trail, access) = (rig.store.audit(&AuditQuery::default()).await, rig.agent.gate().access(with_token()));
    let all = format!("{seen:?} {outcome:?} {stored} {trail:?} {access:?} {:?}", rig.model.requests());
    assert!(all.contains("charge") && !all.contains(CANARY), "{all}");
    assert!(rig.ran()[0].contains(CANARY));
}

#[tokio::test]
async fn a_resumed_run_gets_its_owners_context_afresh_or_stays_pending() {
    let rig = Rig::new(&[&[("charge", json!({}))]]);
    let pending = waiting(rig.agent.run(with_token(), "Go.").with_metadata("ticket", "T-7").await.unwrap());
    let (run, digest, by) = (pending.run(), pending.digest(), reviewer("r1"));

    let failing = rig.agent.clone().on_resume(|_, _| async { Err("the vault is down".into()) });
    let empty = rig.agent.clone().on_resume(|owner, _| async { Ok((owner, Context::new())) });
    for agent in [&rig.agent, &failing, &empty] {
        assert!(matches!(refusal(agent.approve(run, digest, &by).await), ApprovalError::MissingContext { .. }));
        assert_eq!(rig.agent.pending(&by, &Page::new()).await.unwrap().runs, std::slice::from_ref(&pending));
    }

    let fresh = rig.agent.clone().on_resume(|owner, metadata| async move {
        let token = ApiToken(format!("{} {}", owner.id().unwrap(), metadata["ticket"]));
        Ok((owner, Context::new().with(token)))
    });
    assert_eq!(fresh.approve(run, digest, &by).await.unwrap().status(), RunStatus::Finished);
    assert_eq!(rig.ran(), ["charge u1 T-7"]);
}

#[tokio::test]
async fn a_run_can_be_denied_without_its_context() {
    let rig = Rig::new(&[&[("charge", json!({}))]]);
    let pending = waiting(rig.agent.run(with_token(), "Go.").await.unwrap());
    let failing = rig.agent.clone().on_resume(|_, _| async { Err("gone".into()) });
    let outcome = failing.deny(pending.run(), pending.digest(), &reviewer("r1"), "").await.unwrap();
    assert_eq!((outcome.answer(), rig.ran().len()), (Some("Done."), 0));
}

#[tokio::test(start_paused = true)]
async fn a_crashed_run_whose_owner_is_gone_can_be_ended_and_keeps_no_grant() {
    let rig = Rig::new(&[&[("refund", json!({"cents": shop::HANGING}))]]);
    let run = rig.run().with_grant(tool_core::approval::Grant::new("mail").pin("to", CANARY));
    assert!(tokio::time::timeout(std::time::Duration::from_secs(1), run).await.is_err());
    let (failing, by) = (rig.agent.clone().on_resume(|_, _| async { Err("gone".into()) }), reviewer("r1"));
    let left = failing.unsettled(&by, &Page::new()).await.unwrap().runs.remove(0);
    let settle = || failing.settle(left.run(), left.digest(), &by, tool_core::Finding::Applied);

    assert!(matches!(refusal(settle().await), ApprovalError::MissingContext { .. }));
    assert_eq!(settle().cancel_on(async {}).await.unwrap().status(), RunStatus::Cancelled);

    assert!(failing.unsettled(&by, &Page::new()).await.unwrap().runs.is_empty());
    assert!(!stored_text(&rig.store, left.run()).await.contains(CANARY));
}
