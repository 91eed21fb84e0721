//! A chat that cannot fork, lose a turn or pay twice.

use std::time::Duration;

use serde_json::json;
use tokio::time::{sleep, timeout};
use tool_core::approval::{CallState, Page, Reason};
use tool_core::flow::Label;
use tool_core::history::Attachment;
use tool_core::store::{Store, ThreadKey};
use tool_core::testing::ScriptedModel;
use tool_core::thread::{Cursor, Steps, ThreadError};
use tool_core::{
    Actor, ApprovalError, AuditKind, Caller, Conversation, DataClass, Failure, Finding, ModelError, ModelErrorKind,
    Retry, RunStatus,
};
use tool_core_tests::shop::{caller, owner, reply, reviewer, waiting};

use crate::office::{RAN, SECOND, Site, Try, called_off_by, in_words, paying, plain, states};
use crate::refusal;

fn refused(status: u16) -> ModelError {
    ModelError::new(ModelErrorKind::Status(status), "scripted")
}

/// Keeps a run working for two seconds.
pub fn slow_to_answer() -> ScriptedModel {
    ScriptedModel::new().then_fail(refused(503).with_retry(Retry::After(2 * SECOND)))
}

fn paying_then_refusing() -> Site {
    Site::with(ScriptedModel::new().then(reply(&[paying(1)])).then_fail(refused(401)).then_say("It did."), |_| {})
}

async fn stored_thread(site: &Site) -> Option<String> {
    let key = ThreadKey { tenant: Some("acme".into()), owner: "u1".into(), name: "T-7".into() };
    site.store.load_thread(&key, 0).await.unwrap().map(|thread| thread.head + &thread.entries.concat())
}

/// The steps that come without a wait.
async fn drain(steps: &mut Steps) -> Vec<tool_core::thread::Step> {
    let mut seen = Vec::new();
    while let Ok(step) = timeout(SECOND, steps.next()).await {
        seen.push(step.unwrap().unwrap());
    }
    seen
}

#[tokio::test]
async fn each_message_goes_on_from_all_before_it_with_their_label_and_system_prompt() {
    let site = Site::new(&[&[plain("read_key")]]);
    assert_eq!((site.thread().read().await.unwrap().status(), site.story().await.len()), (None, 0));
    assert!(site.thread().with_system("Be brief.").send("One.").await.is_ok());
    assert_eq!(site.replica().thread().send("Two.").await.unwrap().answer(), Some("Done."));

    let first = ["busy", "user: One.", "calls read_key", "read_key: ok", "model: Done.", "finished"];
    assert_eq!(site.story().await, [&first[..], &["busy", "user: Two.", "model: Done.", "finished"]].concat());
    assert!(["Be brief.", "One.", "key-marker", "Two."].iter().all(|it| site.last_sent().contains(it)));
    let view = site.thread().read().await.unwrap();
    assert!(view.label().class() == DataClass::SecretAdjacent && !json!(view).to_string().contains("Be brief."));

    let outside = site.agent.thread(Caller::new(owner()).with_configuration("cloud"), "T-7");
    assert!(matches!(outside.send("Three.").await.unwrap_err().failure(), Failure::SendRefused(_)));
    assert_eq!((site.story().await.len(), site.model.requests().len()), (10, 3));
}

#[tokio::test]
async fn a_name_counts_within_its_owner_and_the_anonymous_actor_has_no_thread() {
    let site = Site::new(&[&[paying(1)]]);
    let pending = site.suspend_in_thread().await;
    for other in [Actor::admin("boss").in_tenant("acme"), Actor::user("u1"), Actor::user("u1").in_tenant("globex")] {
        let theirs = site.agent.thread(Caller::new(other.clone()).with_configuration("local"), "T-7");
        assert!(theirs.read().await.unwrap().steps().is_empty());
        assert!(site.agent.threads(&other, &Page::new()).await.unwrap().threads.is_empty());
        assert!(theirs.send("Mine.").await.is_ok() && !site.last_sent().contains("Go."));
        theirs.delete().await.unwrap();
    }
    assert_eq!(site.thread().read().await.unwrap().pending(), Some(&pending));

    let nobodys = site.agent.thread(Caller::new(Actor::anonymous()).with_configuration("local"), "T-7");
    assert!(matches!(nobodys.read().await, Err(ThreadError::Anonymous)) && nobodys.send("Hi.").await.is_err());
    for name in [String::new(), "x".repeat(257)] {
        assert!(matches!(site.agent.thread(caller(), name).read().await, Err(ThreadError::InvalidName)));
    }
}

