//! A summary takes the place of older messages, and their label stays.

use std::sync::{Arc, Mutex};

use serde_json::json;
use tool_core::flow::Label;
use tool_core::testing::ScriptedModel;
use tool_core::{
    Configuration, Conversation, DataClass, Failure, Finish, Message, ModelError, ModelErrorKind, Reply, RunStatus,
    ToolCall, Usage, tags,
};
use tool_core_tests::desk::{self, SECRET, caller, owner};

use crate::Rig;

fn history(label: impl Into<Label>, result: String) -> Conversation {
    let mut conversation = Conversation::new().with_system("Be brief.");
    let read = Message::model_with("", [(ToolCall::new("a", "read_page", "{}"), Ok(result))]);
    conversation.import("log", label, [Message::user("First."), read, Message::model("Read.")]);
    conversation.push_user("Second.");
    conversation
}

fn secret_history() -> Conversation {
    history(DataClass::SecretAdjacent, SECRET.to_owned())
}

fn text_of(conversation: &Conversation) -> String {
    json!(conversation)["messages"].to_string()
}

#[tokio::test]
async fn a_summary_keeps_the_label_of_what_it_replaced() {
    let rig = Rig::new(ScriptedModel::new().then(Reply::new(format!("It is {SECRET}.")).with_usage(Usage::new(9, 1))));
    let outcome = rig.agent.compact(caller("local"), secret_history(), 0).await.unwrap();
    let asked = &rig.model.requests()[0];
    assert!(text_of(&asked.conversation).contains(SECRET) && asked.tools == "[]");
    assert_eq!((asked.conversation.class(), outcome.usage()), (secret_history().class(), Usage::new(9, 1)));

    let compacted = outcome.into_conversation();
    assert!(matches!(compacted.messages(), [Message::User(summary), Message::User(task)]
        if summary.is_notice() && summary.text().ends_with(&format!("It is {SECRET}.")) && task.text() == "Second."));
    assert_eq!((compacted.class(), compacted.system()), (secret_history().class(), Some("Be brief.")));
    assert!(matches!(rig.agent.run(caller("cloud"), compacted).await.unwrap_err().failure(), Failure::SendRefused(_)));
    assert_eq!(rig.providers(), ["local"]);
}

#[tokio::test]
async fn only_a_provider_that_may_see_it_all_is_asked_for_a_summary() {
    let leaky = Configuration::new("local", "m").with_fallback(["cloud"]);
    let rig =
        Rig::with(desk::policy().with_configuration("leaky", leaky), |_| {}, ScriptedModel::new().then_say("No."));
    let personal = history(Label::own(DataClass::PublicContent).holding::<tags::Personal>(), SECRET.to_owned());
    for (configuration, conversation) in [("cloud", secret_history()), ("leaky", secret_history()), ("local", personal)]
    {
        let error = rig.agent.compact(caller(configuration), conversation, 0).await.unwrap_err();
        assert!(matches!(error.failure(), Failure::SendRefused(_)), "{error}");
    }
    assert!(rig.model.requests().is_empty());
}

#[tokio::test]
async fn a_summary_from_a_provider_that_reaches_outside_taints() {
    let searching = Configuration::new("cloud", "m").with_option("web_search_options", json!({}));
    let policy = desk::policy().with_configuration("searching", searching);
    let rig = Rig::with(policy, |_| {}, ScriptedModel::new().then_say("Mine.").then_say("Theirs."));
    for (configuration, tainted) in [("cloud", false), ("searching", true)] {
        let own = history(Label::own(DataClass::PublicContent), String::new());
        let outcome = rig.agent.compact(caller(configuration), own, 0).await.unwrap();
        assert_eq!(outcome.conversation().class().label().is_tainted(), tainted);
    }
}

#[tokio::test]
async fn without_a_summary_nothing_is_lost() {
    let failing = ScriptedModel::new().then_fail(ModelError::new(ModelErrorKind::Status(400), "no"));
    let rig = Rig::new(failing.then_say(" ").then(Reply::new("I will not.").with_finish(Finish::Filtered)));
    for _ in 0..3 {
        let error = rig.agent.compact(caller("local"), secret_history(), 0).await.unwrap_err();
        assert_eq!(json!(error.into_conversation()), json!(secret_history()));
    }
    let outcome = rig.agent.compact(caller("local"), secret_history(), 1000).await.unwrap();
    assert_eq!((outcome.status(), outcome.answer(), rig.model.requests().len()), (RunStatus::Finished, None, 3));
}

