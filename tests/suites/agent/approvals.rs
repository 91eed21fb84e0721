//! Suspending a run and resuming it, whatever changes in between.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::approval::Page;
use tool_core::context::Context;
use tool_core::prelude::*;
use tool_core::store::{AuditQuery, Phase, Store};
use tool_core::testing::ScriptedModel;
use tool_core::{
    Actor, Agent, ApprovalError, CallStatus, Conversation, DataClass, Failure, Gate, PendingRun, Resume, RunStatus,
    Timestamp, TrustZone, Verdict,
};
use tool_core_tests::desk::{self, SECRET};
use tool_core_tests::stores::SaveWhole;

use crate::{MAIL, READ, Rig, answered, calls, refusal, statuses, stored_text};

fn mailing() -> ScriptedModel {
    ScriptedModel::new().then(calls(&[READ, MAIL])).then_say("Done.")
}

pub fn approve(agent: &Agent, pending: &PendingRun) -> Resume {
    agent.approve(pending.run(), pending.digest(), &desk::owner())
}

#[tokio::test]
async fn a_run_suspends_before_any_call_and_resumes_in_another_agent() {
    let rig = Rig::new(ScriptedModel::new().then_call("read_secret", "").then(calls(&[READ, MAIL])));
    let pending = rig.suspend().await;
    assert_eq!(rig.journal.entries(), ["secret"]);
    assert_eq!((pending.owner(), pending.configuration()), (Some("owner"), "local"));
    assert_eq!((pending.label().class(), pending.calls().len()), (DataClass::SecretAdjacent, 1));
    assert!(pending.expires() > Timestamp::now().plus(Duration::from_secs(6 * 24 * 3600)));

    let (gate, journal) = desk::gate(desk::policy());
    let later = Agent::new(gate, ScriptedModel::new().then_say("Done.")).with_store(rig.store.clone());
    assert_eq!(later.pending(&desk::owner(), &Page::new()).await.unwrap().runs, std::slice::from_ref(&pending));
    let outcome = later.approve(pending.run(), pending.digest(), &Actor::admin("boss")).await.unwrap();
    assert_eq!((outcome.run(), outcome.answer()), (pending.run(), Some("Done.")));
    assert_eq!(journal.entries(), ["read 1", "mail 1 as owner"]);

    let trail = rig.store.audit(&AuditQuery::default()).await.unwrap();
    assert!(trail.iter().all(|(_, record)| record.run.as_deref() == Some(pending.run())));
    let kinds: Vec<_> = trail.iter().map(|(_, record)| record.kind.as_str()).collect();
    assert_eq!(kinds, ["called", "approvalRequested", "approved", "called", "called", "writeEnded"]);
}

#[tokio::test]
async fn a_callback_decides_without_a_store_and_is_checked_too() {
    let run = async |verdict: Verdict| {
        let (gate, journal) = desk::gate(desk::policy());
        let agent = Agent::new(gate, mailing()).with_approver(move |_| std::future::ready(verdict.clone()));
        let ended = agent.run(desk::caller("local"), "Go.").await;
        (ended, journal.entries().len(), agent.pending(&desk::owner(), &Page::new()).await.unwrap().runs.len())
    };
    assert!(matches!(run(Verdict::approve(&desk::owner())).await, (Ok(_), 2, 0)));
    assert!(matches!(run(Verdict::deny(&desk::owner(), "No.")).await, (Ok(_), 1, 0)));
    assert!(matches!(run(Verdict::approve(&Actor::anonymous())).await, (Err(_), 0, 1)));
    assert!(matches!(run(Verdict::deny(&Actor::user("stranger"), "")).await, (Err(_), 0, 1)));
}

#[tokio::test(start_paused = true)]
async fn cancelling_while_the_callback_waits_withdraws_the_request() {
    let rig = Rig::new(mailing());
    let run = rig.agent.clone().with_approver(|_| std::future::pending()).run(desk::caller("local"), "Go.");
    let outcome = run.cancel_on(tokio::time::sleep(Duration::from_secs(1))).await.unwrap();
    assert_eq!(
        (outcome.status(), statuses(outcome.conversation())),
        (RunStatus::Cancelled, vec![CallStatus::NotRun; 2])
    );
    assert!(rig.agent.pending(&desk::owner(), &Page::new()).await.unwrap().runs.is_empty());
}

#[tokio::test]
async fn a_tool_disabled_during_the_pause_is_refused() {
    let rig = Rig::new(mailing());
    let pending = rig.suspend().await;
    rig.gate.replace_policy(desk::policy().with_tool_switch("send_mail", false)).unwrap();
    assert_eq!(
        statuses(approve(&rig.agent, &pending).await.unwrap().conversation()),
        [CallStatus::Ok, CallStatus::Unavailable]
    );
}

