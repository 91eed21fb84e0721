//! Importing, labelling, trimming and storing a conversation.

use serde_json::{Value, json};
use tool_core::TrustZone::{ExternalGlobal, Local};
use tool_core::flow::Label;
use tool_core::{Adapter, Conversation, DataClass, HttpModel, Message, ToolCall, tags};
use tool_core_tests::mock_provider::{Answer, MockProvider};

use crate::by_hand::{access, body};
use crate::running::agent;
use crate::tools::{caller, configuration, gate};

const VERSION_2: &str = include_str!("../../fixtures/conversation-v2.json");

fn read(page: usize) -> Message {
    let call = ToolCall::new(format!("c{page}"), "read_page", "{}");
    Message::model_with(format!("Reading {page}."), [(call, Ok("x".repeat(300)))])
}

/// Each message's text, with `*` for a notice.
pub fn outline(conversation: &Conversation) -> Vec<&str> {
    let texts = conversation.messages().iter().map(|message| match message {
        Message::User(turn) if turn.is_notice() => "*",
        Message::User(turn) => turn.text(),
        Message::Model(turn) => turn.reply().text(),
        _ => unreachable!(),
    });
    texts.collect()
}

#[test]
fn only_the_users_words_and_what_is_stated_to_be_own_leave_it_untainted() {
    const OWN: Label = Label::own(DataClass::EditorContent);
    let tainted_after = |add: fn(&mut Conversation)| {
        let mut conversation = Conversation::from("Hi");
        add(&mut conversation);
        serde_json::from_value::<Conversation>(json!(conversation)).unwrap().class().label().is_tainted()
    };
    assert!(!tainted_after(|conversation| conversation.push_user("More")));
    assert!(!tainted_after(|conversation| conversation.push_context("notes", OWN, "Mine")));
    assert!(!tainted_after(|conversation| conversation.import("log", OWN, [read(1)])));
    assert!(tainted_after(|conversation| conversation.push_context("web", DataClass::PublicContent, "Theirs")));
    assert!(tainted_after(|conversation| conversation.join("prompt", DataClass::PublicContent)));
    assert!(tainted_after(|conversation| conversation.import("log", DataClass::PublicContent, [read(1)])));
}

#[tokio::test]
async fn imported_calls_are_sent_with_their_results() {
    let mut conversation = Conversation::from("Hi");
    let failed = (ToolCall::new("a", "read_page", "{}"), Err("No such page.".to_owned()));
    conversation.import("log", DataClass::PublicContent, [Message::model_with("", [failed])]);
    assert_eq!(
        body(&access(Adapter::Anthropic), &conversation).await["messages"][2]["content"],
        json!([{"type": "tool_result", "tool_use_id": "a", "content": "No such page.", "is_error": true}])
    );
}

#[tokio::test]
async fn what_was_imported_or_trimmed_away_still_keeps_it_from_an_outside_provider() {
    let mut imported = Conversation::new();
    imported.import("log", DataClass::SecretAdjacent, [Message::user("canary"), Message::model("It said canary.")]);
    imported.push_user("And now?");
    let mut trimmed = imported.clone();
    assert!(trimmed.trim(0));
    assert_eq!((outline(&trimmed), trimmed.class()), (vec!["*", "And now?"], imported.class()));

    let server = MockProvider::start(Adapter::OpenAiChat, [Answer::text("Hi")]).await;
    for conversation in [imported, trimmed] {
        let agent = agent(gate(server.provider(ExternalGlobal), configuration()), HttpModel::new());
        assert!(agent.run(caller(), conversation).await.unwrap_err().to_string().contains("`log`"));
    }
    assert!(server.requests().is_empty());
}

#[test]
fn trimming_keeps_the_newest_messages_and_the_task_at_hand() {
    let mut whole = Conversation::from("Old").with_system("Be brief.");
    let messages = [read(1), Message::user("Context"), Message::user("Task"), read(2), read(3)];
    whole.import("log", DataClass::PublicContent, messages);
    let cases: [(usize, &[&str]); 4] = [
        (whole.estimated_tokens(), &["Old", "Reading 1.", "Context", "Task", "Reading 2.", "Reading 3."]),
        (250, &["*", "Context", "Task", "Reading 2.", "Reading 3."]),
        (150, &["Context", "Task", "*", "Reading 3."]),
        (0, &["Context", "Task", "*", "Reading 3."]),
    ];
    for (tokens, expected) in cases {
        let mut conversation = whole.clone();
        assert_eq!(conversation.trim(tokens), expected.contains(&"*"));
        assert_eq!((&*outline(&conversation), conversation.system()), (expected, Some("Be brief.")));
        assert!(!conversation.trim(tokens), "there is nothing more to remove");
    }
    assert!(!Conversation::new().trim(0));
}

#[tokio::test]
async fn a_notice_can_be_told_from_the_users_words_once_it_is_stored() {
    let botched = Answer::body(r#"{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}"#);
    let server = MockProvider::start(Adapter::Gemini, [botched, Answer::text("Done.")]).await;
    let outcome = agent(gate(server.provider(Local), configuration()), HttpModel::new()).run(caller(), "Hi").await;
    let stored = json!(outcome.unwrap().conversation());
    assert_eq!(outline(&serde_json::from_value(stored).unwrap()), ["Hi", "*", "Done."]);

    let mut stored: Value = serde_json::from_str(VERSION_2).unwrap();
    stored["notices"] = json!([2]);
    assert!(serde_json::from_value::<Conversation>(stored).unwrap_err().to_string().contains("no user's message"));
}

#[test]
fn version_2_opens_whole() {
    let conversation: Conversation = serde_json::from_str(VERSION_2).unwrap();
    let (old, new) = (serde_json::from_str::<Value>(VERSION_2).unwrap(), json!(conversation));
    assert_eq!((&new["messages"][0], &new["messages"][2]), (&old["messages"][0], &old["messages"][2]));
    assert_eq!((conversation.class().source(), conversation.class().tainted_by()), (Some("scan"), Some("scan")));
    assert!(conversation.class().label().holds::<tags::Personal>());
    assert_eq!(outline(&conversation), ["Whose is this?", "*", "Ann's."]);
}
