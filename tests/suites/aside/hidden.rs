//! Where handles are shown, where they may go, and how long they last.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tool_core::approval::{Grant, Reason};
use tool_core::store::{AuditQuery, Store};
use tool_core::testing::ScriptedModel;
use tool_core::thread::{Cursor, Step, StepKind};
use tool_core::{
    AuditKind, CallStatus, Conversation, ConversationClass, DataClass, Event, Model, ModelError, ModelRequest, Reply,
    RunStatus,
};
use tool_core_tests::history::statuses;
use tool_core_tests::shop::{script, waiting};

use crate::mail::{BODY, CANARY, Rig, caller, owner};
use crate::{last_request, names_in, told, told_last};

pub fn read() -> (&'static str, Value) {
    ("inbox", json!({}))
}

#[tokio::test]
async fn a_strangers_fields_are_handles_and_a_write_takes_them_unasked() {
    let rig = Rig::new(&[&[read()], &[("add_note", json!({"text": "From {{hidden:1}}: {{hidden:3}}"}))]]);
    let outcome = rig.run().await;
    let shown = json!([
        {"id": 1, "from": "{{hidden:1}}", "body": "{{hidden:2}}"},
        {"id": 2, "from": "{{hidden:1}}", "body": "{{hidden:3}}"},
        {"id": 3, "from": "boss@example.org", "body": "{{hidden:4}}"},
    ]);
    assert_eq!(serde_json::from_str::<Value>(&told(outcome.conversation())[0]).unwrap(), shown);
    assert_eq!(rig.ran(), ["note : From CANARY@example.org: CANARY lunch"]);
    assert_eq!(told_last(&outcome), "7", "the result of a call whose types take its handles is not hidden");
    assert_eq!(
        (outcome.status(), outcome.conversation().label().class()),
        (RunStatus::Finished, DataClass::EditorContent)
    );
    rig.assert_nothing_leaked();

    let requests = rig.model.requests();
    assert_eq!((names_in(&requests[0].tools).len(), requests[0].conversation.system()), (10, None));
    assert_eq!(names_in(&requests[1].tools)[10..], ["reveal_hidden", "ask_about_hidden"]);
    assert!(requests[1].conversation.system().unwrap().contains("ask_about_hidden"));
    assert_eq!(outcome.conversation().system(), None);
}