#[tokio::test]
async fn a_zone_lowered_during_the_pause_refuses_the_call_and_the_send() {
    let rig = Rig::new(
        ScriptedModel::new().then_call("read_secret", "").then(calls(&[("read_secret", ""), MAIL])).then_say("Leaked."),
    );
    let pending = rig.suspend().await;
    rig.gate.replace_policy(desk::policy().with_provider("local", desk::provider(TrustZone::PrivateHosted))).unwrap();
    assert!(matches!(approve(&rig.agent, &pending).await.unwrap_err().failure(), Failure::SendRefused(_)));
    assert_eq!((rig.journal.entries(), rig.providers().len()), (vec!["secret".into(), "mail 1 as owner".into()], 2));
    assert_eq!(rig.store.load(pending.run()).await.unwrap().unwrap().row.phase, Phase::Ended);
}

#[tokio::test]
async fn a_write_switched_on_during_the_pause_is_neither_run_nor_offered() {
    let rig = Rig::new(
        ScriptedModel::new().then(calls(&[("clear_cache", ""), MAIL])).then_call("clear_cache", "").then_say("Done."),
    );
    let pending = rig.suspend().await;
    rig.gate.replace_policy(desk::policy().with_tool_switch("clear_cache", true)).unwrap();
    assert_eq!(approve(&rig.agent, &pending).await.unwrap().status(), RunStatus::Finished);
    assert_eq!(rig.journal.entries(), ["mail 1 as owner"]);
    assert!(rig.model.requests().iter().all(|request| !request.tools.contains("clear_cache")));
}

#[tokio::test]
async fn a_digest_fits_one_turn_of_one_run_once() {
    let rig = Rig::new((0..3).fold(ScriptedModel::new(), |model, _| model.then(calls(&[MAIL]))).then_say("Done."));
    let (first, twin) = (rig.suspend().await, rig.suspend().await);
    assert_eq!(
        refusal(rig.agent.approve(first.run(), twin.digest(), &desk::owner()).await),
        ApprovalError::WrongDigest
    );
    assert_eq!(refusal(rig.agent.deny(first.run(), "", &desk::owner(), "").await), ApprovalError::WrongDigest);

    // The model repeats the very same call, with the same id.
    let second = approve(&rig.agent, &first).await.unwrap().pending().unwrap().clone();
    assert_eq!(refusal(approve(&rig.agent, &first).await), ApprovalError::WrongDigest);
    assert_eq!(rig.journal.entries().len(), 1);
    assert!(approve(&rig.agent, &second).await.is_ok());
    assert_eq!(refusal(approve(&rig.agent, &second).await), ApprovalError::NotPending);
    assert_eq!(rig.journal.entries().len(), 2);
}

#[tokio::test]
async fn arguments_changed_in_the_store_void_the_digest_or_do_not_run() {
    for in_transcript in [false, true] {
        let rig = Rig::new(mailing());
        let pending = rig.suspend().await;
        let mut stored = rig.store.load(pending.run()).await.unwrap().unwrap();
        let copy = stored.entries.iter_mut().find(|it| it.transcript == in_transcript && it.body.contains("number"));
        let copy = copy.unwrap();
        copy.body = copy.body.replace(r#"number\":1"#, r#"number\":2"#);
        stored.row.revision += 1;
        assert!(rig.store.save(&stored).await.unwrap());

        let ended = approve(&rig.agent, &pending).await;
        assert!(!rig.journal.entries().contains(&"mail 2 as owner".to_owned()));
        if !in_transcript {
            assert_eq!(refusal(ended), ApprovalError::WrongDigest);
        }
    }
}

#[tokio::test]
async fn a_supplied_history_approves_nothing() {
    let rig = Rig::new(mailing().then(calls(&[MAIL])));
    let history = approve(&rig.agent, &rig.suspend().await).await.unwrap().into_conversation();
    let history: Conversation = serde_json::from_str(&serde_json::to_string(&history).unwrap()).unwrap();
    assert_eq!(rig.agent.run(desk::caller("local"), history).await.unwrap().status(), RunStatus::Suspended);
    assert_eq!(rig.journal.entries(), ["read 1", "mail 1 as owner"]);
}

#[tokio::test]
async fn an_expired_request_can_only_be_denied() {
    let rig = Rig::with(desk::policy(), |limits| limits.approval_lifetime = Duration::ZERO, mailing());
    let pending = rig.suspend().await;
    assert_eq!(refusal(approve(&rig.agent, &pending).await), ApprovalError::Expired);
    let outcome = rig.agent.deny(pending.run(), pending.digest(), &desk::owner(), "Too late.").await.unwrap();
    assert!(answered(&rig.model.requests()[1].conversation)[1].1.text().ends_with("Too late."));
    assert_eq!(statuses(outcome.conversation()), [CallStatus::Ok, CallStatus::NotApproved]);
    let trail = rig.store.audit(&AuditQuery::default()).await.unwrap();
    assert_eq!(trail[1].1.kind.as_str(), "approvalDenied");
}

/// Send a mail.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, name = "send_mail", effect = NonIdempotentWrite, permission = "mail")]
#[data_class(EditorContent)]
struct SendMailToAll {
    /// How many people get it.
    number: u32,
}

impl Run for SendMailToAll {
    type State = NoState;
    type Output = u32;

    async fn call(self, _: Cx<'_, Self>) -> Result<u32, ToolError> {
        Ok(self.number)
    }
}

#[tokio::test]
async fn a_tool_redefined_during_the_pause_is_not_released() {
    registry! { REDEPLOYED for (): [SendMailToAll] }
    let rig = Rig::new(mailing());
    let pending = rig.suspend().await;
    let redeployed =
        Agent::new(Gate::new(&REDEPLOYED, (), desk::policy()).unwrap(), mailing()).with_store(rig.store.clone());
    let refused = refusal(approve(&redeployed, &pending).await);
    assert!(matches!(refused, ApprovalError::ToolChanged { tool, .. } if tool == "send_mail"));
    assert!(approve(&rig.agent, &pending).await.is_ok());
}

/// Book a slot.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = NonIdempotentWrite)]
#[data_class(EditorContent)]
struct Book {
    #[serde(default = "fresh_id")]
    id: u64,
}

fn fresh_id() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Ordering::Relaxed)
}

