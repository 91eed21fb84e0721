//! Any text as a cursor. A thread's is refused, or watching from it gives the end of that thread's history and no
//! more. A list's is refused, or gives the end of its owner's list.
//!
//! `@` stands for the thread's own part of a cursor, which is random, and `#` for the time of its last step.
#![no_main]

use std::sync::LazyLock;
use std::time::Duration;

use tool_core::approval::Page;
use tool_core::testing::ScriptedModel;
use tool_core::thread::{Cursor, ThreadError, ThreadSummary};
use tool_core::{Actor, Adapter, Agent, Caller};
use tool_core_fuzz::{assert_one_line, caller, gate, owner, without_waiting};

/// No input changes it.
struct Chats {
    agent: Agent,
    /// Of each step of the thread `chat`.
    history: Vec<Cursor>,
    list: Vec<ThreadSummary>,
}

static CHATS: LazyLock<Chats> = LazyLock::new(|| {
    without_waiting(async {
        let model = ScriptedModel::new().then_call("read_page", r#"{"id":1}"#);
        let agent = Agent::new(gate(Adapter::OpenAiChat).0, (0..4).fold(model, |model, _| model.then_say("Done.")));
        let namesake = Caller::new(Actor::user("owner").in_tenant("globex")).with_configuration("local");
        for (caller, name) in [(caller(), "a.b"), (namesake, "theirs"), (caller(), "chat"), (caller(), "chat")] {
            assert!(agent.thread(caller, name).send("Go.").await.unwrap().answer().is_some());
        }
        let view = agent.thread(caller(), "chat").read().await.unwrap();
        let list = agent.threads(&owner(), &Page::new()).await.unwrap().threads;
        assert_eq!(list.len(), 2);
        Chats { agent, history: view.steps().iter().map(|step| step.cursor.clone()).collect(), list }
    })
});

async fn check_watching(Chats { agent, history, .. }: &Chats, text: &str) {
    let first = history[0].to_string();
    let life = first.split_once('.').unwrap().0;
    let cursor: Cursor = match text.replace('@', life).parse() {
        Ok(cursor) => cursor,
        Err(error) => return assert_one_line(&error.to_string()),
    };
    let written = cursor.to_string();
    assert!(written.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.'), "{written:?}");
    assert_eq!(written.parse::<Cursor>().unwrap(), cursor);

    let (mut steps, mut watched) = (agent.thread(caller(), "chat").watch(cursor.clone()), Vec::new());
    while let Ok(Some(step)) = tokio::time::timeout(Duration::from_secs(2), steps.next()).await {
        watched.push(step.map(|step| step.cursor).ok());
    }
    let rest = match history.iter().position(|known| *known == cursor) {
        Some(index) => &history[index + 1..],
        None if cursor == Cursor::default() || written == format!("{life}.0") => history,
        None => return assert_eq!(watched, [None], "a cursor that the thread never gave was taken"),
    };
    assert_eq!(watched, Vec::from_iter(rest.iter().cloned().map(Some)));
}

async fn check_listing(Chats { agent, list, .. }: &Chats, text: &str) {
    let page = Page::new().after(text.replace('#', &list[0].saved.unix_millis().to_string()));
    match agent.threads(&owner(), &page).await {
        Ok(rest) => assert!(list.ends_with(&rest.threads), "{rest:?}"),
        Err(error) => assert!(matches!(error, ThreadError::InvalidCursor), "{error}"),
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let chats = &*CHATS;
    without_waiting(async {
        check_watching(chats, text).await;
        check_listing(chats, text).await;
    });
});
