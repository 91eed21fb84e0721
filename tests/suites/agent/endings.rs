//! Every release has an ending, which the receipt and the trail show.

use std::collections::HashSet;

use tokio::time::{Instant, sleep};
use tool_core::approval::{CallState, Findings, Grant, Reason, ReleasedBy};
use tool_core::{Actor, ApprovalError, AuditKind, CallStatus, Failure, Finding, RunStatus, Verdict};
use tool_core_tests::shop::{self, caller, owner, reviewer, waiting};

use crate::office::{RAN, SECOND, Site, Try, called_off_by, paying, plain, saving, states};
use crate::{refusal, statuses};

#[tokio::test(start_paused = true)]
async fn a_write_whose_service_is_down_keeps_its_release_until_it_can_begin() {
    let site = Site::new(&[&[paying(1), paying(2)]]).trying([Try::Unsent; 3]);
    let outcome = site.approve(&site.suspend().await).await.unwrap();
    assert_eq!((outcome.status(), states(outcome.receipt())), (RunStatus::Postponed, vec![CallState::NotBegun; 2]));
    assert_eq!((site.ran().len(), site.purge_all().await, site.unsettled().await[0].released().len()), (0, 0, 2));

    site.make_due(outcome.run()).await;
    assert_eq!(site.replica().agent.work_until_idle().await.unwrap(), 1);
    let receipt = site.receipt(outcome.run()).await;
    assert_eq!((receipt.status, states(&receipt)), (RunStatus::Interrupted, vec![RAN; 2]));
    assert_eq!(site.ran(), ["pay 1", "pay 2"]);
    assert_eq!(site.model.requests().len(), 1, "outside a thread a worker asks no model");
}

