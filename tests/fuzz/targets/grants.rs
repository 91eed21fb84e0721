//! Any grant and any arguments, a line each: the mail goes out unasked no more often than granted, and only as granted.
#![no_main]

use serde_json::{Value, json};
use tool_core::approval::Grant;
use tool_core::testing::ScriptedModel;
use tool_core::{Adapter, Agent};
use tool_core_fuzz::{SendMail, Write, caller, gate, without_waiting};

const CALLS: usize = 3;

/// The names in a path, without those that lead nowhere.
fn names(path: &str) -> Vec<&str> {
    path.split('/').filter(|name| !matches!(*name, "" | ".")).collect()
}

fn assert_below(paths: &Value, folder: &str) {
    for path in paths.as_array().map_or(std::slice::from_ref(paths), Vec::as_slice) {
        let path = path.as_str().unwrap();
        assert_eq!(path.starts_with('/'), folder.starts_with('/'), "{path:?}");
        assert!(names(path).starts_with(&names(folder)) && !names(path).contains(&".."), "{path:?}");
    }
}

fn assert_granted(sent: &SendMail, mut grant: Value) {
    assert_eq!(grant["tool"], "send_mail");
    let arguments = json!({ "to": sent.to, "body": sent.body, "cc": sent.cc });
    for (name, folder) in grant["under"].take().as_object().into_iter().flatten() {
        assert_below(&arguments[name], folder.as_str().unwrap());
        grant["pinned"][name] = arguments[name].clone();
    }
    assert!(!grant["pinned"]["to"].is_null(), "the recipient was left to the model");
    if grant["open"] == json!(["body"]) {
        grant["pinned"]["body"] = json!(sent.body);
    }
    // A pin that needs repair, such as a number for a text, is beyond serde.
    if let Ok(granted) = serde_json::from_value::<SendMail>(grant["pinned"].take()) {
        assert_eq!(*sent, granted);
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((written, arguments)) = text.split_once('\n') else { return };
    let Ok(grant) = serde_json::from_str::<Grant>(written) else { return };
    let (gate, journal) = gate(Adapter::OpenAiChat);
    let model = (0..CALLS).fold(ScriptedModel::new(), |model, _| model.then_call("send_mail", arguments));
    let agent = Agent::new(gate, model.then_say("Done."));
    let _any_end = without_waiting(agent.run(caller(), "Go.").with_grant(grant.clone()).into_future());

    let (writes, grant) = (journal.take(), serde_json::to_value(&grant).unwrap());
    assert!(writes.len() as u64 <= grant["times"].as_u64().unwrap(), "{writes:?}");
    for write in writes {
        let Write::Mail(sent) = write else { panic!("{write:?}") };
        assert_granted(&sent, grant.clone());
    }
});
