//! The promise where a cancellation, a deployment, another process or an audit log gets in between.

use std::error::Error;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;
use tool_core::store::{MemoryStore, Store};
use tool_core::{
    Actor, Agent, ApprovalError, AuditKind, AuditLog, AuditRecord, CallStatus, Event, Gate, Message, RunStatus,
    Verdict, registry,
};
use tool_core_tests::history::statuses;
use tool_core_tests::shop::{self, Rig, owner, script};

use crate::{refund, refusal};

#[tokio::test]
async fn nothing_starts_once_the_signal_has_completed_even_if_the_run_never_yields() {
    type Moment = fn(&Event) -> bool;
    let moments: [(Moment, usize); 2] =
        [(|event| matches!(event, Event::Replied { .. }), 0), (|event| matches!(event, Event::CallEnded { .. }), 1)];
    for (moment, writes) in moments {
        let rig = Rig::new(&[&[refund(1), refund(2)]]);
        let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
        let stop = Mutex::new(Some(stop));
        let run =
            rig.run().cancel_on(stopped).on_event(move |event| drop(stop.lock().unwrap().take_if(|_| moment(event))));
        let outcome = run.await.unwrap();
        assert_eq!((outcome.status(), rig.ran().len(), rig.model.requests().len()), (RunStatus::Cancelled, writes, 1));
        assert_eq!(rig.trail(&[AuditKind::Called]).await.len(), writes);
    }
}

#[tokio::test]
async fn a_call_of_a_tool_that_is_gone_can_only_be_denied() {
    registry! { NONE for (): [] }
    let rig = Rig::new(&[&[refund(500)]]);
    let (pending, unfit) = (rig.suspend().await, Actor::user("r").in_tenant("acme").with_permission(Actor::APPROVER));
    let deployed = Agent::new(Gate::new(&NONE, (), shop::policy()).unwrap(), script(&[])).with_store(rig.store.clone());
    let (run, digest) = (pending.run(), pending.digest());
    assert!(matches!(refusal(deployed.approve(run, digest, &unfit).await), ApprovalError::ToolChanged { .. }));
    assert_eq!(deployed.deny(run, digest, &unfit, "").await.unwrap().answer(), Some("Done."));
}

#[tokio::test]
async fn a_run_that_lost_the_decision_does_not_claim_that_the_write_never_ran() {
    for cancelled in [false, true] {
        let rig = Rig::new(&[&[refund(500)]]);
        let (elsewhere, (stop, stopped)) = (rig.agent.clone(), tokio::sync::oneshot::channel::<()>());
        let stop = std::sync::Arc::new(Mutex::new(Some(stop)));
        let slow = rig.agent.clone().with_approver(move |pending| {
            let (approval, stop) = (elsewhere.approve(pending.run(), pending.digest(), &owner()), stop.clone());
            async move {
                assert!(approval.await.is_ok());
                if cancelled {
                    drop(stop.lock().unwrap().take());
                    std::future::pending::<()>().await;
                }
                Verdict::deny(&owner(), "Too late.")
            }
        });
        let error = slow.run(shop::caller(), "Go.").cancel_on(stopped).await.unwrap_err();
        assert_eq!(statuses(&error.into_conversation().unwrap()), [CallStatus::OutcomeUnknown]);
        assert_eq!(rig.ran(), ["refund 500"]);
    }
}

/// Refuses records of one kind, so many times.
struct Outage(MemoryStore, AuditKind, AtomicU32);

impl AuditLog for Outage {
    async fn record(&self, record: &AuditRecord) -> Result<(), Box<dyn Error + Send + Sync>> {
        let fails = record.kind == self.1
            && self.2.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |n| n.checked_sub(1)).is_ok();
        if fails { Err("connection reset".into()) } else { Ok(self.0.record(record).await?) }
    }
}

#[tokio::test(start_paused = true)]
async fn beside_a_store_an_outage_of_the_audit_log_loses_neither_an_approved_write_nor_its_records() {
    for kind in [AuditKind::Approved, AuditKind::Called, AuditKind::WriteEnded] {
        let rig = Rig::new(&[&[refund(500)]]);
        let gate = rig.agent.gate().clone().with_audit(Outage(MemoryStore::new(), kind, u32::MAX.into()));
        let (agent, pending) = (Agent::new(gate, rig.model.clone()), rig.suspend().await);

        let outcome = agent.approve(pending.run(), pending.digest(), &owner()).await.unwrap();
        assert_eq!((outcome.status(), rig.ran().len()), (RunStatus::Finished, 1));
        assert_eq!(
            rig.trail(&[AuditKind::Approved, AuditKind::Called, AuditKind::WriteEnded]).await,
            ["approved refund u1", "called refund u1", "writeEnded refund u1 ok"]
        );
    }
}

#[tokio::test]
async fn the_loops_notices_are_not_the_users_words() {
    let rig = Rig::with(shop::policy(), |limits| limits.rounds = 0, script(&[]));
    let stored = json!(rig.run().await.unwrap().into_conversation());
    let conversation: tool_core::Conversation = serde_json::from_value(stored).unwrap();
    let notices = conversation.messages().iter().filter_map(|message| match message {
        Message::User(turn) => Some(turn.is_notice()),
        _ => None,
    });
    assert_eq!(notices.collect::<Vec<_>>(), [false, true]);
}

#[tokio::test]
async fn a_resumed_turn_is_judged_by_what_the_model_had_seen_and_not_by_its_own_reads() {
    let rig = Rig::new(&[&[("read_key", json!({})), refund(60), refund(60), ("fetch", json!({"url": "u"}))]]);
    assert!(rig.approve(&rig.suspend().await, &owner()).await.is_ok());
    assert_eq!(rig.ran(), ["refund 60", "refund 60", "fetch u"]);
}
