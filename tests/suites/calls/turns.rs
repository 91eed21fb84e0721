use tool_core::testing::block_on;
use tool_core::{
    Access, Actor, ApprovalError, CallStatus, Caller, Conversation, ConversationClass, DataClass, Effect, Limits,
    PendingTurn, ReadyTurn, Reply, ToolCall, Turn,
};
use tool_core_tests::desk::{self, Journal};
use tool_core_tests::history::answered;

use crate::accept;

const MAIL: (&str, &str) = ("send_mail", r#"{"number":1}"#);
const READ: (&str, &str) = ("read_page", r#"{"id":1}"#);

fn local() -> (Access, Journal) {
    let (gate, journal) = desk::gate(desk::policy());
    (gate.access(desk::caller("local")).unwrap(), journal)
}

pub fn pending(turn: Turn) -> PendingTurn {
    let Turn::NeedsApproval(pending) = turn else { panic!("nothing needs approval") };
    pending
}

fn ready(turn: Turn) -> ReadyTurn {
    let Turn::Ready(ready) = turn else { panic!("something needs approval") };
    ready
}

pub fn statuses(ready: ReadyTurn) -> Vec<CallStatus> {
    block_on(ready.run(&mut ConversationClass::new())).iter().map(|result| result.status()).collect()
}

#[test]
fn nothing_runs_until_the_turn_is_approved() {
    let (access, journal) = local();
    let mut class = ConversationClass::new();
    class.join("notes", DataClass::SourceCode);
    let calls =
        [READ, ("send_mail", r#""{\"number\":\"4\"}""#)].map(|(name, arguments)| ToolCall::new("", name, arguments));
    let pending = pending(block_on(block_on(access.offer(&class)).unwrap().accept(calls)));
    let shown: Vec<_> = pending
        .calls()
        .map(|call| (call.tool(), call.class(), call.effect(), call.arguments(), call.preview()))
        .collect();
    assert_eq!(
        shown,
        [(
            "send_mail",
            DataClass::EditorContent,
            Effect::NonIdempotentWrite,
            r#"{"number":4}"#,
            Some("Mail 4 from owner")
        )]
    );
    assert_eq!(pending.label().class(), DataClass::SourceCode);
    assert!(journal.entries().is_empty());

    assert_eq!(statuses(pending.approve(&Actor::admin("boss")).unwrap()), [CallStatus::Ok; 2]);
    assert_eq!(journal.entries(), ["read 1", "mail 4 as owner"]);
}

#[test]
fn nobody_is_asked_to_approve_an_invalid_or_withheld_call() {
    let turn = accept(&local().0, &[("send_mail", r#"{"number":-1}"#), ("clear_cache", "{}")]);
    assert_eq!(statuses(ready(turn)), [CallStatus::InvalidArguments, CallStatus::Unavailable]);
}

#[test]
fn arguments_can_ask_for_approval_and_a_broken_preview_does_not_waive_it() {
    let pending = pending(accept(&local().0, &[("read_page", r#"{"id":666}"#), ("send_mail", r#"{"number":13}"#)]));
    assert_eq!(pending.calls().map(|call| call.preview()).collect::<Vec<_>>(), [None, None]);
}

#[test]
fn only_an_overseer_who_may_use_the_write_can_release_it() {
    let (access, journal) = local();
    let approver = Actor::user("approver").with_permission(Actor::APPROVER);
    let mut turn = pending(accept(&access, &[MAIL]));
    let stranger = Actor::user("stranger").with_permission("mail");
    for (actor, oversees) in [(Actor::anonymous(), false), (stranger, false), (approver.clone(), true)] {
        let refused = turn.approve(&actor).unwrap_err();
        match refused.reason() {
            ApprovalError::NotPermitted { tool, .. } if oversees => assert_eq!(tool, "send_mail"),
            reason => assert_eq!((reason, oversees), (&ApprovalError::NotPending, false)),
        }
        assert!(refused.to_string().contains("approver") && !format!("{refused:?}").contains("number"));
        turn = refused.into_pending();
    }
    let turn = block_on(turn.deny(&Actor::user("stranger"), "")).unwrap_err().into_pending();
    assert_eq!(statuses(turn.approve(&approver.with_permission("mail")).unwrap()), [CallStatus::Ok]);
    assert_eq!(journal.entries(), ["mail 1 as owner"]);
}

#[test]
fn an_anonymous_caller_is_not_its_own_approver() {
    let (gate, _) = desk::gate(desk::policy().with_tool_switch("clear_cache", true));
    let turn = pending(accept(&gate.access(Caller::default()).unwrap(), &[("clear_cache", "{}")]));
    assert_eq!(turn.approve(&Actor::anonymous()).unwrap_err().reason(), &ApprovalError::NotPending);
}

#[test]
fn a_denial_carries_its_reason_and_spares_the_reads() {
    let (access, journal) = local();
    for (reason, text) in [("Wrong address.", " Their reason: Wrong address."), (" ", "")] {
        let turn = block_on(pending(accept(&access, &[MAIL, READ])).deny(&desk::owner(), reason)).unwrap();
        let results = block_on(turn.run(&mut ConversationClass::new()));
        assert_eq!(results[0].text(), format!("A person denied this call, so it did not run.{text}"));
        assert_eq!((results[0].status(), results[1].status()), (CallStatus::NotApproved, CallStatus::Ok));
    }
    assert_eq!(journal.entries(), ["read 1", "read 1"]);
}

#[test]
fn a_call_must_be_in_the_offer_and_still_be_allowed() {
    let (gate, journal) = desk::gate(desk::policy());
    let offer = block_on(gate.access(desk::caller("local")).unwrap().offer(&ConversationClass::new())).unwrap();
    assert_eq!(offer.tools().map(|tool| tool.name()).collect::<Vec<_>>(), ["read_page", "read_secret", "send_mail"]);
    gate.replace_policy(desk::policy().with_tool_switch("clear_cache", true)).unwrap();
    let calls = [("clear_cache", "{}"), MAIL].map(|(name, arguments)| ToolCall::new("", name, arguments));
    let approved = pending(block_on(offer.accept(calls))).approve(&desk::owner()).unwrap();
    gate.replace_policy(desk::policy().with_tool_switch("clear_cache", true).with_tool_switch("send_mail", false))
        .unwrap();
    assert_eq!(statuses(approved), [CallStatus::Unavailable; 2]);
    assert!(journal.entries().is_empty());
}

#[test]
fn reads_overlap_up_to_the_limit_and_writes_keep_their_place() {
    let (gate, journal) = desk::gate(desk::policy());
    let mut limits = Limits::default();
    limits.concurrent_reads = 2;
    let access = gate.with_limits(limits).access(desk::caller("local")).unwrap();
    let reads = [1, 2, 3, 4].map(|id| format!(r#"{{"id":{id},"ending":"yield"}}"#));
    let read = |index: usize| ("read_page", reads[index].as_str());
    let calls = [
        read(0),
        read(1),
        read(2),
        ("send_mail", r#"{"number":1,"ending":"yield"}"#),
        ("send_mail", r#"{"number":2}"#),
        read(3),
    ];
    let results =
        block_on(pending(accept(&access, &calls)).approve(&desk::owner()).unwrap().run(&mut ConversationClass::new()));
    let expected = [
        "read 1",
        "read 2",
        "done 1",
        "done 2",
        "read 3",
        "done 3",
        "mail 1 as owner",
        "mail 2 as owner",
        "read 4",
        "done 4",
    ];
    assert_eq!(journal.entries(), expected);
    let texts: Vec<_> = results.iter().map(|result| result.text()).collect();
    assert_eq!(texts, [r#"{"id":1}"#, r#"{"id":2}"#, r#"{"id":3}"#, "sent", "sent", r#"{"id":4}"#]);
}

#[test]
fn the_call_past_the_limit_is_answered_and_not_run() {
    let (access, journal) = local();
    let statuses = statuses(ready(accept(&access, &[READ; 33])));
    assert_eq!((statuses[31], statuses[32], journal.entries().len()), (CallStatus::Ok, CallStatus::NotRun, 32));
}

#[test]
fn a_panic_leaves_only_a_non_idempotent_write_unknown() {
    let (gate, _) = desk::gate(desk::policy().with_tool_switch("clear_cache", true));
    let calls = [("send_mail", r#"{"number":1,"ending":"panic"}"#), ("clear_cache", r#"{"ending":"panic"}"#), READ];
    let turn = pending(accept(&gate.access(desk::caller("local")).unwrap(), &calls)).approve(&desk::owner()).unwrap();
    assert_eq!(statuses(turn), [CallStatus::OutcomeUnknown, CallStatus::Failed, CallStatus::Ok]);
}

#[test]
fn a_non_idempotent_write_can_report_its_own_doubt() {
    let calls = [("send_mail", r#"{"number":1,"ending":"doubt"}"#), ("read_page", r#"{"id":1,"ending":"doubt"}"#)];
    let turn = pending(accept(&local().0, &calls)).approve(&desk::owner()).unwrap();
    assert_eq!(statuses(turn), [CallStatus::OutcomeUnknown, CallStatus::Failed]);
}

#[test]
fn the_application_learns_why_an_outcome_is_unknown() {
    let turn = pending(accept(&local().0, &[("send_mail", r#"{"number":1,"ending":"doubt"}"#)]));
    let result = block_on(turn.approve(&desk::owner()).unwrap().run(&mut ConversationClass::new())).remove(0);
    assert_eq!(result.cause().unwrap().to_string(), desk::SECRET);
}

#[test]
fn a_denials_reason_is_cut_just_past_the_cap() {
    const LEAD: &str = "A person denied this call, so it did not run. Their reason: ";
    for (bytes, is_cut) in [(50_000, false), (50_001, true)] {
        let turn = pending(accept(&local().0, &[MAIL]));
        let turn = block_on(turn.deny(&desk::owner(), &"x".repeat(bytes - LEAD.len()))).unwrap();
        let result = block_on(turn.run(&mut ConversationClass::new())).remove(0);
        assert!((49_990..=50_000).contains(&result.text().len()));
        assert_eq!(result.text().contains("bytes are left out here.]"), is_cut);
    }
}

#[test]
fn a_turn_does_not_answer_another_replys_calls() {
    for (id, name) in [("other id", "read_page"), ("same id", "read_secret")] {
        let ((access, journal), mut conversation) = (local(), Conversation::from("Go."));
        let other = Reply::new("").with_call(ToolCall::new(id, name, READ.1));
        block_on(ready(accept(&access, &[READ])).run_into(&mut conversation, other));
        assert!(answered(&conversation)[0].1.text().contains("did not pass this call on"));
        assert!(journal.entries().is_empty());
    }
}