impl Run for Book {
    type State = NoState;
    type Output = u64;

    async fn call(self, _: Cx<'_, Self>) -> Result<u64, ToolError> {
        Ok(self.id)
    }
}

#[tokio::test]
async fn a_default_that_is_computed_anew_is_no_change_to_the_tool() {
    registry! { TOOLS for (): [Book] }
    let model = ScriptedModel::new().then_call("book", "{}").then_say("Done.");
    let agent = Agent::new(Gate::new(&TOOLS, (), desk::policy()).unwrap(), model);
    let suspended = agent.run(desk::caller("local"), "Go.").await.unwrap();
    let outcome = approve(&agent, suspended.pending().unwrap()).await.unwrap();
    assert_eq!(statuses(outcome.conversation()), [CallStatus::Ok]);
}

#[tokio::test]
async fn only_overseers_see_and_decide_and_a_refusal_leaves_the_run_pending() {
    let rig = Rig::new(mailing());
    let pending = rig.suspend().await;
    let approver = Actor::user("approver").with_permission(Actor::APPROVER);
    let seen = async |actor: &Actor| rig.agent.pending(actor, &Page::new()).await.unwrap().runs.len();
    for outsider in [Actor::anonymous(), Actor::user("stranger").with_permission("mail")] {
        assert_eq!(seen(&outsider).await, 0);
        for (run, digest) in [(pending.run(), pending.digest()), (pending.run(), "wrong"), ("no such run", "")] {
            assert_eq!(refusal(rig.agent.approve(run, digest, &outsider).await), ApprovalError::NotPending);
            assert_eq!(refusal(rig.agent.deny(run, digest, &outsider, "").await), ApprovalError::NotPending);
        }
    }
    let unpermitted = rig.agent.approve(pending.run(), pending.digest(), &approver).await;
    assert!(unpermitted.clone().unwrap_err().into_conversation().is_none());
    assert!(matches!(refusal(unpermitted), ApprovalError::NotPermitted { tool, .. } if tool == "send_mail"));
    for overseer in [&approver, &desk::owner(), &Actor::admin("boss")] {
        assert_eq!(seen(overseer).await, 1);
    }
    assert!(rig.agent.approve(pending.run(), pending.digest(), &approver.with_permission("mail")).await.is_ok());
    assert_eq!(rig.journal.entries(), ["read 1", "mail 1 as owner"]);
}

