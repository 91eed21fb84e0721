//! Any grant and any arguments, a line each: the mail goes out unasked at most once, and only to a pinned recipient.
#![no_main]

use serde_json::Value;
use tool_core::approval::Grant;
use tool_core::testing::ScriptedModel;
use tool_core_tests::shop::{self, Rig};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((written, arguments)) = text.split_once('\n') else { return };
    let Ok(grant) = serde_json::from_str::<Grant>(written) else { return };
    let model = ScriptedModel::new().then_call("mail", arguments).then_call("mail", arguments).then_say("Done.");
    let rig = Rig::with(shop::policy(), |_| {}, model);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    let _any_end = runtime.block_on(rig.run().with_grant(grant.clone()).into_future());

    let ran = rig.ran();
    assert!(ran.len() <= 1);
    if let Some(mail) = ran.first() {
        let pinned = match serde_json::to_value(&grant).unwrap()["pinned"]["to"].take() {
            Value::String(to) => to,
            Value::Null => panic!("the recipient was not pinned"),
            // A scalar that is read as text.
            _ => return,
        };
        assert!(mail.starts_with(&format!("mail {pinned} ")));
    }
});
