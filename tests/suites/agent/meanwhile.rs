//! Things that change between two steps of a call: the policy, a grant, the wish to stop.

use std::error::Error;
use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep};
use tool_core::approval::{CallState, Grant, Lasts};
use tool_core::context::Context;
use tool_core::testing::ScriptedModel;
use tool_core::{
    Agent, ApprovalError, AuditKind, AuditLog, AuditRecord, CallStatus, Gate, PendingRun, RunStatus, Verdict,
};
use tool_core_tests::desk;
use tool_core_tests::shop::{self, RULE_HANGS, Rig, caller, owner, reviewer, waiting};

use crate::office::{SECOND, Site, Try, called_off_by, paying, plain, saving, states};
use crate::{MAIL, calls, refusal, statuses};

/// Less than the wait before a call that could not begin is tried again.
const BETWEEN_TRIES: Duration = Duration::from_millis(100);

/// The owner approves a save, and after its first try the policy comes to demand a second person.
async fn lapsed_after(first: Try) -> (Site, PendingRun) {
    let site = Site::new(&[&[saving("a")]]).trying([first]);
    let pending = site.suspend().await;
    let approved = tokio::spawn(site.agent.approve(pending.run(), pending.digest(), &owner()).into_future());
    sleep(BETWEEN_TRIES).await;
    site.agent.gate().replace_policy(shop::policy().with_second_person("save")).unwrap();
    let again = waiting(approved.await.unwrap().unwrap());
    (site, again)
}

#[tokio::test(start_paused = true)]
async fn an_approved_call_that_waits_again_is_not_purged() {
    let (site, again) = lapsed_after(Try::Unsent).await;
    assert_eq!((states(&site.receipt(again.run()).await), site.purge_all().await), (vec![CallState::WaitsAgain], 0));
}