#[tokio::test]
async fn a_provider_that_fails_after_a_payment_loses_no_turn_and_blocks_nothing() {
    let site = paying_then_refusing();
    let pending = site.suspend_in_thread().await;
    assert!(matches!(site.approve(&pending).await.unwrap_err().failure(), Failure::Model(_)));
    let view = site.thread().read().await.unwrap();
    assert_eq!((view.status(), states(view.receipt().unwrap())), (Some(RunStatus::Failed), vec![RAN]));
    assert!(site.unsettled().await.is_empty());

    assert_eq!(site.thread().send("Did that go through?").await.unwrap().answer(), Some("It did."));
    assert_eq!(crate::statuses(&site.model.requests()[2].conversation), [tool_core::CallStatus::Ok]);
    assert_eq!(site.ran(), ["pay 1"]);
}

#[tokio::test(start_paused = true)]
async fn a_run_goes_on_when_its_caller_has_gone() {
    let site = Site::with(slow_to_answer().then(reply(&[paying(1)])).then_say("Paid."), |_| {});
    let site = site.trying([Try::TakesFiveSeconds]);
    drop(site.thread().send("Pay.").events());
    sleep(3 * SECOND).await;
    timeout(SECOND, site.approve(&site.pending().await[0])).await.unwrap_err();
    sleep(5 * SECOND).await;
    assert_eq!(site.story().await[5..], ["pay: ok", "model: Paid.", "finished"]);
}

#[tokio::test]
async fn a_message_from_another_tab_withdraws_what_waits() {
    let site = Site::new(&[&[paying(150)]]);
    let pending = site.suspend_in_thread().await;
    assert_eq!(site.replica().thread().send("No, cancel that.").await.unwrap().status(), RunStatus::Finished);
    assert_eq!(refusal(site.approve(&pending).await), ApprovalError::NotPending);
    assert_eq!(
        site.story().await[3..8],
        ["suspended", "pay: notApproved", "withdrawn", "busy", "user: No, cancel that."]
    );
    assert_eq!((site.trail(&[AuditKind::Withdrawn]).await, site.ran().len()), (vec!["withdrawn pay u1".into()], 0));
}

