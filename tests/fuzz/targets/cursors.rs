//! Any text as a thread's cursor: it is refused, or watching from it gives the end of that thread's history and no more.
//!
//! `@` stands for the thread's own part of a cursor, which is random.
#![no_main]

use std::time::Duration;

use tool_core::testing::ScriptedModel;
use tool_core::thread::Cursor;
use tool_core::{Adapter, Agent};
use tool_core_fuzz::{assert_one_line, caller, gate, without_waiting};

async fn check(text: &str) {
    let model = ScriptedModel::new().then_call("read_page", r#"{"id":1}"#).then_say("Read.").then_say("Yes.");
    let thread = Agent::new(gate(Adapter::OpenAiChat).0, model).thread(caller(), "chat");
    for message in ["Read it.", "Done?"] {
        assert!(thread.send(message).await.unwrap().answer().is_some());
    }
    let view = thread.read().await.unwrap();
    let end = view.cursor().to_string();
    let cursor: Cursor = match text.replace('@', end.split_once('.').unwrap().0).parse() {
        Ok(cursor) => cursor,
        Err(error) => return assert_one_line(&error.to_string()),
    };
    let written = cursor.to_string();
    assert!(written.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.'), "{written:?}");
    assert_eq!(written.parse::<Cursor>().unwrap(), cursor);

    let (mut steps, mut watched) = (thread.watch(cursor.clone()), Vec::new());
    while let Ok(Some(Ok(step))) = tokio::time::timeout(Duration::from_secs(2), steps.next()).await {
        watched.push(step.cursor);
    }
    let history: Vec<Cursor> = view.steps().iter().map(|step| step.cursor.clone()).collect();
    assert!(history.ends_with(&watched));
    match history.iter().rposition(|known| *known == cursor) {
        Some(index) => assert_eq!(watched, history[index + 1..]),
        None if cursor == Cursor::default() => assert_eq!(watched, history),
        None => assert!(watched.is_empty() || text.contains('@'), "another thread's cursor was taken"),
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| without_waiting(check(text)));