#[tokio::test]
async fn a_run_compacts_by_itself_in_parts_and_shows_no_summary_as_text() {
    let model = ScriptedModel::new().then_say("Part one.").then_say("Both parts.").then_say("Done.");
    let rig = Rig::with(desk::policy(), |limits| limits.context_tokens = Some(1000), model);
    let events = Arc::new(Mutex::new(Vec::new()));
    let sink = Arc::clone(&events);
    let run = rig.agent.run(caller("local"), history(DataClass::EditorContent, "é".repeat(6000)));
    let _ = run.streamed().on_event(move |event| sink.lock().unwrap().push(json!(event))).await.unwrap();

    let sent = Vec::from_iter(rig.model.requests().iter().map(|request| text_of(&request.conversation)));
    assert_eq!(sent.concat().matches('é').count(), 6000);
    assert!(sent[1].contains("Part one.") && sent[2].contains("Both parts.") && !sent[2].contains('é'));
    let mut events = events.lock().unwrap().clone();
    events.retain(|event| event["type"] == "text" || event["type"] == "compacted");
    assert_eq!(events, [json!({"type": "compacted", "removed": 2}), json!({"type": "text", "text": "Done."})]);
}

#[tokio::test]
async fn a_stored_run_that_is_compacted_is_resumed_with_its_summary() {
    let mail = |model: ScriptedModel, text: String| {
        model.then(Reply::new(text).with_call(ToolCall::new("", "send_mail", r#"{"number":1}"#)))
    };
    let model = mail(mail(ScriptedModel::new(), "canary".repeat(70)), "x".repeat(240)).then_say("In short.");
    let rig = Rig::with(
        desk::policy(),
        |limits| limits.context_tokens = Some(220),
        mail(model, String::new()).then_say("Done."),
    );
    let mut outcome = rig.agent.run(caller("local"), "Go.").await.unwrap();
    while let Some(pending) = outcome.pending() {
        outcome = rig.agent.approve(pending.run(), pending.digest(), &owner()).await.unwrap();
    }
    let last = text_of(&rig.model.requests().pop().unwrap().conversation);
    assert!(last.contains("Go.") && last.contains("In short.") && !last.contains("canary"), "{last}");
    assert_eq!((outcome.answer(), rig.journal.entries().len()), (Some("Done."), 3));
}

#[tokio::test]
async fn the_summarizer_reads_each_text_call_and_result_once() {
    let rig = Rig::new(ScriptedModel::new().then_say("In short."));
    assert!(rig.agent.compact(caller("local"), history(DataClass::PublicContent, "Page.".into()), 0).await.is_ok());
    let transcript = r"User: First.\nAssistant called read_page with {}\nResult (ok): Page.\nAssistant: Read.\n";
    let asked = text_of(&rig.model.requests()[0].conversation);
    assert!(asked.contains(transcript), "{asked}");
}

#[tokio::test]
async fn a_conversation_that_just_fits_is_left_whole() {
    let conversation = history(DataClass::PublicContent, "x".repeat(400));
    let model = ScriptedModel::new().then_say("Done.");
    let rig = Rig::with(desk::policy(), |limits| limits.context_tokens = Some(conversation.estimated_tokens()), model);
    assert_eq!(rig.agent.run(caller("local"), conversation).await.unwrap().answer(), Some("Done."));
}

#[tokio::test]
async fn the_summarizer_reads_what_was_said_beside_a_call() {
    let mut conversation = Conversation::new();
    let read = Message::model_with("Looking.", [(ToolCall::new("a", "read_page", "{}"), Ok(String::new()))]);
    conversation.import("log", DataClass::PublicContent, [Message::user("First."), read, Message::user("Second.")]);
    let rig = Rig::new(ScriptedModel::new().then_say("In short."));
    assert!(rig.agent.compact(caller("local"), conversation, 0).await.is_ok());
    assert!(text_of(&rig.model.requests()[0].conversation).contains("Assistant: Looking."));
}

#[cfg(feature = "http")]
#[tokio::test]
async fn a_request_for_a_summary_declares_no_tool() {
    use tool_core::{Adapter, Agent, Model, ModelRequest, Provider, TrustZone, wire};

    /// A stand-in that answers with the body of its request.
    struct Mirror;

    impl Model for Mirror {
        async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
            Ok(Reply::new(wire::Request::from(request).body()))
        }
    }

    let provider = Provider::new(Adapter::Anthropic, "http://127.0.0.1:1").with_trust_zone(TrustZone::Local);
    let agent = Agent::new(desk::gate(desk::policy().with_provider("local", provider)).0, Mirror);
    let outcome = agent.compact(caller("local"), secret_history(), 0).await.unwrap();
    assert!(!outcome.answer().unwrap().contains("send_mail"));
}

#[tokio::test]
async fn a_summary_that_is_cut_off_is_asked_for_once_more_and_never_used() {
    let half = || Reply::new("The user wanted").with_finish(Finish::CutOff);
    let rig =
        Rig::new(ScriptedModel::new().then(half()).then_say("<think>Hm.</think>Short.").then(half()).then(half()));
    let outcome = rig.agent.compact(caller("local"), secret_history(), 0).await.unwrap();
    assert_eq!(outcome.answer(), Some("Short."));
    assert!(text_of(&rig.model.requests()[1].conversation).contains("very short"));

    let error = rig.agent.compact(caller("local"), secret_history(), 0).await.unwrap_err();
    assert_eq!((json!(error.into_conversation()), rig.model.requests().len()), (json!(secret_history()), 4));
}