#[tokio::test]
async fn a_message_that_races_an_approval_either_withdraws_the_call_or_knows_of_it() {
    for head_start in 0..8 {
        let site = Site::new(&[&[paying(150)]]);
        let pending = site.suspend_in_thread().await;
        let approval = tokio::spawn(site.approve(&pending).into_future());
        for _ in 0..head_start {
            tokio::task::yield_now().await;
        }
        let sent = site.replica().thread().send("No.").await.unwrap();
        let is_approved = approval.await.unwrap().is_ok();
        let story = site.story().await;
        assert_eq!((site.ran().len(), story.contains(&"pay: ok".into())), (is_approved.into(), is_approved));
        assert_eq!(story.contains(&"user: No.".into()), sent.status() != RunStatus::Busy, "{story:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn of_two_messages_at_once_one_runs_and_the_other_is_told_that_the_thread_is_busy() {
    let site = Site::with(slow_to_answer().then_say("Done."), |_| {});
    let (one, two) = (site.thread().send("One.").into_future(), site.replica().thread().send("Two.").into_future());
    let mut ends = [("user: One.", one.await.unwrap()), ("user: Two.", two.await.unwrap())];
    ends.sort_by_key(|(_, outcome)| outcome.status() == RunStatus::Busy);
    let [(taken, first), (_, second)] = ends;
    assert_eq!((first.status(), second.status(), second.run()), (RunStatus::Finished, RunStatus::Busy, first.run()));
    assert_eq!(site.story().await, ["busy", taken, "model: Done.", "finished"]);
}

#[tokio::test(start_paused = true)]
async fn a_key_that_was_used_starts_and_withdraws_nothing_and_gives_its_run() {
    let site = Site::with(slow_to_answer().then_say("First.").then(reply(&[paying(1)])), |_| {});
    let send = |text: &str, key: &str| site.replica().thread().send(text).with_key(key).into_future();
    let working = send("Hi.", "a");
    sleep(SECOND).await;
    assert_eq!(send("Hi.", "a").await.unwrap().status(), RunStatus::Busy);
    let (first, pending) = (working.await.unwrap(), waiting(send("Pay.", "b").await.unwrap()));

    let again = send("Hi.", "a").await.unwrap();
    assert_eq!((again.run(), again.status(), again.answer()), (first.run(), RunStatus::Finished, Some("First.")));
    assert_eq!(waiting(send("Pay.", "b").await.unwrap()), pending);
    assert!(matches!(send("Pay more.", "b").await.unwrap_err().failure(), Failure::KeyReused));
    assert_eq!((site.pending().await, site.model.requests().len()), (vec![pending], 3));
}

#[tokio::test(start_paused = true)]
async fn stopping_lets_a_running_write_end_and_calls_off_the_rest_in_the_owners_name_at_any_replica() {
    for is_elsewhere in [false, true] {
        let site = Site::new(&[&[paying(1), paying(2)]]).trying([Try::TakesFiveSeconds]);
        let pending = site.suspend_in_thread().await;
        let run = tokio::spawn(site.approve(&pending).into_future());
        sleep(SECOND).await;
        if is_elsewhere { site.replica().thread() } else { site.thread() }.stop().await.unwrap();

        let receipt = site.receipt(pending.run()).await;
        assert_eq!((receipt.status, &receipt.calls[0].state), (RunStatus::Cancelled, &RAN));
        assert_eq!(called_off_by(&receipt.calls[1].state), Some("u1"));
        assert_eq!((run.await.unwrap().unwrap().status(), site.ran().len()), (RunStatus::Cancelled, 1));
        assert_eq!(site.thread().send("Go on.").await.unwrap().status(), RunStatus::Finished);
    }
}

#[tokio::test(start_paused = true)]
async fn stopping_ends_the_wait_for_a_model_withdraws_a_question_and_is_nothing_to_an_idle_thread() {
    let site = Site::with(slow_to_answer().then(reply(&[paying(1)])), |_| {});
    site.thread().stop().await.unwrap();
    let run = site.thread().send("Hi.").into_future();
    sleep(SECOND).await;
    site.thread().stop().await.unwrap();
    assert_eq!(run.await.unwrap().status(), RunStatus::Cancelled);

    let pending = site.suspend_in_thread().await;
    site.thread().stop().await.unwrap();
    assert_eq!((site.receipt(pending.run()).await.status, site.pending().await.len()), (RunStatus::Withdrawn, 0));
}

#[tokio::test(start_paused = true)]
async fn after_a_crash_the_next_message_goes_on_and_an_unknown_write_only_makes_its_tool_ask() {
    let site = Site::new(&[&[paying(1), paying(2)], &[paying(1)]]).trying([Try::Hangs]);
    let crashed = site.suspend_in_thread().await;
    site.approve_and_die(&crashed).await;

    let granted = site.thread().send("Hello?").with_grant(tool_core::approval::Grant::new("pay").leave_open("cents"));
    let again = waiting(granted.await.unwrap());
    assert!(again.calls()[0].reason() == Reason::OutcomeUnknown && site.last_sent().contains("Outcome unknown"));
    let states = states(&site.receipt(crashed.run()).await);
    assert_eq!((&states[0], called_off_by(&states[1])), (&CallState::Unknown, Some("u1")));

    let left = site.unsettled().await.remove(0);
    assert!(site.agent.settle(left.run(), left.digest(), &reviewer("ann"), Finding::Applied).await.is_ok());
    assert_eq!(site.thread().read().await.unwrap().pending(), Some(&again));
}

#[tokio::test]
async fn after_a_write_of_an_ended_run_is_settled_the_model_still_knows_of_it_and_its_tool_still_asks() {
    for finding in [Finding::Applied, Finding::NotApplied] {
        let site = Site::new(&[&[paying(1)], &[], &[paying(1)]]).trying([Try::Doubtful]);
        assert_eq!(site.approve(&site.suspend_in_thread().await).await.unwrap().status(), RunStatus::Incomplete);
        let left = site.unsettled().await.remove(0);
        assert!(site.agent.settle(left.run(), left.digest(), &reviewer("ann"), finding).await.is_ok());
        let receipt = site.thread().read().await.unwrap().receipt().map(states).unwrap();
        assert!(matches!(receipt[..], [CallState::Settled { finding: found, .. }] if found == finding));

        let grant = tool_core::approval::Grant::new("pay").leave_open("cents");
        let again = waiting(site.thread().send("Again.").with_grant(grant).await.unwrap());
        assert_eq!(crate::statuses(&site.model.requests()[2].conversation), [tool_core::CallStatus::OutcomeUnknown]);
        assert_eq!((again.calls()[0].reason(), site.ran().len()), (Reason::OutcomeUnknown, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_process_that_was_taken_over_wakes_to_change_nothing() {
    let site = Site::with(slow_to_answer().then_say("From the worker.").then(reply(&[paying(1)])), |_| {});
    let grant = tool_core::approval::Grant::new("pay").leave_open("cents");
    let slow = site.thread().send("Hi.").with_grant(grant).into_future();
    sleep(SECOND).await;
    site.make_due(site.thread().read().await.unwrap().run().unwrap()).await;
    assert_eq!(site.replica().agent.work_until_idle().await.unwrap(), 1);

    assert!(matches!(slow.await.unwrap_err().failure(), Failure::TakenOver));
    assert_eq!(site.story().await, ["busy", "user: Hi.", "model: From the worker.", "finished"]);
    assert!(site.ran().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_working_run_renews_its_sign_of_life_and_work_leaves_it_alone() {
    let site = Site::new(&[&[paying(1)]]).trying([Try::TakesFiveSeconds]);
    let pending = site.suspend_in_thread().await;
    let run = tokio::spawn(site.approve(&pending).into_future());
    sleep(SECOND).await;
    site.make_due(pending.run()).await;
    assert!(!site.unsettled().await[0].is_alive());
    sleep(3 * SECOND).await;
    assert!(site.unsettled().await[0].is_alive());

    tokio::spawn(site.replica().agent.work());
    assert_eq!(run.await.unwrap().unwrap().status(), RunStatus::Finished);
}

#[tokio::test(start_paused = true)]
async fn a_run_that_a_worker_left_to_an_operator_does_not_block_its_thread() {
    let site = Site::new(&[&[paying(1)]]).trying([Try::Hangs]);
    site.approve_and_die(&site.suspend_in_thread().await).await;
    assert_eq!(site.agent.work_until_idle().await.unwrap(), 1);
    assert_eq!(site.thread().read().await.unwrap().status(), Some(RunStatus::Unsettled));

    assert_eq!(site.thread().send("Hello?").await.unwrap().status(), RunStatus::Finished);
    assert!(site.last_sent().contains("Outcome unknown"));
    assert_eq!((site.unsettled().await[0].unknown_writes().len(), site.ran().len()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_while_the_model_is_asked_hands_the_message_to_another_replica() {
    let site = Site::with(slow_to_answer().then_say("From the worker."), |_| {});
    let run = site.thread().send("Hi.").into_future();
    site.agent.shutdown(SECOND).await;
    assert_eq!(run.await.unwrap().status(), RunStatus::Postponed);
    assert_eq!(site.replica().agent.work_until_idle().await.unwrap(), 1);
    assert_eq!(site.story().await[2..], ["postponed", "busy", "model: From the worker.", "finished"]);
}

#[tokio::test(start_paused = true)]
async fn a_reader_who_comes_back_at_any_cursor_misses_no_step_and_sees_none_twice() {
    let site = Site::new(&[&[plain("read_issue"), paying(1)]]);
    let elsewhere = site.replica().thread();
    let mut from_before = elsewhere.watch(elsewhere.read().await.unwrap().cursor());
    let pending = site.suspend_in_thread().await;
    let mut steps = drain(&mut from_before).await;
    let (rest, _) = tokio::join!(drain(&mut from_before), site.approve(&pending).into_future());
    steps.extend(rest);
    let story = site.story().await;
    assert_eq!(Vec::from_iter(steps.iter().map(in_words)), story);

    for (index, step) in steps.iter().enumerate() {
        let rest = drain(&mut elsewhere.watch(step.cursor.to_string().parse().unwrap())).await;
        assert_eq!(Vec::from_iter(rest.iter().map(in_words)), story[index + 1..]);
    }
    let beyond = format!("{}0", steps.last().unwrap().cursor).parse().unwrap();
    assert!(matches!(elsewhere.watch(beyond).next().await, Some(Err(ThreadError::InvalidCursor))));
    assert!("no cursor".parse::<Cursor>().is_err());
}

#[tokio::test(start_paused = true)]
async fn a_thread_that_is_made_again_under_a_deleted_name_is_another() {
    let site = Site::new(&[&[plain("read_key")], &[paying(1)]]);
    let pending = waiting(site.thread().send("Old.").with_key("k").await.unwrap());
    let cursor = site.thread().read().await.unwrap().cursor();
    site.thread().delete().await.unwrap();
    assert_eq!((stored_thread(&site).await, refusal(site.approve(&pending).await)), (None, ApprovalError::NotPending));
    assert!(!crate::stored_text(&site.store, pending.run()).await.contains("key-marker"));
    assert!(matches!(states(&site.receipt(pending.run()).await)[..], [CallState::Withdrawn { .. }]));

    assert!(site.thread().send("New.").with_key("k").await.is_ok() && !site.last_sent().contains("Old."));
    assert_eq!(site.thread().read().await.unwrap().label().class(), DataClass::PublicContent);
    let mut stale = site.thread().watch(cursor);
    assert!(matches!(stale.next().await, Some(Err(ThreadError::Deleted))) && stale.next().await.is_none());
}

#[tokio::test]
async fn deleting_leaves_a_write_that_is_in_doubt_to_be_settled() {
    let site = Site::new(&[&[paying(1)]]).trying([Try::Doubtful]);
    assert!(site.approve(&site.suspend_in_thread().await).await.is_ok());
    site.thread().delete().await.unwrap();
    assert_eq!(site.purge_all().await, 0);
    let left = site.unsettled().await.remove(0);
    assert_eq!((left.thread(), left.unknown_writes()[0].arguments()), (Some("T-7"), r#"{"cents":1}"#));
    assert!(site.agent.settle(left.run(), left.digest(), &reviewer("ann"), Finding::Applied).await.is_ok());
    assert_eq!((stored_thread(&site).await, site.purge_all().await), (None, 1));
}

#[tokio::test]
async fn threads_are_listed_newest_first_in_pages() {
    let site = Site::with((0..4).fold(ScriptedModel::new(), |model, _| model.then_say("Done.")), |_| {});
    for name in ["a", "b.1", "c", "a"] {
        assert!(site.agent.thread(caller(), name).send(format!("About {name}")).await.is_ok());
        // Times are kept in milliseconds.
        sleep(Duration::from_millis(2)).await;
    }
    let (mut page, mut listed) = (Some(Page::new().with_limit(1)), Vec::new());
    while let Some(this) = page {
        let list = site.agent.threads(&owner(), &this).await.unwrap();
        page = list.next.map(|next| this.after(next));
        listed.extend(list.threads.into_iter().map(|it| format!("{}: {}, {}", it.name, it.title, it.status.unwrap())));
    }
    assert_eq!(listed, ["a: About a, finished", "c: About c, finished", "b.1: About b.1, finished"]);
    assert!(matches!(site.agent.threads(&owner(), &Page::new().with_tool("pay")).await, Err(ThreadError::Filtered)));
}

#[tokio::test(start_paused = true)]
async fn a_purge_takes_an_idle_thread_and_skips_one_with_a_release_that_has_not_ended() {
    let site = Site::new(&[&[paying(1)]]).trying([Try::Unsent; 3]);
    let postponed = site.approve(&site.suspend_in_thread().await).await.unwrap();
    assert!(site.agent.thread(caller(), "idle").send("Hi.").await.is_ok());
    assert_eq!(site.purge_all().await, 1);
    let left = site.agent.threads(&owner(), &Page::new()).await.unwrap().threads;
    assert_eq!(Vec::from_iter(left.iter().map(|it| (&*it.name, it.status))), [("T-7", Some(RunStatus::Postponed))]);

    assert!(site.thread().send("Never mind.").await.is_ok());
    assert_eq!(called_off_by(&site.receipt(postponed.run()).await.calls[0].state), Some("u1"));
    assert_eq!((site.purge_all().await, stored_thread(&site).await, site.ran().len()), (2, None, 0));
}

#[tokio::test]
async fn compaction_shortens_what_the_model_is_sent_and_not_what_the_owner_reads() {
    let model =
        (0..40).fold(ScriptedModel::new().then(reply(&[plain("read_key")])), |model, _| model.then_say("Short."));
    let site = Site::with(model, |limits| limits.context_tokens = Some(1000));
    for number in 0..6 {
        assert!(site.replica().thread().send(format!("marker-{number} {}", "x".repeat(1000))).await.is_ok());
    }
    let (story, sent) = (site.story().await, site.last_sent());
    assert!(story.contains(&"compacted".into()) && !sent.contains("marker-0") && sent.contains("marker-5"), "{sent}");
    assert_eq!(story.iter().filter(|step| step.starts_with("user: marker-")).count(), 6);
    assert_eq!(story.iter().filter(|step| *step == "model: Short.").count(), 6);
    assert_eq!(site.thread().read().await.unwrap().label().class(), DataClass::SecretAdjacent);
}

#[tokio::test]
async fn an_attachment_is_stored_once_is_sent_again_and_goes_with_its_thread() {
    let site = Site::new(&[&[paying(1)]]);
    let scan = Attachment::new("scan.pdf", Label::new(DataClass::EditorContent), b"%PDF-1.7 the scan").unwrap();
    let mut message = Conversation::new();
    message.push_user_with("See this.", [scan.clone()]);
    let pending = waiting(site.thread().send(message).await.unwrap());
    assert!(!crate::stored_text(&site.store, pending.run()).await.contains(scan.base64()));
    assert!(site.approve(&pending).await.is_ok() && site.thread().send("And?").await.is_ok());

    assert_eq!(stored_thread(&site).await.unwrap().matches(scan.base64()).count(), 1);
    assert!(site.last_sent().contains(scan.base64()) && site.thread().read().await.unwrap().label().is_tainted());
    site.thread().delete().await.unwrap();
    assert_eq!(stored_thread(&site).await, None);
}

#[tokio::test]
async fn a_message_that_could_never_be_sent_is_not_stored_and_withdraws_nothing() {
    let site = Site::new(&[&[paying(1)]]);
    let (pending, before) = (site.suspend_in_thread().await, site.story().await);
    for text in [" ".to_owned(), "x".repeat((4 << 20) + 1)] {
        assert!(matches!(site.thread().send(text).await.unwrap_err().failure(), Failure::InvalidSetting(_)));
    }
    assert!(site.thread().send("Hi.").with_grant(tool_core::approval::Grant::new("no_such_tool")).await.is_err());
    assert_eq!((site.story().await, site.pending().await), (before, vec![pending]));
}

/// A scripted provider that takes 20 KB at most.
struct Small;

impl tool_core::Model for Small {
    async fn send(&self, request: tool_core::ModelRequest<'_>) -> Result<tool_core::Reply, ModelError> {
        match json!(request.conversation()).to_string().len() > 20_000 {
            true => Err(ModelError::new(ModelErrorKind::ContextFull, "scripted")),
            false => Ok(tool_core::Reply::new("Fine.")),
        }
    }
}

#[tokio::test]
async fn a_message_that_overflows_the_context_fails_alone() {
    let thread = tool_core::Agent::new(Site::new(&[]).agent.gate().clone(), Small).thread(caller(), "T-7");
    assert!(thread.send("Hello.").await.is_ok());
    assert!(matches!(thread.send("x".repeat(100_000)).await.unwrap_err().failure(), Failure::Model(_)));
    assert_eq!(thread.send("Sorry.").await.unwrap().answer(), Some("Fine."));
}

#[tokio::test]
async fn an_exchange_adds_as_much_to_a_long_thread_as_to_a_short_one() {
    let site = Site::with((0..60).fold(ScriptedModel::new(), |model, _| model.then_say("Done.")), |_| {});
    let mut sizes = Vec::new();
    for _ in 0..60 {
        let run = site.thread().send("x".repeat(1000)).await.unwrap().run().to_owned();
        sizes.push((stored_thread(&site).await.unwrap().len(), crate::stored_text(&site.store, &run).await.len()));
    }
    let added = |index: usize| sizes[index].0 - sizes[index - 1].0 + sizes[index].1;
    assert!(added(59) <= added(5) + 10 && added(59) < 4000, "{sizes:?}");
}