#[tokio::test(start_paused = true)]
async fn a_short_outage_is_waited_out_in_the_same_process() {
    let site = Site::new(&[&[paying(1)]]).trying([Try::Unsent]);
    assert_eq!(site.approve(&site.suspend().await).await.unwrap().status(), RunStatus::Finished);
    assert_eq!(
        site.trail(&[AuditKind::Approved, AuditKind::NotBegun, AuditKind::WriteEnded]).await,
        ["approved pay ann", "notBegun pay u1", "writeEnded pay u1 ok"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_postponed_release_can_be_withdrawn_in_a_persons_name() {
    let site = Site::new(&[&[paying(1)]]).trying([Try::Unsent; 3]);
    let run = site.approve(&site.suspend().await).await.unwrap().run().to_owned();
    let ended = site.agent.withdraw(&run, &reviewer("bob")).await.unwrap();
    assert_eq!(called_off_by(&ended.receipt().calls[0].state), Some("bob"));
    assert_eq!((site.agent.work_until_idle().await.unwrap(), site.ran().len()), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn after_a_deploy_a_changed_tools_call_waits_again_and_the_others_keep_their_releases() {
    let site = Site::new(&[&[paying(1), paying(2), saving("a")]]).trying([Try::Hangs]);
    site.approve_and_die(&site.suspend().await).await;
    assert_eq!(site.trail(&[AuditKind::Approved]).await.len(), 3, "an approval is recorded when it is given");

    let next = site.redeployed();
    assert_eq!(next.agent.work_until_idle().await.unwrap(), 1);
    let left = next.unsettled().await.remove(0);
    assert_eq!((left.status(), left.unknown_writes().len(), left.released().len()), (RunStatus::Unsettled, 1, 2));
    let settled = next.agent.settle(left.run(), left.digest(), &reviewer("bob"), Finding::Applied).await.unwrap();
    assert_eq!(states(settled.receipt())[1..], [CallState::WaitsAgain, CallState::NotBegun]);
    assert_eq!(
        (site.trail(&[AuditKind::Lapsed]).await, next.purge_all().await),
        (vec!["lapsed pay u1 toolChanged".into()], 0)
    );

    let again = waiting(settled);
    assert_eq!((again.calls().len(), again.calls()[0].reason(), again.released().len()), (1, Reason::Lapsed, 1));
    assert_eq!(next.approve(&again).await.unwrap().status(), RunStatus::Finished);
    assert_eq!(site.ran(), ["pay 1", "pay 2 euros", "save a new"]);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_waits_again_as_it_did_before_does_not_take_the_earlier_digest() {
    let site = Site::new(&[&[paying(1)]]);
    let (mut pending, mut digests) = (site.suspend().await, HashSet::new());
    // Each approval reaches a process that is stopping, and the next one has the other version of the tool.
    for (stopping, next) in
        [(site.replica(), site.redeployed()), (site.redeployed(), site.replica()), (site.replica(), site.redeployed())]
    {
        stopping.agent.shutdown(SECOND).await;
        assert_eq!(stopping.approve(&pending).await.unwrap().status(), RunStatus::Postponed);
        assert_eq!(next.agent.work_until_idle().await.unwrap(), 1);
        pending = next.pending().await.remove(0);
        assert!(digests.insert(pending.digest().to_owned()));
    }
    assert!(site.ran().is_empty());
}

#[tokio::test(start_paused = true)]
async fn cancelling_calls_the_releases_off_in_the_name_of_whoever_resumed_the_run() {
    let site = Site::new(&[&[paying(1), paying(2)]]).trying([Try::Hangs]);
    let outcome = site.approve(&site.suspend().await).cancel_on(sleep(SECOND)).await.unwrap();
    let states = states(outcome.receipt());
    assert_eq!((&states[0], called_off_by(&states[1])), (&CallState::Unknown, Some("ann")));
    assert_eq!(site.trail(&[AuditKind::CalledOff]).await, ["calledOff pay ann cancelled"]);
}

#[tokio::test]
async fn a_release_that_the_gate_now_refuses_is_called_off_with_the_reason_and_its_run_is_incomplete() {
    let site = Site::new(&[&[paying(1), saving("a")]]);
    let pending = site.suspend().await;
    site.agent.gate().replace_policy(shop::policy().with_tool_switch("pay", false)).unwrap();
    let outcome = site.approve(&pending).await.unwrap();
    assert_eq!((outcome.status(), outcome.answer()), (RunStatus::Incomplete, Some("Done.")));
    assert!(
        matches!(&states(outcome.receipt())[..], [CallState::CalledOff { by: None, why }, CallState::Ran { .. }] if !why.is_empty())
    );
    assert_eq!(site.trail(&[AuditKind::CalledOff]).await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_lets_a_running_write_end_and_hands_the_rest_back() {
    let site = Site::new(&[&[paying(1), paying(2)]]).trying([Try::TakesFiveSeconds]);
    let (run, start) = (tokio::spawn(site.approve(&site.suspend_in_thread().await).into_future()), Instant::now());
    sleep(SECOND).await;
    site.agent.shutdown(20 * SECOND).await;
    assert_eq!(start.elapsed().as_secs(), 5, "it waits for the run, and no longer");
    let outcome = run.await.unwrap().unwrap();
    assert_eq!((outcome.status(), states(outcome.receipt())), (RunStatus::Postponed, vec![RAN, CallState::NotBegun]));

    assert_eq!(site.replica().agent.work_until_idle().await.unwrap(), 1);
    assert_eq!(site.ran(), ["pay 1", "pay 2"]);
    assert_eq!(
        site.story().await[4..],
        ["busy", "pay: ok", "postponed", "busy", "pay: ok", "model: Done.", "finished"]
    );
}

#[tokio::test(start_paused = true)]
async fn past_its_grace_a_shutdown_leaves_only_the_running_write_in_doubt() {
    let site = Site::new(&[&[paying(1), paying(2)]]).trying([Try::Hangs]);
    let run = tokio::spawn(site.approve(&site.suspend().await).into_future());
    sleep(SECOND).await;
    site.agent.shutdown(SECOND).await;
    let outcome = run.await.unwrap().unwrap();
    assert_eq!(states(outcome.receipt()), [CallState::Unknown, CallState::NotBegun]);

    site.replica().agent.work_until_idle().await.unwrap();
    assert_eq!(states(&site.receipt(outcome.run()).await), [CallState::Unknown, RAN]);
    assert_eq!(site.unsettled().await[0].unknown_writes().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_approval_that_reaches_a_stopping_process_is_kept_for_another_and_work_ends_there() {
    let site = Site::new(&[&[paying(1)]]);
    let (pending, worker) = (site.suspend().await, tokio::spawn(site.agent.work()));
    site.agent.shutdown(SECOND).await;
    worker.await.unwrap();
    assert_eq!((site.approve(&pending).await.unwrap().status(), site.ran().len()), (RunStatus::Postponed, 0));

    tokio::spawn(site.replica().agent.work());
    sleep(2 * SECOND).await;
    assert_eq!(site.ran(), ["pay 1"]);
}

#[tokio::test(start_paused = true)]
async fn an_idempotent_write_that_a_crash_hid_runs_again_with_its_key_once_its_timeout_has_passed() {
    let site = Site::new(&[&[saving("a"), saving("b")]]).trying([Try::Hangs]);
    let pending = site.suspend_in_thread().await;
    site.approve_and_die(&pending).await;

    let start = Instant::now();
    assert_eq!(site.agent.work_until_idle().await.unwrap(), 1);
    assert!(start.elapsed() > 15 * SECOND, "the first try could still have landed");
    let (receipt, keys) = (site.receipt(pending.run()).await, site.keys());
    assert_eq!((receipt.status, states(&receipt)), (RunStatus::Finished, vec![RAN; 2]));
    assert_eq!(site.ran(), ["save a new", "save a new", "save b new"]);
    assert!(keys[0] == keys[1] && keys[1] != keys[2], "{keys:?}");
}

#[tokio::test(start_paused = true)]
async fn an_idempotent_write_that_never_ends_clearly_is_left_to_a_person_after_three_tries() {
    for unclear in [Try::Doubtful, Try::Hangs] {
        let site = Site::new(&[&[saving("a")]]).trying([unclear; 9]);
        let outcome = site.approve(&site.suspend().await).await.unwrap();
        assert_eq!((outcome.status(), site.ran().len()), (RunStatus::Incomplete, 3), "{unclear:?}");
        assert_eq!(site.unsettled().await[0].unknown_writes()[0].tool(), "save");
    }
}

#[tokio::test(start_paused = true)]
async fn a_failure_on_a_later_try_does_not_clear_the_doubt_of_an_earlier_one() {
    let site = Site::new(&[&[saving("a")]]).trying([Try::Doubtful, Try::Fails]);
    let outcome = site.approve(&site.suspend().await).await.unwrap();
    assert_eq!((states(outcome.receipt()), site.ran().len()), (vec![CallState::Unknown], 2));
}

#[tokio::test(start_paused = true)]
async fn a_started_write_is_not_repeated_once_its_tool_no_longer_says_that_this_is_safe() {
    let site = Site::new(&[&[plain("stage")]]).trying([Try::Hangs]);
    site.approve_and_die(&site.suspend().await).await;
    site.redeployed().agent.work_until_idle().await.unwrap();
    assert_eq!((site.unsettled().await[0].unknown_writes()[0].tool(), site.ran().len()), ("stage", 1));
}

#[tokio::test]
async fn a_compound_write_is_unknown_if_a_part_is_even_when_its_body_ignores_that_and_no_grant_repeats_the_part() {
    let closing = ("close_issue", serde_json::json!({"bounty": 0}));
    let site = Site::new(&[&[closing], &[paying(1)]]).trying([Try::Works, Try::Doubtful]);
    let any_payment = tool_core::approval::Grant::new("pay").leave_open("cents");
    let first = waiting(site.thread().send("Go.").with_grant(any_payment).await.unwrap());
    let outcome = site.approve(&first).await.unwrap();
    assert_eq!(states(outcome.receipt())[0], CallState::Unknown);
    assert_eq!(waiting(outcome).calls()[0].reason(), Reason::OutcomeUnknown);
    assert_eq!(site.ran(), ["stage", "pay 0"]);
}

#[tokio::test]
async fn equal_calls_have_different_keys_within_a_reply_a_run_and_between_runs() {
    let site = Site::new(&[&[paying(1), paying(1)], &[paying(1)], &[], &[paying(1)]]);
    let second_round = waiting(site.approve(&site.suspend().await).await.unwrap());
    assert!(site.approve(&second_round).await.is_ok());
    assert!(site.approve(&site.suspend().await).await.is_ok());
    assert_eq!(HashSet::<_>::from_iter(site.keys()).len(), 4);
}

#[tokio::test]
async fn a_write_that_plainly_fails_has_ended_and_is_not_tried_again() {
    let site = Site::new(&[&[saving("a")]]).trying([Try::Fails]);
    let outcome = site.approve(&site.suspend().await).await.unwrap();
    assert_eq!(states(outcome.receipt()), [CallState::Ran { status: CallStatus::Failed }]);
    assert_eq!((outcome.status(), site.ran().len()), (RunStatus::Finished, 1));
}

#[tokio::test(start_paused = true)]
async fn an_outage_of_the_store_is_never_reported_as_success_and_work_finishes_the_turn() {
    let site = Site::new(&[&[saving("a")]]).trying([Try::TakesFiveSeconds]);
    site.line.set_cut(true);
    assert!(matches!(site.thread().send("Hello.").await.unwrap_err().failure(), Failure::Store(_)));
    assert!(site.model.requests().is_empty(), "a message is stored before the model is asked");

    site.line.set_cut(false);
    let pending = site.suspend_in_thread().await;
    let run = tokio::spawn(site.approve(&pending).into_future());
    sleep(SECOND).await;
    site.line.set_cut(true);
    assert!(matches!(run.await.unwrap().unwrap_err().failure(), Failure::Store(_)));

    site.line.set_cut(false);
    site.make_due(pending.run()).await;
    assert_eq!(site.agent.work_until_idle().await.unwrap(), 1);
    assert_eq!(site.receipt(pending.run()).await.status, RunStatus::Finished);
}

#[tokio::test]
async fn each_unknown_write_can_get_a_finding_of_its_own() {
    let site = Site::new(&[&[paying(1), paying(2)]]).trying([Try::Doubtful; 2]);
    assert_eq!(site.approve(&site.suspend().await).await.unwrap().status(), RunStatus::Incomplete);
    let left = site.unsettled().await.remove(0);
    let settle = |call| {
        let findings = Findings::from(Finding::Applied).except(call, Finding::NotApplied);
        site.agent.settle(left.run(), left.digest(), &reviewer("bob"), findings)
    };
    assert!(matches!(refusal(settle("no such call").await), ApprovalError::UnknownCall { .. }));

    let settled = settle(left.unknown_writes()[1].id()).await.unwrap();
    assert_eq!(site.trail(&[AuditKind::Settled]).await, ["settled pay bob applied", "settled pay bob notApplied"]);
    let stored = site.receipt(left.run()).await;
    assert!(matches!(stored.calls[1].state, CallState::Settled { finding: Finding::NotApplied, .. }));
    assert_eq!((&stored, site.unsettled().await.len()), (settled.receipt(), 0));
}

#[tokio::test(start_paused = true)]
async fn a_run_that_keeps_killing_its_process_is_given_up_and_shown_to_an_operator() {
    let site = Site::new(&[&[saving("a")]]).trying([Try::Hangs; 20]);
    let pending = site.suspend_in_thread().await;
    site.approve_and_die(&pending).await;
    for _ in 0..3 {
        let doomed = site.replica();
        tokio::spawn(doomed.agent.work());
        sleep(2 * SECOND).await;
        doomed.line.set_cut(true);
        doomed.agent.shutdown(std::time::Duration::ZERO).await;
        site.make_due(pending.run()).await;
    }
    assert!(site.trail(&[AuditKind::GivenUp]).await.is_empty());
    site.agent.work_until_idle().await.unwrap();
    assert_eq!(site.unsettled().await[0].status(), RunStatus::Unsettled);
    assert_eq!(site.trail(&[AuditKind::GivenUp]).await, ["givenUp u1 crashes"]);
    assert_eq!(site.agent.work_until_idle().await.unwrap(), 0);
}

#[tokio::test]
async fn a_receipt_says_who_decided_what_and_holds_no_result() {
    let site = Site::new(&[&[plain("read_issue"), saving("a"), paying(1)]]);
    let first = site.suspend().await;
    let (saved, paid) = (first.calls()[0].id(), first.calls()[1].id());
    let edit = site.agent.edit(first.run(), first.digest(), &reviewer("bob"), saved, r#"{"path":"b","text":"new"}"#);
    let edited = waiting(edit.await.unwrap());
    let verdict = Verdict::approve(&reviewer("ann")).denying(paid, "Paid already.");
    let outcome = site.agent.decide(edited.run(), edited.digest(), verdict).await.unwrap();
    assert_eq!(statuses(outcome.conversation()), [CallStatus::Ok, CallStatus::Ok, CallStatus::NotApproved]);

    let receipt = site.agent.receipt(first.run(), &reviewer("cy")).await.unwrap().unwrap();
    let [saved, paid] = &receipt.calls[..] else { panic!("{receipt:?}") };
    assert_eq!((&*saved.arguments, saved.preview.as_deref()), (r#"{"path":"b","text":"new"}"#, Some("old text of b")));
    assert_eq!((saved.edits[0].by.id(), &*saved.edits[0].before), (Some("bob"), r#"{"path":"a","text":"new"}"#));
    assert!(matches!(&saved.released_by, Some(ReleasedBy::Person(by)) if by.id() == Some("ann")));
    assert!(matches!(&paid.state, CallState::Denied { reason, .. } if reason == "Paid already."));
    assert!(!format!("{receipt:?}").contains("issue-marker"));

    assert!(site.agent.receipt(first.run(), &Actor::user("u2").in_tenant("acme")).await.unwrap().is_none());
    assert_eq!(site.purge_all().await, 1);
    assert!(site.agent.receipt(first.run(), &owner()).await.unwrap().is_none());
}

#[tokio::test]
async fn the_answer_of_a_run_that_someone_else_decided_keeps_until_its_owner_takes_it() {
    let site = Site::new(&[&[plain("read_issue"), paying(1)], &[], &[paying(2)]]);
    let outcome = site.approve(&site.suspend().await).await.unwrap();
    let (run, kept) = (outcome.run().to_owned(), ("Done.".to_owned(), outcome.answer_label()));
    assert!(kept.1.is_tainted());
    let take = async |run: &str, actor: Actor| site.agent.take_answer(run, &actor).await.unwrap();
    assert_eq!(take(&run, Actor::admin("boss").in_tenant("acme")).await, None);
    assert_eq!((take(&run, owner()).await, take(&run, owner()).await), (Some(kept), None));

    let own = site.suspend().await;
    assert!(site.agent.approve(own.run(), own.digest(), &owner()).await.is_ok());
    assert_eq!(take(own.run(), owner()).await, None, "the owner had it in the outcome");
}

#[tokio::test]
async fn continuing_a_conversation_withdraws_the_run_that_still_waits_and_tells_the_model() {
    let site = Site::new(&[&[paying(1)]]);
    let first = site.agent.run(caller(), "Pay.").await.unwrap();
    let pending = waiting(first.clone());
    let mut conversation: tool_core::Conversation =
        serde_json::from_str(&serde_json::to_string(first.conversation()).unwrap()).unwrap();
    conversation.push_user("No, don't.");

    // Sending it twice, as after a lost response, withdraws once.
    for _ in 0..2 {
        assert_eq!(site.agent.run(caller(), conversation.clone()).await.unwrap().status(), RunStatus::Finished);
    }
    assert_eq!(statuses(&site.model.requests()[1].conversation), [CallStatus::NotApproved]);
    assert_eq!(refusal(site.approve(&pending).await), ApprovalError::NotPending);
    assert_eq!(site.trail(&[AuditKind::Withdrawn]).await, ["withdrawn pay u1"]);
}

#[tokio::test]
async fn a_conversation_whose_run_was_decided_meanwhile_or_is_anothers_sends_nothing() {
    let site = Site::new(&[&[paying(1)]]);
    let first = site.agent.run(caller(), "Pay.").await.unwrap();
    let boss = tool_core::Caller::new(Actor::admin("boss").in_tenant("acme")).with_configuration("local");
    assert_eq!(refusal(site.agent.run(boss, first.conversation().clone()).await), ApprovalError::DecidedMeanwhile);

    assert!(site.approve(first.pending().unwrap()).await.is_ok());
    assert_eq!(refusal(site.agent.run(caller(), first.into_conversation()).await), ApprovalError::DecidedMeanwhile);
    assert_eq!((site.model.requests().len(), site.ran().len()), (2, 1));
}

#[tokio::test]
async fn an_old_conversation_does_not_withdraw_a_run_that_has_paid_since_and_waits_anew() {
    let site = Site::new(&[&[paying(1)], &[paying(2)]]);
    let first = site.agent.run(caller(), "Pay.").await.unwrap();
    let second = waiting(site.approve(first.pending().unwrap()).await.unwrap());
    assert_eq!(refusal(site.agent.run(caller(), first.into_conversation()).await), ApprovalError::DecidedMeanwhile);
    assert_eq!(site.pending().await[0].digest(), second.digest());
}

#[tokio::test]
async fn a_conversation_goes_on_after_its_run_was_withdrawn_whatever_earlier_turns_did() {
    let site = Site::new(&[&[paying(1)], &[paying(2)]]);
    let second = site.approve(&site.suspend().await).await.unwrap();
    assert!(site.agent.withdraw(second.run(), &owner()).await.is_ok());
    assert_eq!(site.agent.run(caller(), second.into_conversation()).await.unwrap().status(), RunStatus::Finished);
}

#[tokio::test(start_paused = true)]
async fn a_withdrawal_that_cannot_be_stored_is_the_stores_failure_and_the_run_still_waits() {
    let site = Site::new(&[&[paying(1)]]);
    let first = site.agent.run(caller(), "Pay.").await.unwrap();
    site.line.set_cut(true);
    let error = site.agent.run(caller(), first.into_conversation()).await.unwrap_err();
    assert!(matches!(error.failure(), Failure::Store(_)), "{error}");
    assert_eq!(site.pending().await.len(), 1);
}

#[tokio::test]
async fn a_denial_is_taken_without_the_owners_rights_and_the_released_call_beside_it_keeps() {
    let site = Site::new(&[&[plain("stage"), paying(1)]]);
    let pending = waiting(site.agent.run(caller(), "Go.").with_grant(Grant::new("stage")).await.unwrap());
    let cut_off = site.replica().agent.on_resume(|_, _| async { Err("the directory is down".into()) });
    let outcome = cut_off.deny(pending.run(), pending.digest(), &owner(), "No.").await.unwrap();
    assert_eq!((outcome.status(), site.ran().len()), (RunStatus::Postponed, 0));

    site.make_due(pending.run()).await;
    assert_eq!((site.agent.work_until_idle().await.unwrap(), site.ran()), (1, vec!["stage".to_owned()]));
}
