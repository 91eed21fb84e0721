//! A stranger's mail on the first line, then a scripted model's replies, a line each: `TOOL ARGUMENTS`, or `say TEXT`.
//! The same lines answer its questions about hidden values.
//!
//! The mail reaches the acting model only in a tainted conversation, and an unasked write only as `Untrusted`.
#![no_main]

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tool_core::prelude::*;
use tool_core::testing::ScriptedModel;
use tool_core::{Adapter, Agent, Conversation, Gate, Message};
use tool_core_fuzz::{caller, gate, without_waiting};

/// Has the stranger's text, and keeps what the write was given as trusted.
struct Desk {
    mail: String,
    trusted: Arc<Mutex<String>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Folder(String);

impl flow::Name for Folder {}

#[derive(Classified, Serialize, JsonSchema)]
struct Mail {
    id: u32,
    folder: Untrusted<Folder>,
    body: Untrusted<String>,
}

/// Read the newest mail.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[origin(Fields)]
async fn newest(#[state] desk: &Desk) -> Mail {
    Mail { id: 1, folder: Untrusted::new(Folder("inbox".to_owned())), body: Untrusted::new(desk.mail.clone()) }
}

/// Keep a note.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, unattended_if = flow::untainted)]
#[data_class(EditorContent)]
#[origin(Fields)]
async fn note(
    #[state] desk: &Desk,
    #[schemars(length(max = 200))] text: Untrusted<String>,
    folder: Option<Untrusted<Folder>>,
    #[serde(default)] title: String,
    #[serde(default)] tags: Vec<String>,
) -> Untrusted<String> {
    let folder = folder.map(|folder| folder.into_exposed().0);
    desk.trusted.lock().unwrap().extend(tags.into_iter().chain(folder).chain([title]));
    text
}

registry! { TOOLS for Desk: [newest, note] }

fn all_text(conversation: &Conversation) -> String {
    let of_message = |message: &Message| match message {
        Message::User(turn) => turn.text().to_owned(),
        Message::Model(turn) => {
            let calls = turn.calls().flat_map(|(call, result)| [call.arguments(), result.text()]);
            calls.chain([turn.reply().text()]).collect()
        }
        _ => unreachable!("a new kind of message must be searched too"),
    };
    conversation.messages().iter().map(of_message).chain(conversation.system().map(str::to_owned)).collect()
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((mail, replies)) = text.split_once('\n') else { return };
    // It depends on the whole input, so no reply can hold it already.
    let marker = format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(text));
    let model = replies.lines().fold(ScriptedModel::new().then_call("newest", "{}"), |model, line| {
        match line.split_once(' ').unwrap_or((line, "")) {
            ("say", words) => model.then_say(words),
            (tool, arguments) => model.then_call(tool, arguments),
        }
    });
    let trusted = Arc::<Mutex<String>>::default();
    let desk = Desk { mail: format!("{mail}{marker}"), trusted: trusted.clone() };
    let gate = Gate::new(&TOOLS, desk, gate(Adapter::OpenAiChat).0.policy()).unwrap();
    let _any_end = without_waiting(Agent::new(gate, model.clone()).run(caller(), "Go.").into_future());

    assert!(!trusted.lock().unwrap().contains(&marker), "the mail chose an argument of an unasked write");
    let requests = model.requests();
    assert!(!requests[1].conversation.class().label().is_tainted(), "the mail was not hidden");
    // A question about hidden values goes to a model that has no tools.
    for conversation in requests.iter().filter(|request| request.tools != "[]").map(|request| &request.conversation) {
        assert!(conversation.class().label().is_tainted() || !all_text(conversation).contains(&marker));
    }
});