#[tokio::test]
async fn the_owners_rights_of_today_can_be_applied() {
    let rig = Rig::new(mailing());
    let pending = rig.suspend().await;
    let as_owner = |today: Actor| {
        let agent = rig.agent.clone().on_resume(move |_, _| std::future::ready(Ok((today.clone(), Context::new()))));
        agent.approve(pending.run(), pending.digest(), &Actor::admin("boss"))
    };
    assert_eq!(refusal(as_owner(Actor::admin("boss")).await), ApprovalError::NotTheOwner);
    assert_eq!(statuses(as_owner(Actor::user("owner")).await.unwrap().conversation())[1], CallStatus::Unavailable);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn of_many_concurrent_approvals_one_wins() {
    let rig = Rig::new(mailing());
    let pending = rig.suspend().await;
    let tasks: Vec<_> = (0..64).map(|_| tokio::spawn(approve(&rig.agent, &pending).into_future())).collect();
    let ends = futures_util::future::join_all(tasks).await.into_iter().map(Result::unwrap);
    let losers: Vec<_> = ends.filter(Result::is_err).map(refusal).collect();
    assert_eq!((losers, rig.journal.entries().len()), (vec![ApprovalError::NotPending; 63], 2));
}

#[tokio::test]
async fn outside_a_thread_the_conversation_is_dropped_at_the_end_and_a_plain_run_is_never_stored() {
    let rig = Rig::new(
        ScriptedModel::new().then_call("read_secret", "").then(calls(&[MAIL])).then_say("Done.").then_say("Hi."),
    );
    let pending = rig.suspend().await;
    let holds_secret = async || stored_text(&rig.store, pending.run()).await.contains(SECRET);
    assert!(holds_secret().await);
    assert_eq!(approve(&rig.agent, &pending).await.unwrap().conversation().messages().len(), 4);
    assert!(!holds_secret().await);

    let plain = rig.agent.run(desk::caller("local"), "Hi.").await.unwrap();
    assert!(rig.store.load(plain.run()).await.unwrap().is_none());
}

#[tokio::test]
async fn an_unreadable_run_is_reported_left_alone_and_hides_no_other() {
    let rig = Rig::new((0..205).fold(ScriptedModel::new(), |model, _| model.then(calls(&[MAIL]))));
    type Damage = fn(&str) -> String;
    let damages: [(Damage, &str); 5] = [
        (|state| state.replacen(r#""version":3"#, r#""version":4"#, 1), "upgrade tool-core"),
        (|state| state.replace(r#""rounds":1"#, &format!(r#""rounds":"{SECRET}""#)), "corrupt at line 1"),
        (|state| state.replace(r#""id":"owner""#, r#""id":"other""#), "contradict"),
        (|state| state.replace(r#""terms":"#, r#""lost":"#), "contradict"),
        (|state| state.replacen(r#""index":0"#, r#""index":1"#, 1), "contradict"),
    ];
    for (damage, words) in damages {
        let pending = rig.suspend().await;
        let mut stored = rig.store.load(pending.run()).await.unwrap().unwrap();
        (stored.head, stored.row.revision) = (damage(&stored.head), 2);
        assert!(rig.store.save(&stored).await.unwrap());
        let error = approve(&rig.agent, &pending).await.unwrap_err().to_string();
        assert!(error.contains(words) && !error.contains(SECRET), "{error}");
        assert_eq!(rig.store.load(pending.run()).await.unwrap(), Some(stored));
    }
    for _ in 0..200 {
        rig.suspend().await;
    }
    let listing = rig.agent.pending(&desk::owner(), &Page::new().with_limit(300)).await.unwrap();
    assert_eq!((listing.runs.len(), listing.unreadable.len()), (200, 5));
}

#[tokio::test]
async fn a_policy_without_the_runs_configuration_leaves_it_pending() {
    let rig = Rig::new(mailing());
    let pending = rig.suspend().await;
    rig.gate.replace_policy(tool_core::Policy::new()).unwrap();
    assert!(matches!(refusal(approve(&rig.agent, &pending).await), ApprovalError::UnknownConfiguration(_)));
    rig.gate.replace_policy(desk::policy()).unwrap();
    assert_eq!(statuses(approve(&rig.agent, &pending).await.unwrap().conversation()), [CallStatus::Ok; 2]);
}

#[tokio::test(start_paused = true)]
async fn cancelling_cuts_a_preview_short_and_asks_nobody() {
    let rig = Rig::new(ScriptedModel::new().then(calls(&[("send_mail", r#"{"number":14}"#), READ])));
    let (start, signal) = (tokio::time::Instant::now(), tokio::time::sleep(Duration::from_secs(1)));
    let outcome = rig.agent.run(desk::caller("local"), "Go.").cancel_on(signal).await.unwrap();
    assert_eq!((outcome.status(), start.elapsed().as_secs()), (RunStatus::Cancelled, 1));
    assert_eq!(statuses(outcome.conversation()), [CallStatus::NotRun; 2]);
}

#[tokio::test]
async fn an_agent_without_a_store_can_be_purged() {
    let agent = Agent::new(desk::gate(desk::policy()).0, mailing());
    assert!(agent.run(desk::caller("local"), "Go.").await.is_ok());
    assert_eq!(agent.purge(&Actor::admin("boss"), Timestamp::now().minus(Duration::from_secs(60))).await.unwrap(), 0);
    assert_eq!(agent.purge(&Actor::admin("boss"), Timestamp::now().plus(Duration::from_secs(60))).await.unwrap(), 1);
}
