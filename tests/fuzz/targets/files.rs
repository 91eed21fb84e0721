//! Any text as a policy or lock file: it is read or refused, and the same however an editor saved it. A stamped
//! policy is valid and final, and a request goes to its provider's host. Nothing is sent.
#![no_main]

use serde::de::IgnoredAny;
use tool_core::lock::Lock;
use tool_core::testing::block_on;
use tool_core::wire::Request;
use tool_core::{Adapter, Caller, Conversation, Gate, PolicyError, PolicyFile, Problem};
use tool_core_fuzz::{TOOLS, assert_one_line, gate, owner};
use url::Url;

fn check_lock(lock: &Lock) {
    assert_eq!(lock.to_string().parse::<Lock>().unwrap(), *lock);
    let current = Lock::of(&TOOLS);
    for (new, old) in [(&current, lock), (lock, &current), (lock, lock)] {
        let differences = new.differences_from(old);
        assert_eq!(differences.is_empty(), new == old);
        differences.iter().for_each(|difference| assert_one_line(&difference.to_string()));
    }
}

fn check_problems(problems: &[Problem], text: &str) {
    for problem in problems {
        assert_one_line(&problem.to_string());
        assert!(problem.line().is_none_or(|line| (1..=text.split('\n').count()).contains(&line)), "{problem}");
    }
}

/// For the configuration `c`, if there is one.
fn check_request(gate: &Gate) -> Option<()> {
    let conversation = Conversation::from("Go.");
    let access = gate.access(Caller::new(owner()).with_configuration("c")).ok()?;
    let offer = block_on(access.offer(conversation.class())).ok()?;
    let request = Request::new(&offer, &conversation).unwrap();
    let origin = |url: &str| Url::parse(url).unwrap().origin();
    assert_eq!(origin(&request.url()), origin(request.provider().url()));
    let body = request.body();
    serde_json::from_str::<IgnoredAny>(&body).unwrap();
    assert!(body.contains("Go."), "{body}");
    Some(())
}

fn check_policy(text: &str) -> Result<(), PolicyError> {
    let (file, gate) = (PolicyFile::parse(text)?, gate(Adapter::OpenAiChat).0);
    check_problems(&file.apply(&gate)?, text);
    check_request(&gate);

    let stamp = file.stamp(&TOOLS).unwrap();
    assert_eq!(stamp.file().stamp(&TOOLS).unwrap().file().text(), stamp.file().text());
    // A string on several lines would hold the new line ends.
    if !text.contains(['\r', '\u{feff}']) && !text.contains("'''") && !text.contains(r#"""""#) {
        let on_windows = PolicyFile::parse(format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
        assert_eq!(on_windows.policy(&TOOLS).unwrap(), file.policy(&TOOLS).unwrap());
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(lock) = text.parse() {
        check_lock(&lock);
    }
    if let Err(error) = check_policy(text) {
        check_problems(error.problems(), text);
    }
});