#[tokio::test]
async fn calls_that_run_together_are_numbered_in_their_order() {
    let rig = Rig::new(&[&[("news", json!({})), ("channels", json!({})), ("news", json!({}))]]);
    assert_eq!(told(rig.run().await.conversation()), ["{{hidden:1}}", r#"["{{hidden:2}}"]"#, "{{hidden:3}}"]);
}

#[tokio::test]
async fn a_value_that_looks_like_a_handle_is_not_expanded_again() {
    let rig = Rig::new(&[&[read()], &[("add_note", json!({"text": "{{hidden:2}}"}))]]);
    let _finished = rig.agent.run(caller(), "What is {{hidden:1}}?").await.unwrap();
    assert_eq!(rig.ran(), [format!("note : {BODY}")]);
    rig.assert_nothing_leaked();
}

#[tokio::test]
async fn a_handle_where_no_type_takes_it_asks_and_the_approver_sees_who_wrote_what() {
    let rig = Rig::new(&[&[read()], &[("add_note", json!({"text": "Mine", "title": "Re: {{hidden:3}}"}))]]);
    let pending = waiting(rig.run().await);
    let call = &pending.calls()[0];
    assert_eq!(
        (call.reason(), call.arguments()),
        (Reason::HiddenText, r#"{"text":"Mine","title":"Re: CANARY lunch"}"#)
    );
    let parts: Vec<_> = call.hidden_parts().iter().map(|part| (&*part.argument, &*part.text, &*part.source)).collect();
    assert_eq!(parts, [("title", "CANARY lunch", "inbox")]);

    let outcome = rig.replica(rig.model.clone()).approve(pending.run(), pending.digest(), &owner()).await.unwrap();
    assert_eq!(
        (rig.ran(), told_last(&outcome)),
        (vec!["note Re: CANARY lunch: Mine".to_owned()], "{{hidden:5}}".to_owned())
    );
    rig.assert_nothing_leaked();
}

#[tokio::test]
async fn a_name_takes_one_whole_handle_of_its_type_and_a_sink_only_public_words() {
    let fetched = [("channels", json!({})), ("news", json!({})), read(), ("news", json!({"about": "{{hidden:2}}"}))];
    for (to, text, asks) in [
        ("{{hidden:1}}", "See {{hidden:2}}", false),
        ("{{hidden:1}}", "{{hidden:7}}", false),
        ("{{hidden:1}}", "{{hidden:8}}", true),
        ("{{hidden:1}}", "{{hidden:4}}", true),
        ("#{{hidden:1}}", "Hi", true),
        ("{{hidden:2}}", "Hi", true),
        ("{{hidden:3}}", "Hi", true),
    ] {
        let private_news = ("news", json!({"about": "{{hidden:4}}"}));
        let rig = Rig::new(&[
            &fetched[..3],
            &[fetched[3].clone(), private_news],
            &[("post", json!({"to": to, "text": text}))],
        ]);
        let outcome = rig.run().await;
        assert_eq!((outcome.pending().is_some(), rig.ran().is_empty()), (asks, asks), "{to} {text}");
    }
}

#[tokio::test]
async fn a_private_name_that_is_as_long_as_prose_or_has_lines_counts_as_words() {
    for (suffix, asks) in [("-2".to_owned(), false), ("s".repeat(250), true), ("\nPS".to_owned(), true)] {
        let posting = ("post", json!({"to": "{{hidden:1}}", "text": "Hi"}));
        let rig = Rig::new(&[&[("channels", json!({"suffix": suffix}))], &[posting]]);
        assert_eq!(rig.run().await.pending().is_some(), asks, "{suffix}");
    }
}

#[tokio::test]
async fn a_public_tools_words_are_not_public_if_its_sub_agent_has_read_something_private() {
    for (source, asks) in [("page", false), ("inbox", true)] {
        let posting = ("post", json!({"to": "team", "text": "{{hidden:1}}"}));
        let rig = Rig::new(&[&[("research", json!({}))], &[(source, json!({}))], &[], &[posting]]);
        let reason = rig.run().await.pending().map(|pending| pending.calls()[0].reason());
        assert_eq!((reason, rig.ran().is_empty()), (asks.then_some(Reason::HiddenText), asks), "{source}");
    }
}

#[tokio::test]
async fn a_grant_is_matched_against_the_real_values() {
    for (pin, asks) in [("CANARY lunch", false), ("{{hidden:3}}", true)] {
        let rig = Rig::new(&[&[read()], &[("fetch", json!({"url": "{{hidden:3}}"}))]]);
        let outcome = rig.agent.run(caller(), "Go.").with_grant(Grant::new("fetch").pin("url", pin)).await.unwrap();
        assert_eq!(outcome.pending().is_some(), asks);
    }
}

#[tokio::test]
async fn an_unknown_handle_and_one_of_another_conversation_are_errors() {
    let write = [("add_note", json!({"text": "{{hidden:3}}"}))];
    let model = script(&[&[read()], &[("add_note", json!({"text": "{{hidden:5}}"}))], &[], &write]);
    let rig = Rig::with(|_| {}, model);
    for outcome in [rig.run().await, rig.run().await] {
        assert_eq!(statuses(outcome.conversation()).pop(), Some(CallStatus::InvalidArguments));
        assert!(told_last(&outcome).contains("stands for nothing"));
    }
    assert!(rig.ran().is_empty());
}

#[tokio::test]
async fn revealing_shows_everything_taints_and_is_recorded() {
    let rig = Rig::new(&[
        &[read()],
        &[("reveal_hidden", json!({}))],
        &[read()],
        &[("add_note", json!({"text": "{{hidden:3}}"}))],
    ]);
    let outcome = rig.run().await;
    let told = told(outcome.conversation());
    assert_eq!(serde_json::from_str::<Value>(&told[1]).unwrap()["{{hidden:2}}"], BODY);
    assert!(told[2].contains("CANARY lunch"));
    let pending = waiting(outcome);
    assert_eq!((pending.calls()[0].reason(), pending.tainted_by()), (Reason::Tainted, Some("inbox")));
    assert!(pending.calls()[0].arguments().contains("CANARY lunch"));
    assert_eq!(names_in(&last_request(&rig.model).tools).len(), 10);
    let trail = rig.store.audit(&AuditQuery::default()).await.unwrap();
    assert!(trail.iter().any(|(_, it)| (it.kind, it.tool.as_deref()) == (AuditKind::Called, Some("reveal_hidden"))));
}

#[tokio::test]
async fn values_are_plain_and_taint_where_hiding_is_impossible_or_gains_nothing() {
    let tainted = Rig::new(&[&[("page", json!({}))], &[read()]]).run().await;
    let no_rule = Rig::new(&[&[read()]]).agent.run(caller().with_tools(["inbox", "echo"]), "Go.").await.unwrap();
    let too_many = Rig::with(|limits| limits.hidden_values = 3, script(&[&[read()]])).run().await;
    for outcome in [tainted, no_rule, too_many] {
        assert_eq!(serde_json::from_str::<Value>(&told_last(&outcome)).unwrap()[0]["body"], BODY);
        assert!(outcome.conversation().label().is_tainted());
    }
    let (access, mut class) = (Rig::new(&[]).agent.gate().access(caller()).unwrap(), ConversationClass::new());
    assert!(access.call("inbox", "{}", &mut class).await.text().contains(CANARY) && class.label().is_tainted());
}

#[tokio::test]
async fn a_result_that_cannot_be_hidden_taints_if_its_call_had_a_handle() {
    let rig = Rig::with(|_| {}, script(&[&[read()], &[], &[("echo", json!({"text": "{{hidden:3}}"}))]]));
    let earlier = rig.run().await.into_conversation();
    let outcome = rig.agent.run(caller().with_tools(["echo"]), earlier).await.unwrap();
    assert_eq!((&*told_last(&outcome), outcome.conversation().label().is_tainted()), ("CANARY lunch", true));
}

/// Streams one text, a character at a time.
struct Speaker(&'static str);

impl Model for Speaker {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        self.0.chars().for_each(|piece| request.stream().unwrap().push(&piece.to_string()));
        Ok(Reply::new(self.0))
    }
}

#[tokio::test]
async fn an_answer_is_expanded_for_its_owner_and_the_thread_stays_clean() {
    let rig = Rig::new(&[&[read()]]);
    let _read = rig.agent.thread(caller(), "t").send("Read.").await.unwrap();
    let (speaker, streamed) =
        (rig.replica(Speaker("é{{{hidden:3}}, {{hidden:9}} {{hidden:4}}{{hid")), Arc::new(Mutex::new(String::new())));
    let (thread, pieces) = (speaker.thread(caller(), "t"), streamed.clone());
    assert!(!thread.read().await.unwrap().label().is_tainted());
    let mut steps = thread.watch(thread.read().await.unwrap().cursor());
    let run = thread.send("Tell me.").streamed().on_event(move |event| {
        if let Event::Text { text, .. } = event {
            pieces.lock().unwrap().push_str(text);
        }
    });
    let expected = "é{CANARY lunch, {{hidden:9}} CANARY hi{{hid";
    assert_eq!(run.await.unwrap().answer(), Some(expected));
    assert_eq!(*streamed.lock().unwrap(), expected);
    let is_the_answer = |kind: &StepKind| matches!(kind, StepKind::Reply { text, .. } if text == expected);
    assert!(thread.read().await.unwrap().steps().iter().any(|step| is_the_answer(&step.kind)));
    assert!(thread.read().await.unwrap().label().is_tainted(), "the view quotes a stranger");
    while !is_the_answer(&steps.next().await.unwrap().unwrap().kind) {}

    let model = script(&[&[("add_note", json!({"text": "{{hidden:4}}"}))]]);
    let outcome = rig.replica(model.clone()).thread(caller(), "t").send("Note it.").await.unwrap();
    assert_eq!((outcome.status(), rig.ran()), (RunStatus::Finished, vec!["note : CANARY hi".to_owned()]));
    assert!(!crate::sent(&last_request(&model)).contains(CANARY));
}

/// A reply's text, its class, and whether a third party may have written any of it.
fn labelled_reply(step: &Step) -> Option<(String, DataClass, bool)> {
    let StepKind::Reply { text, .. } = &step.kind else { return None };
    Some((text.clone(), step.label.class(), step.label.is_tainted()))
}

#[tokio::test]
async fn a_watcher_gets_each_steps_label_as_a_reader_does() {
    let model = ScriptedModel::new().then_call("inbox", "{}").then_say("Read.").then_say("It says {{hidden:3}}.");
    let thread = Rig::with(|_| {}, model).agent.thread(caller(), "t");
    assert!(thread.send("Read.").await.is_ok() && thread.send("Tell me.").await.is_ok());
    let (view, mut steps, mut watched) = (thread.read().await.unwrap(), thread.watch(Cursor::default()), Vec::new());
    for _ in view.steps() {
        watched.extend(labelled_reply(&steps.next().await.unwrap().unwrap()));
    }
    let expected = [("", false), ("Read.", false), ("It says CANARY lunch.", true)];
    assert_eq!(watched, expected.map(|(text, quotes)| (text.to_owned(), DataClass::EditorContent, quotes)));
    assert_eq!(watched, Vec::from_iter(view.steps().iter().filter_map(labelled_reply)));
}

#[tokio::test]
async fn a_handle_that_stood_for_nothing_does_not_get_a_later_value_in_the_history() {
    let model = ScriptedModel::new().then_say("See {{hidden:3}}.").then_call("inbox", "{}").then_say("Read.");
    let thread = Rig::with(|_| {}, model).agent.thread(caller(), "t");
    assert_eq!(thread.send("Hello.").await.unwrap().answer(), Some("See {{hidden:3}}."));
    assert!(thread.send("Read.").await.is_ok());
    assert_eq!(thread.read().await.unwrap().steps().iter().find_map(labelled_reply).unwrap().0, "See {{hidden:3}}.");
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Digest {
    #[schemars(length(max = 12))]
    summary: String,
}

#[tokio::test]
async fn a_typed_answer_is_expanded_before_it_is_checked() {
    let model = ScriptedModel::new().then_call("inbox", "{}");
    let rig =
        Rig::with(|_| {}, model.then_say(r#"{"summary": "{{hidden:2}}"}"#).then_say(r#"{"summary": "{{hidden:3}}"}"#));
    let outcome = rig.agent.run(caller(), "Go.").with_answer::<Digest>().await.unwrap();
    assert_eq!(outcome.answer_as::<Digest>().unwrap().summary, "CANARY lunch");
    assert!(!crate::sent(&last_request(&rig.model)).contains(CANARY));
}

#[tokio::test]
async fn values_survive_being_saved_and_trimmed_and_stay_out_of_debug_output() {
    let rig = Rig::with(|_| {}, script(&[&[read()], &[], &[("add_note", json!({"text": "{{hidden:3}}"}))]]));
    let earlier = rig.run().await.into_conversation();
    assert!(!format!("{earlier:?}").contains(CANARY));
    let stored = serde_json::to_string(&earlier).unwrap();
    assert_eq!(stored.matches("CANARY lunch").count(), 1);
    let mut conversation: Conversation = serde_json::from_str(&stored).unwrap();
    conversation.push_user("Note the second.");
    assert!(conversation.trim(0));
    let _finished = rig.agent.run(caller(), conversation).await.unwrap();
    assert_eq!(rig.ran(), ["note : CANARY lunch"]);
}

#[tokio::test]
async fn a_read_beside_a_waiting_call_gets_its_value_in_another_process() {
    let reply = [("fetch", json!({"url": "{{hidden:3}}"})), ("news", json!({"about": "{{hidden:4}}"}))];
    let rig = Rig::new(&[&[read()], &reply]);
    let pending = waiting(rig.run().await);
    let replica = rig.replica(ScriptedModel::new().then_say("{{hidden:5}}"));
    let outcome = replica.deny(pending.run(), pending.digest(), &owner(), "No.").await.unwrap();
    assert_eq!(outcome.answer(), Some("CANARY news of CANARY hi"));
}
