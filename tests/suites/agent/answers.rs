//! A run that ends in a typed answer.

use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::request::{AnswerError, ToolChoice};
use tool_core::testing::ScriptedModel;
use tool_core::{Agent, Conversation, Finish, Message, Reply, RunStatus};
use tool_core_tests::desk::{self, SECRET, caller, owner};

use crate::Rig;

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Rating {
    #[schemars(range(max = 5))]
    stars: u8,
}

/// Its schema allows any number.
#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "u8")]
struct Even(u8);

impl TryFrom<u8> for Even {
    type Error = &'static str;

    fn try_from(number: u8) -> Result<Self, &'static str> {
        number.is_multiple_of(2).then_some(Self(number)).ok_or("it is odd")
    }
}

fn last_notice(rig: &Rig) -> String {
    match rig.model.requests().pop().unwrap().conversation.messages().last() {
        Some(Message::User(turn)) if turn.is_notice() => turn.text().to_owned(),
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn an_answer_goes_through_the_decoder_after_any_calls() {
    for text in [r#"{"stars":4}"#, "```json\n{ \"stars\": 4 }\n```\n"] {
        let rig = Rig::new(ScriptedModel::new().then_call("read_page", r#"{"id":1}"#).then_say(text));
        let outcome = rig.agent.run(caller("local"), "Rate it.").with_answer::<Rating>().await.unwrap();
        assert_eq!((outcome.answer_as().ok(), outcome.answer()), (Some(Rating { stars: 4 }), Some(r#"{"stars":4}"#)));
        assert!(rig.model.requests().iter().all(|request| request.answer_schema.as_ref().unwrap().contains("stars")));
        assert!(matches!(outcome.answer_as::<Vec<u8>>(), Err(AnswerError::Invalid(_))));
    }
}

#[tokio::test]
async fn a_type_that_is_no_object_is_taken_wrapped_or_bare() {
    for text in [r#"{"input":[1,2]}"#, "[1,2]"] {
        let rig = Rig::new(ScriptedModel::new().then_say(text));
        let outcome = rig.agent.run(caller("local"), "Count.").with_answer::<Vec<u8>>().await.unwrap();
        assert_eq!(outcome.answer_as::<Vec<u8>>().unwrap(), [1, 2]);
    }
}

#[tokio::test]
async fn a_bad_answer_is_asked_for_again_without_tools_and_within_a_bound() {
    let script = || ScriptedModel::new().then_say("").then_say(r#"{"stars":9}"#).then_say(r#"{"stars":5}"#);
    let rig = Rig::new(script());
    let outcome = rig.agent.run(caller("local"), "Rate it.").with_answer::<Rating>().await.unwrap();
    assert_eq!(outcome.answer_as::<Rating>().unwrap().stars, 5);
    assert!(last_notice(&rig).starts_with("Your answer was refused at `stars`"), "{}", last_notice(&rig));
    let last = rig.model.requests().pop().unwrap();
    assert_eq!((last.tool_choice, &*last.tools), (ToolChoice::None, "[]"));

    let rig = Rig::with(desk::policy(), |limits| limits.broken_replies = 1, script());
    let outcome = rig.agent.run(caller("local"), "Rate it.").with_answer::<Rating>().await.unwrap();
    assert!(matches!(outcome.answer_as::<Rating>(), Err(AnswerError::Missing(RunStatus::InvalidAnswer))));
    assert!(outcome.answer_as::<Rating>().unwrap_err().to_string().ends_with("its status is `invalidAnswer`"));
    assert_eq!(rig.model.requests().len(), 2);
}

#[tokio::test]
async fn an_answer_that_was_cut_off_is_never_taken() {
    let rig = Rig::new(ScriptedModel::new().then(Reply::new("12").with_finish(Finish::CutOff)).then_say("123"));
    let outcome = rig.agent.run(caller("local"), "Count.").with_answer::<u8>().await.unwrap();
    assert_eq!(outcome.answer_as::<u8>().unwrap(), 123);
}

#[tokio::test]
async fn the_instruction_survives_compaction_and_does_not_outlive_the_run() {
    let rig = Rig::new(ScriptedModel::new().then_say("In short.").then_say(r#"{"stars":4}"#));
    let mut conversation = Conversation::from("x".repeat(600)).with_system("Be brief.");
    conversation.import("log", tool_core::DataClass::PublicContent, [Message::model("So."), Message::user("Rate it.")]);
    let run = rig.agent.run(caller("local"), conversation).with_limits(|limits| limits.context_tokens = Some(100));
    let outcome = run.with_answer::<Rating>().await.unwrap();
    let sent = rig.model.requests().pop().unwrap().conversation;
    assert!(sent.system().is_some_and(|system| system.starts_with("Be brief.") && system.contains("stars")));
    let kept = serde_json::to_string(outcome.conversation()).unwrap();
    assert!(kept.contains("In short.") && !kept.contains("schema"), "{kept}");
}

#[tokio::test]
async fn the_answer_at_the_round_limit_is_checked_too() {
    let model = ScriptedModel::new().then_say("Four.").then_say(r#"{"stars":4}"#);
    let rig = Rig::with(desk::policy(), |limits| limits.rounds = 0, model);
    let outcome = rig.agent.run(caller("local"), "Rate it.").with_answer::<Rating>().await.unwrap();
    assert_eq!((outcome.status(), outcome.answer_as().ok()), (RunStatus::CutShort, Some(Rating { stars: 4 })));
}

#[tokio::test]
async fn another_agent_resumes_with_the_stored_schema_or_with_the_type_itself() {
    for knows_type in [false, true] {
        let rig = Rig::new(ScriptedModel::new().then_call("send_mail", r#"{"number":1}"#));
        let suspended = rig.agent.run(caller("local"), "Mail it.").with_answer::<Even>().await.unwrap();
        assert!(matches!(suspended.answer_as::<Even>(), Err(AnswerError::Missing(RunStatus::Suspended))));

        let model = ScriptedModel::new().then_say("Sent.").then_say("3").then_say("4");
        let (other, pending) = (Agent::new(rig.gate.clone(), model).with_store(rig.store.clone()), suspended.pending());
        let resumed = other.approve(suspended.run(), pending.unwrap().digest(), &owner());
        let outcome = if knows_type { resumed.with_answer::<Even>() } else { resumed }.await.unwrap();
        assert_eq!(outcome.answer(), Some(if knows_type { "4" } else { "3" }));
        assert_eq!(outcome.answer_as().ok(), knows_type.then_some(Even(4)));
    }
}

#[tokio::test]
async fn asking_again_passes_the_gate_like_any_send() {
    let rig = Rig::new(ScriptedModel::new().then_call("read_secret", "").then_say(SECRET).then_say(r#"{"stars":1}"#));
    let (gate, moved) = (rig.gate.clone(), desk::provider(tool_core::TrustZone::ExternalGlobal));
    let run = rig.agent.run(caller("local"), "Rate it.").with_answer::<Rating>().on_event(move |event| {
        if event.name() == "text" {
            gate.replace_policy(desk::policy().with_provider("local", moved.clone())).unwrap();
        }
    });
    assert!(run.await.unwrap_err().to_string().contains("`read_secret`"));
    assert_eq!(rig.model.requests().len(), 2);
}