#[tokio::test(start_paused = true)]
async fn no_denial_withdrawal_or_edit_hides_a_try_that_may_have_taken_effect() {
    for denies in [true, false] {
        let ((site, again), bob) = (lapsed_after(Try::Doubtful).await, reviewer("bob"));
        let (run, digest, call) = (again.run(), again.digest(), &again.calls()[0]);
        let edited = site.agent.edit(run, digest, &bob, call.id(), r#"{"path":"b","text":""}"#).await;
        assert!(matches!(refusal(edited), ApprovalError::InvalidEdit { .. }));

        let ended = if denies { site.agent.deny(run, digest, &bob, "No.") } else { site.agent.withdraw(run, &bob) };
        let ended = ended.await.unwrap();
        assert_eq!(states(ended.receipt()), [CallState::Unknown]);
        assert_eq!(
            (statuses(ended.conversation()), site.unsettled().await.len()),
            (vec![CallStatus::OutcomeUnknown], 1)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_is_switched_off_after_a_doubtful_try_is_unknown_and_not_called_off() {
    let site = Site::new(&[&[saving("a")]]).trying([Try::Doubtful]);
    let approved = tokio::spawn(site.approve(&site.suspend().await).into_future());
    sleep(BETWEEN_TRIES).await;
    site.agent.gate().replace_policy(shop::policy().with_tool_switch("save", false)).unwrap();
    assert_eq!(states(approved.await.unwrap().unwrap().receipt()), [CallState::Unknown]);
    assert!(site.trail(&[AuditKind::CalledOff]).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_write_whose_grant_is_revoked_between_tries_is_owed_an_ending_only_if_a_try_is_in_doubt() {
    for first in [Try::Unsent, Try::Doubtful] {
        let site = Site::new(&[&[plain("stage")]]).trying([first]);
        let run = tokio::spawn(site.thread().send("Go.").with_grant(Grant::new("stage")).into_future());
        sleep(BETWEEN_TRIES).await;
        assert!(site.replica().thread().revoke(1).await.unwrap());
        let pending = waiting(run.await.unwrap().unwrap());
        // Its proposal was stored with the first try, before it had a preview.
        assert!(site.receipt(pending.run()).await.calls[0].preview.is_some());

        let before = states(&site.receipt(pending.run()).await);
        let after = states(site.agent.deny(pending.run(), pending.digest(), &owner(), "No.").await.unwrap().receipt());
        match first {
            Try::Unsent => assert!(matches!((&*before, &*after), ([CallState::Waits], [CallState::Denied { .. }]))),
            _ => assert_eq!((before, after), (vec![CallState::WaitsAgain], vec![CallState::Unknown])),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_approved_call_keeps_the_preview_that_was_approved_when_its_neighbour_waits_again() {
    let calls = [saving("a"), paying(1), plain("stage")];
    let site = Site::new(&[&calls]).trying([Try::TakesFiveSeconds]);
    let pending = site.suspend().await;
    let approved = tokio::spawn(site.agent.approve(pending.run(), pending.digest(), &owner()).into_future());
    sleep(SECOND).await;
    site.agent.gate().replace_policy(shop::policy().with_second_person("pay")).unwrap();
    let again = waiting(approved.await.unwrap().unwrap());
    assert_eq!((site.ran().len(), again.released()[0].preview.as_deref()), (1, Some("After 0 writes.")));
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_while_the_agents_approver_is_asked_leaves_the_run_waiting() {
    for grace in [Duration::ZERO, SECOND] {
        let site = Site::new(&[&[paying(1)]]);
        let agent = site.agent.clone().with_approver(|_| std::future::pending());
        let run = tokio::spawn(agent.run(caller(), "Go.").into_future());
        sleep(SECOND).await;
        agent.shutdown(grace).await;
        assert_eq!((run.await.unwrap().unwrap().status(), site.pending().await.len()), (RunStatus::Suspended, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_while_a_reply_is_assessed_suspends_its_run_and_withdraws_nothing() {
    for has_approver in [false, true] {
        let mut rig = Rig::new(&[&[("refund", json!({"cents": RULE_HANGS}))]]);
        if has_approver {
            rig.agent = rig.agent.with_approver(|_| std::future::pending());
        }
        let run = tokio::spawn(rig.run().into_future());
        sleep(SECOND).await;
        rig.agent.shutdown(Duration::ZERO).await;
        assert_eq!(states(run.await.unwrap().unwrap().receipt()), [CallState::Waits]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_does_not_start_before_the_write_ahead_of_it_has_ended() {
    let site = Site::new(&[&[paying(1), plain("read_file")]]).trying([Try::TakesFiveSeconds]);
    assert_eq!(site.approve(&site.suspend().await).await.unwrap().status(), RunStatus::Finished);
    assert_eq!(
        site.trail(&[AuditKind::Called, AuditKind::WriteEnded]).await,
        ["called pay u1", "writeEnded pay u1 ok", "called read_file u1"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_revocation_that_only_the_starting_commit_finds_keeps_the_body_from_beginning() {
    let site = Site::new(&[&[paying(1)]]).trying([Try::Unsent]);
    let run = site.thread().send("Go.").with_grant(Grant::new("pay").leave_open("cents"));
    // Another grant that still stands must not keep the revoked one alive.
    let run = tokio::spawn(run.with_grant(Grant::new("stage")).into_future());
    sleep(BETWEEN_TRIES).await;
    assert!(site.replica().thread().revoke(1).await.unwrap());
    assert_eq!((run.await.unwrap().unwrap().status(), site.ran().len()), (RunStatus::Suspended, 0));
}

#[tokio::test(start_paused = true)]
async fn a_grant_that_is_given_while_another_is_revoked_stands() {
    let site = Site::new(&[&[paying(1)], &[paying(2)]]);
    let pending =
        waiting(site.thread().send("Go.").with_grant(Grant::new("stage").lasts(Lasts::Thread)).await.unwrap());
    let slow = site.agent.clone().on_resume(|owner, _| async {
        sleep(SECOND).await;
        Ok((owner, Context::new()))
    });
    let verdict = Verdict::approve(&owner()).and_grant(Grant::new("pay").leave_open("cents"));
    let decided = tokio::spawn(slow.decide(pending.run(), pending.digest(), verdict).into_future());
    sleep(BETWEEN_TRIES).await;
    assert!(site.thread().revoke(1).await.unwrap());

    assert_eq!(decided.await.unwrap().unwrap().status(), RunStatus::Finished);
    assert_eq!((site.ran().len(), site.thread().read().await.unwrap().grants().len()), (2, 0));
}

#[tokio::test(start_paused = true)]
async fn another_replicas_stop_is_found_by_the_next_commit_or_else_the_next_sign_of_life() {
    for first in [Try::Unsent, Try::Doubtful] {
        let (site, start) = (Site::new(&[&[saving("a")]]).trying([first]), Instant::now());
        let run = tokio::spawn(site.approve(&site.suspend_in_thread().await).into_future());
        sleep(BETWEEN_TRIES).await;
        site.replica().thread().stop().await.unwrap();

        let outcome = run.await.unwrap().unwrap();
        assert_eq!((outcome.status(), site.keys().len()), (RunStatus::Cancelled, 1));
        assert!(start.elapsed() < 5 * SECOND);
        match first {
            Try::Unsent => assert_eq!(called_off_by(&states(outcome.receipt())[0]), owner().id()),
            _ => assert_eq!(
                (states(outcome.receipt()), site.trail(&[AuditKind::CalledOff]).await),
                (vec![CallState::Unknown], vec![])
            ),
        }
    }
}

#[tokio::test]
async fn of_two_runs_that_withdraw_one_waiting_run_at_once_only_one_does() {
    let site = Site::new(&[&[paying(1)]]);
    let mut conversation = site.agent.run(caller(), "Go.").await.unwrap().into_conversation();
    conversation.push_user("Never mind.");
    let go_on = || site.replica().agent.run(caller(), conversation.clone()).into_future();
    let (first, second) = futures_util::future::join(go_on(), go_on()).await;

    assert_eq!(site.trail(&[AuditKind::Withdrawn]).await, ["withdrawn pay u1"]);
    assert_eq!((first.unwrap().status(), refusal(second)), (RunStatus::Finished, ApprovalError::DecidedMeanwhile));
}

/// A log that does something when it is given a record of one kind.
struct At(AuditKind, Box<dyn Fn() -> Recorded + Send + Sync>);

type Recorded = Result<(), Box<dyn Error + Send + Sync>>;

impl AuditLog for At {
    async fn record(&self, record: &AuditRecord) -> Recorded {
        if record.kind == self.0 { self.1() } else { Ok(()) }
    }
}

/// The status after the owner has approved two mails, and how many were sent.
async fn two_mails(log: impl FnOnce(Gate) -> At) -> (RunStatus, usize) {
    let (gate, journal) = desk::gate(desk::policy());
    let model = ScriptedModel::new().then(calls(&[MAIL, MAIL])).then_say("Done.");
    let agent = Agent::new(gate.clone().with_audit(log(gate)), model);
    let pending = waiting(agent.run(desk::caller("local"), "Go.").await.unwrap());
    let outcome = agent.approve(pending.run(), pending.digest(), &desk::owner()).await.unwrap();
    (outcome.status(), journal.entries().len())
}

#[tokio::test(start_paused = true)]
async fn without_a_store_no_write_follows_one_whose_end_the_log_refused() {
    let log = |_| At(AuditKind::WriteEnded, Box::new(|| Err("the log is full".into())));
    assert_eq!(two_mails(log).await, (RunStatus::Incomplete, 1));
}

#[tokio::test(start_paused = true)]
async fn an_owners_approval_does_not_start_a_body_if_a_second_person_is_demanded_during_its_commit() {
    let log = |gate: Gate| {
        At(
            AuditKind::Called,
            Box::new(move || Ok(gate.replace_policy(desk::policy().with_second_person("send_mail"))?)),
        )
    };
    assert_eq!(two_mails(log).await, (RunStatus::Suspended, 0));
}
