//! From a prompt to an answer: rounds, broken replies, cancelling and events.

use std::time::Duration;

use futures_util::StreamExt;
use serde_json::json;
use tokio::time::{Instant, sleep};
use tool_core::store::Store;
use tool_core::testing::ScriptedModel;
use tool_core::{
    Agent, CallStatus, Caller, Conversation, DataClass, Event, Failure, Finish, Message, Model, ModelError,
    ModelRequest, Reply, RunStatus, ToolCall, Usage,
};
use tool_core_tests::desk::{self, SECRET};

use crate::{READ, Rig, answered, calls, statuses};

#[tokio::test]
async fn prompt_call_result_answer_and_a_second_question() {
    let first = calls(&[READ]).with_usage(Usage::new(10, 2));
    let rig = Rig::new(
        ScriptedModel::new().then(first).then(Reply::new("One.").with_usage(Usage::new(20, 3))).then_say("Two."),
    );
    let outcome =
        rig.agent.run(desk::caller("local"), Conversation::from("Read.").with_system("Be brief.")).await.unwrap();
    assert_eq!(
        (outcome.status(), outcome.answer(), outcome.usage()),
        (RunStatus::Finished, Some("One."), Usage::new(30, 5))
    );
    assert_eq!(answered(&rig.model.requests()[1].conversation)[0].1.text(), r#"{"id":1}"#);

    assert_eq!(rig.store.load(outcome.run()).await.unwrap(), None, "a run that needs no approval is not stored");

    let mut conversation = outcome.into_conversation();
    conversation.push_user("And?");
    let outcome = rig.agent.run(desk::caller("cloud"), conversation).await.unwrap();
    assert_eq!((outcome.conversation().system(), outcome.conversation().messages().len()), (Some("Be brief."), 5));
}

#[tokio::test]
async fn a_run_needs_a_configuration_that_exists() {
    let rig = Rig::new(ScriptedModel::new());
    assert!(matches!(rig.agent.run(Caller::default(), "Hi").await.unwrap_err().failure(), Failure::NoConfiguration));
    let error = rig.agent.run(desk::caller("lokal"), "Hi").await.unwrap_err();
    assert!(error.to_string().ends_with("did you mean `local`?"), "{error}");
}

#[tokio::test]
async fn a_stored_conversation_is_refused_in_a_lower_zone_and_kept() {
    let rig = Rig::new(ScriptedModel::new().then_call("read_secret", "").then_say("Seen."));
    let outcome = rig.agent.run(desk::caller("local"), "Look.").await.unwrap();
    let stored: Conversation = serde_json::from_str(&serde_json::to_string(outcome.conversation()).unwrap()).unwrap();
    let error = rig.agent.run(desk::caller("cloud"), stored).await.unwrap_err();
    assert!(matches!(error.failure(), Failure::SendRefused(_)) && !format!("{error} {error:?}").contains(SECRET));
    assert_eq!(error.into_conversation().unwrap().class().get(), DataClass::SecretAdjacent);
    assert_eq!(rig.providers(), ["local", "local"]);
}

#[tokio::test]
async fn at_the_round_limit_the_model_is_asked_once_without_tools() {
    let last = Reply::new("So far.").with_call(ToolCall::new("", READ.0, READ.1));
    let rig = Rig::new((0..16).fold(ScriptedModel::new(), |model, _| model.then(calls(&[READ]))).then(last));
    let outcome = rig.agent.run(desk::caller("local"), "Loop.").await.unwrap();
    assert_eq!(
        (outcome.status(), outcome.answer(), rig.journal.entries().len()),
        (RunStatus::CutShort, Some("So far."), 16)
    );
    let requests = rig.model.requests();
    assert_eq!((requests.len(), requests[16].tools.as_str()), (17, "[]"));
    assert!(requests[15].tools.contains("read_page"));
}

#[tokio::test]
async fn no_call_of_a_broken_reply_runs_and_asking_again_is_bounded() {
    let broken = |finish| calls(&[READ]).with_finish(finish);
    let twice = || ScriptedModel::new().then(broken(Finish::CutOff)).then(broken(Finish::Malformed));
    for (model, status) in [
        (twice().then_say("Done."), RunStatus::Finished),
        (twice().then(broken(Finish::CutOff)).then_say("Never asked."), RunStatus::Truncated),
        (ScriptedModel::new().then(broken(Finish::Filtered)), RunStatus::Filtered),
        (ScriptedModel::new().then(Reply::new("Half an ans").with_finish(Finish::CutOff)), RunStatus::Truncated),
        (ScriptedModel::new().then(Reply::new("").with_finish(Finish::Paused)).then_say("Done."), RunStatus::Finished),
    ] {
        let rig = Rig::new(model);
        let outcome = rig.agent.run(desk::caller("local"), "Go.").await.unwrap();
        assert_eq!(
            (outcome.status(), rig.journal.entries().len(), answered(outcome.conversation()).len()),
            (status, 0, 0)
        );
    }
}

#[tokio::test]
async fn only_blank_and_colliding_ids_are_replaced() {
    let reply =
        |ids: &[&str]| ids.iter().fold(Reply::new(""), |reply, id| reply.with_call(ToolCall::new(*id, READ.0, READ.1)));
    let rig = Rig::new(
        ScriptedModel::new().then(reply(&["x", "x", " ", "call00000"])).then(reply(&["x", "y"])).then_say("Done."),
    );
    let outcome = rig.agent.run(desk::caller("local"), "Go.").await.unwrap();
    let ids: Vec<_> = answered(outcome.conversation()).iter().map(|(call, _)| call.id()).collect();
    assert_eq!(ids, ["x", "call00001", "call00002", "call00000", "call00004", "y"]);
}

#[tokio::test(start_paused = true)]
async fn a_bad_call_costs_that_call_alone() {
    let bad = ["hang", "panic", "fail"].map(|ending| format!(r#"{{"id":1,"ending":"{ending}"}}"#));
    let reply = calls(&[
        ("read_page", &bad[0]),
        ("read_page", &bad[1]),
        ("read_page", &bad[2]),
        ("invented", ""),
        ("read_page", "{"),
        READ,
    ]);
    let (rig, start) = (Rig::new(ScriptedModel::new().then(reply).then_say("Done.")), Instant::now());
    let outcome = rig.agent.run(desk::caller("local"), "Go.").await.unwrap();
    use CallStatus::*;
    assert_eq!(statuses(outcome.conversation()), [TimedOut, Failed, Failed, Unavailable, InvalidArguments, Ok]);
    assert_eq!((outcome.answer(), start.elapsed().as_secs()), (Some("Done."), 2));
}

#[tokio::test(start_paused = true)]
async fn cancelling_answers_every_call_and_starts_no_more() {
    let reply = calls(&[("read_page", r#"{"id":1,"ending":"hang"}"#), READ]);
    let rig = Rig::with(desk::policy(), |limits| limits.concurrent_reads = 1, ScriptedModel::new().then(reply));
    let outcome = rig.agent.run(desk::caller("local"), "Go.").cancel_on(sleep(Duration::from_secs(1))).await.unwrap();
    assert_eq!((outcome.status(), outcome.answer()), (RunStatus::Cancelled, None));
    assert_eq!(statuses(outcome.conversation()), [CallStatus::Interrupted, CallStatus::NotRun]);
}

struct Stalling;

impl Model for Stalling {
    async fn send(&self, _: ModelRequest<'_>) -> Result<Reply, ModelError> {
        std::future::pending().await
    }
}

#[tokio::test(start_paused = true)]
async fn cancelling_ends_a_send() {
    let run = Agent::new(desk::gate(desk::policy()).0, Stalling).run(desk::caller("local"), "Go.");
    assert_eq!(run.cancel_on(sleep(Duration::from_secs(1))).await.unwrap().status(), RunStatus::Cancelled);
}

#[tokio::test]
async fn events_come_in_order_and_end_with_the_outcome() {
    let rig = Rig::new(ScriptedModel::new().then(calls(&[READ, ("invented", "")])).then_say("Done."));
    let describe = |event| match event {
        Event::Sending { configuration, .. } => format!("sending {configuration}"),
        Event::Text { text, .. } => text,
        Event::Replied { .. } => "replied".to_owned(),
        Event::CallStarted { call, .. } => format!("start {}", call.name()),
        Event::Progress { progress, .. } => format!("{}/{}", progress.done, progress.total.unwrap()),
        Event::CallEnded { call, result, .. } => format!("{} {}", call.name(), result.status()),
        Event::Ended(ended) => ended.unwrap().status().to_string(),
        other => panic!("{other:?}"),
    };
    let events: Vec<_> =
        tokio::spawn(rig.agent.run(desk::caller("local"), "Go.").events().map(describe).collect()).await.unwrap();
    let first = ["sending local", "replied", "invented unavailable", "start read_page", "1/2", "read_page ok"];
    assert_eq!(events, [&first[..], &["sending local", "Done.", "replied", "finished"]].concat());
}

#[tokio::test]
async fn of_a_broken_reply_only_the_text_is_kept() {
    let mut broken =
        json!(Reply::new("Let me").with_call(ToolCall::new("a", READ.0, READ.1)).with_finish(Finish::CutOff));
    broken["original"] = json!({"adapter": tool_core::Adapter::Anthropic, "json": "[]"});
    let rig = Rig::new(ScriptedModel::new().then(serde_json::from_value(broken).unwrap()).then_say("Done."));
    let outcome = rig.agent.run(desk::caller("local"), "Go.").await.unwrap();
    let Message::Model(kept) = &outcome.conversation().messages()[1] else { panic!("the reply is gone") };
    assert_eq!(json!(kept.reply()), json!(Reply::new("Let me").with_finish(Finish::CutOff)));
}

#[tokio::test]
async fn silence_is_asked_again_within_the_bound_and_is_never_finished() {
    let rig =
        Rig::new(ScriptedModel::new().then_say("").then_say(" \n").then_say("<think>Hm.</think>").then_say("No."));
    let outcome = rig.agent.run(desk::caller("local"), "Go.").await.unwrap();
    assert_eq!((outcome.status(), outcome.answer(), rig.model.requests().len()), (RunStatus::InvalidAnswer, None, 3));
}

#[tokio::test]
async fn a_refusal_in_the_last_round_is_filtered() {
    let refusal = Reply::new("I will not.").with_finish(Finish::Filtered);
    let rig =
        Rig::with(desk::policy(), |limits| limits.rounds = 1, ScriptedModel::new().then(calls(&[READ])).then(refusal));
    assert_eq!(rig.agent.run(desk::caller("local"), "Go.").await.unwrap().status(), RunStatus::Filtered);
}
