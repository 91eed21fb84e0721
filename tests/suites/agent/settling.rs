//! Writes whose outcome is unknown, and runs whose process went away.

use std::sync::atomic::{AtomicU32, Ordering};

use tokio::time::{sleep, timeout};
use tool_core::approval::{Grant, Page, Reason};
use tool_core::store::{AuditQuery, Commit, MemoryStore, Phase, Store, StoreError, Tenants};
use tool_core::testing::ScriptedModel;
use tool_core::{
    Actor, ApprovalError, CallStatus, Failure, Finding, ModelError, ModelErrorKind, Resume, RunStatus, Timestamp,
    UnsettledRun,
};
use tool_core_tests::desk;
use tool_core_tests::stores::SaveWhole;

use crate::approvals::approve;
use crate::office::SECOND;
use crate::{MAIL, Rig, answered, calls, refusal, statuses};

const HANGING_MAIL: (&str, &str) = ("send_mail", r#"{"number":2,"ending":"hang"}"#);
const LAST_MAIL: (&str, &str) = ("send_mail", r#"{"number":3}"#);

impl Rig {
    async fn unsettled(&self) -> Vec<UnsettledRun> {
        self.agent.unsettled(&desk::owner(), &Page::new()).await.unwrap().runs
    }

    fn settle(&self, run: &UnsettledRun, finding: Finding) -> Resume {
        self.agent.settle(run.run(), run.digest(), &Actor::admin("operator"), finding)
    }
}

fn three_mails() -> ScriptedModel {
    ScriptedModel::new().then(calls(&[MAIL, HANGING_MAIL, LAST_MAIL])).then_say("Done.")
}

#[tokio::test(start_paused = true)]
async fn a_write_that_times_out_is_unknown_to_the_model_and_waits_for_an_operator() {
    let rig = Rig::new(three_mails());
    let (pending, start) = (rig.suspend().await, tokio::time::Instant::now());
    assert!(rig.unsettled().await.is_empty());
    let outcome = approve(&rig.agent, &pending).await.unwrap();
    assert_eq!((outcome.status(), start.elapsed().as_secs()), (RunStatus::Incomplete, 30));
    assert!(answered(&rig.model.requests()[1].conversation)[1].1.text().starts_with("Outcome unknown"));

    let run = rig.unsettled().await.remove(0);
    let writes: Vec<_> =
        run.unknown_writes().iter().map(|write| (write.tool(), write.arguments().contains("hang"))).collect();
    assert_eq!((run.phase(), run.owner(), writes), (Phase::Unsettled, Some("owner"), vec![("send_mail", true)]));
    assert_eq!(rig.store.purge(&Tenants::All, run.saved().plus(SECOND)).await.unwrap(), 0);
    assert_eq!(
        refusal(rig.agent.settle(run.run(), run.digest(), &Actor::user("stranger"), Finding::Applied).await),
        ApprovalError::NotPending
    );
    assert_eq!(
        refusal(rig.agent.settle(run.run(), "stale", &desk::owner(), Finding::Applied).await),
        ApprovalError::WrongDigest
    );

    assert_eq!(rig.settle(&run, Finding::Applied).await.unwrap().status(), RunStatus::Finished);
    assert_eq!(refusal(rig.settle(&run, Finding::Applied).await), ApprovalError::NotPending);
    assert_eq!((rig.unsettled().await.len(), rig.journal.entries().len()), (0, 3));
    let settled = rig.store.audit(&AuditQuery::default()).await.unwrap().pop().unwrap().1;
    assert_eq!(
        (settled.kind.as_str(), settled.actor.as_deref(), settled.detail.as_deref()),
        ("settled", Some("operator"), Some("applied"))
    );
    assert_eq!(rig.store.purge(&Tenants::All, Timestamp::now().plus(SECOND)).await.unwrap(), 1);
}

#[tokio::test(start_paused = true)]
async fn cancelling_during_a_write_leaves_it_unknown_and_starts_no_other() {
    let rig = Rig::new(three_mails());
    let outcome = approve(&rig.agent, &rig.suspend().await).cancel_on(sleep(SECOND)).await.unwrap();
    assert_eq!(statuses(outcome.conversation()), [CallStatus::Ok, CallStatus::OutcomeUnknown, CallStatus::NotRun]);
    assert_eq!((outcome.status(), rig.unsettled().await.len()), (RunStatus::Cancelled, 1));
}

#[tokio::test(start_paused = true)]
async fn settling_a_crashed_run_repeats_nothing_and_finishes_the_rest() {
    let findings = [
        (Finding::Applied, CallStatus::Ok),
        (Finding::NotApplied, CallStatus::Interrupted),
        (Finding::Unknown, CallStatus::OutcomeUnknown),
    ];
    for (finding, status) in findings {
        let rig = Rig::new(three_mails());
        let pending = rig.suspend().await;
        timeout(SECOND, approve(&rig.agent, &pending)).await.unwrap_err();
        assert_eq!(refusal(approve(&rig.agent, &pending).await), ApprovalError::NotPending);

        let run = rig.unsettled().await.remove(0);
        assert_eq!((run.phase(), run.unknown_writes().len()), (Phase::Running, 1));
        let outcome = rig.settle(&run, finding).await.unwrap();
        assert_eq!(statuses(outcome.conversation()), [CallStatus::Ok, status, CallStatus::Ok]);
        assert_eq!(rig.journal.entries(), ["mail 1 as owner", "mail 2 as owner", "mail 3 as owner"]);
        assert!(rig.unsettled().await.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn an_approval_that_lapsed_before_the_settling_waits_again() {
    let rig = Rig::new(three_mails());
    timeout(SECOND, approve(&rig.agent, &rig.suspend().await)).await.unwrap_err();
    let mut stored = rig.store.load(rig.unsettled().await[0].run()).await.unwrap().unwrap();
    (stored.head, stored.row.revision) =
        (stored.head.replace(r#""expires":"#, r#""expires":-"#), stored.row.revision + 1);
    assert!(rig.store.save(&stored).await.unwrap());
    let outcome = rig.settle(&rig.unsettled().await[0], Finding::Applied).await.unwrap();
    let again = outcome.pending().unwrap();
    assert_eq!((again.calls()[0].reason(), rig.journal.entries().len()), (Reason::Lapsed, 2));
    assert!(approve(&rig.agent, again).await.is_ok());
    assert_eq!(rig.journal.entries()[2], "mail 3 as owner");
}

#[tokio::test(start_paused = true)]
async fn a_live_process_that_is_taken_over_starts_no_further_write() {
    let rig = Rig::new(three_mails());
    let slow = tokio::spawn(approve(&rig.agent, &rig.suspend().await).into_future());
    sleep(SECOND).await;
    assert!(rig.settle(&rig.unsettled().await[0], Finding::Unknown).await.is_ok());
    let before = rig.store.audit(&AuditQuery::default()).await.unwrap().len();
    assert!(matches!(slow.await.unwrap().unwrap_err().failure(), Failure::TakenOver));
    assert_eq!(rig.journal.entries().len(), 3);
    let trail = rig.store.audit(&AuditQuery::default()).await.unwrap();
    let added = Vec::from_iter(trail[before..].iter().map(|(_, record)| record.kind));
    assert_eq!(added, [tool_core::AuditKind::WriteEnded], "the trail learns how the slow write ended");
}

#[tokio::test(start_paused = true)]
async fn settling_a_run_that_waits_again_leaves_it_waiting() {
    let rig = Rig::new(ScriptedModel::new().then(calls(&[HANGING_MAIL])).then(calls(&[LAST_MAIL])).then_say("Done."));
    let again = approve(&rig.agent, &rig.suspend().await).await.unwrap().pending().unwrap().clone();
    assert_eq!(rig.agent.purge(&Actor::admin("boss"), Timestamp::now().plus(SECOND)).await.unwrap(), 0);
    assert_eq!(rig.agent.pending(&desk::owner(), &Page::new()).await.unwrap().runs, std::slice::from_ref(&again));
    let outcome = rig.settle(&rig.unsettled().await[0], Finding::NotApplied).await.unwrap();
    assert_eq!((outcome.pending(), rig.unsettled().await.len(), rig.journal.entries().len()), (Some(&again), 0, 1));
    assert!(approve(&rig.agent, &again).await.is_ok());
}

#[tokio::test]
async fn a_provider_failure_keeps_a_resumed_run_but_ends_any_other() {
    let down = || ModelError::new(ModelErrorKind::Status(401), "scripted");
    let rig = Rig::new(ScriptedModel::new().then(calls(&[MAIL])).then_fail(down()).then_say("Done."));
    approve(&rig.agent, &rig.suspend().await).await.unwrap_err();
    let outcome = rig.settle(&rig.unsettled().await[0], Finding::Unknown).await.unwrap();
    assert_eq!((outcome.answer(), rig.journal.entries().len()), (Some("Done."), 1));

    let rig = Rig::new(ScriptedModel::new().then(calls(&[MAIL])).then_fail(down()));
    let run = rig.agent.run(desk::caller("local"), "Go.").with_grant(Grant::new("send_mail").pin("number", 1));
    let failed = run.await.unwrap_err();
    assert_eq!(rig.store.load(failed.run()).await.unwrap().unwrap().row.phase, Phase::Ended);
}

/// Fails its `n`th save, and yields before each, so that concurrent decisions interleave.
pub struct Flaky(pub MemoryStore, pub AtomicU32);

impl Store for Flaky {
    async fn commit(&self, commit: &Commit) -> Result<bool, StoreError> {
        tokio::task::yield_now().await;
        if self.1.fetch_sub(1, Ordering::Relaxed) == 1 {
            Err(StoreError::new("disk full"))
        } else {
            self.0.commit(commit).await
        }
    }

    tool_core_tests::pass_on!(load, list, count, renew, load_thread, threads, thread_changed, purge, audit, record);
}

#[tokio::test]
async fn a_write_whose_intent_cannot_be_stored_does_not_run() {
    // The saves: the decision with the intent, and the result.
    for (failing_save, results) in [(1, None), (2, Some(CallStatus::Ok))] {
        let rig = Rig::new(ScriptedModel::new().then(calls(&[MAIL])));
        let flaky = rig.agent.clone().with_store(Flaky(rig.store.clone(), AtomicU32::new(failing_save)));
        let error = approve(&flaky, &rig.suspend().await).await.unwrap_err();
        assert_eq!(error.to_string(), "run store: disk full");
        assert_eq!(error.into_conversation().map(|conversation| statuses(&conversation)[0]), results);
        assert_eq!(rig.journal.entries().len(), usize::from(failing_save == 2));
        assert_eq!(rig.unsettled().await.len(), usize::from(failing_save > 1));
    }
}

#[tokio::test]
async fn two_decisions_that_both_read_the_pending_run_yield_one() {
    let rig = Rig::new(ScriptedModel::new().then(calls(&[MAIL])).then_say("Done."));
    let (pending, agent) =
        (rig.suspend().await, rig.agent.clone().with_store(Flaky(rig.store.clone(), AtomicU32::new(0))));
    let (first, second) =
        futures_util::future::join(approve(&agent, &pending).into_future(), approve(&agent, &pending).into_future())
            .await;
    assert_eq!((first.is_ok(), refusal(second), rig.journal.entries().len()), (true, ApprovalError::NotPending, 1));
}

#[tokio::test(start_paused = true)]
async fn a_finding_cannot_land_on_a_later_write() {
    let rig = Rig::new(ScriptedModel::new().then(calls(&[HANGING_MAIL, HANGING_MAIL])));
    let _alive = tokio::spawn(approve(&rig.agent, &rig.suspend().await).into_future());
    sleep(SECOND).await;
    let during_the_first = rig.unsettled().await.remove(0);
    sleep(30 * SECOND).await;
    assert_eq!(refusal(rig.settle(&during_the_first, Finding::Applied).await), ApprovalError::WrongDigest);
}

#[tokio::test(start_paused = true)]
async fn a_settling_that_stops_midway_can_be_settled_again() {
    let rig = Rig::new(three_mails());
    timeout(SECOND, approve(&rig.agent, &rig.suspend().await)).await.unwrap_err();
    let run = rig.unsettled().await.remove(0);
    // Its first save takes the run over, and its second would start the last mail.
    let flaky = rig.agent.clone().with_store(Flaky(rig.store.clone(), AtomicU32::new(2)));
    flaky.settle(run.run(), run.digest(), &desk::owner(), Finding::Applied).await.unwrap_err();
    assert!(rig.settle(&rig.unsettled().await[0], Finding::Unknown).await.is_ok());
    assert_eq!(rig.journal.entries().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_run_that_the_policy_could_not_continue_is_not_settled() {
    let rig = Rig::new(three_mails());
    timeout(SECOND, approve(&rig.agent, &rig.suspend().await)).await.unwrap_err();
    let run = rig.unsettled().await.remove(0);
    rig.gate.replace_policy(tool_core::Policy::new()).unwrap();
    assert!(matches!(refusal(rig.settle(&run, Finding::Applied).await), ApprovalError::UnknownConfiguration(_)));
    assert_eq!(rig.unsettled().await, [run]);
}
