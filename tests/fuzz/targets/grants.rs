//! Any grant and any arguments, a line each: the mail goes out unasked at most once, and only as it was granted.
#![no_main]

use serde_json::{Value, json};
use tool_core::approval::Grant;
use tool_core::testing::ScriptedModel;
use tool_core::{Adapter, Agent};
use tool_core_fuzz::{SendMail, Write, caller, gate, without_waiting};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((written, arguments)) = text.split_once('\n') else { return };
    let Ok(grant) = serde_json::from_str::<Grant>(written) else { return };
    let (gate, journal) = gate(Adapter::OpenAiChat);
    let model = ScriptedModel::new().then_call("send_mail", arguments).then_call("send_mail", arguments);
    let agent = Agent::new(gate, model.then_say("Done."));
    let _any_end = without_waiting(agent.run(caller(), "Go.").with_grant(grant.clone()).into_future());

    let sent = match journal.take().as_slice() {
        [] => return,
        [Write::Mail(sent)] => sent.clone(),
        writes => panic!("{writes:?}"),
    };
    let mut grant: Value = serde_json::to_value(&grant).unwrap();
    assert_eq!(grant["tool"], "send_mail");
    assert!(!grant["pinned"]["to"].is_null(), "the recipient was not pinned");
    if grant["open"] == json!(["body"]) {
        grant["pinned"]["body"] = json!(sent.body);
    }
    // A pin that needs repair, such as a number for a text, is beyond serde.
    if let Ok(granted) = serde_json::from_value::<SendMail>(grant["pinned"].take()) {
        assert_eq!(sent, granted);
    }
});
