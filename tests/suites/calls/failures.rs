use std::error::Error;
use std::time::Duration;

use tool_core::prelude::*;
use tool_core::testing::{self, block_on};
use tool_core::{Actor, CallStatus, ConversationClass, DataClass, Denial, Policy, TrustZone};
use tool_core_tests::desk::{self, Desk, Journal, ReadPage, ReadSecret, SECRET, SendMail};

use crate::call;

#[test]
fn a_withheld_tool_answers_as_an_unknown_one() {
    let (gate, journal) = desk::gate(desk::policy());
    let access = gate.access(desk::caller("cloud")).unwrap();
    let unknown = call(&access, "invented", "{}");
    assert_eq!(unknown.text(), "Unknown tool. The available tools are: read_page, send_mail.");
    for (name, arguments) in [("read_secret", "{}"), ("read_secret", "{broken"), ("clear_cache", "{}")] {
        let withheld = call(&access, name, arguments);
        assert_eq!(serde_json::to_string(&withheld).unwrap(), serde_json::to_string(&unknown).unwrap());
        assert_ne!(withheld.cause().unwrap().downcast_ref::<Denial>().unwrap(), &Denial::NotRegistered);
    }
    assert!(journal.entries().is_empty());
    let nothing = gate.access(desk::caller("cloud").with_tools(["read_secret"])).unwrap();
    assert_eq!(call(&nothing, "read_page", "{}").text(), "Unknown tool. No tools are available.");
}

#[test]
fn the_model_gets_a_neutral_message_and_the_application_the_cause() {
    for (ending, text) in
        [("fail", "The tool failed."), ("panic", "The tool failed."), ("fail_for_model", "Try another page.")]
    {
        let result =
            block_on(testing::call::<ReadPage>(Journal::default(), format!(r#"{{"id":1,"ending":"{ending}"}}"#)));
        assert_eq!((result.status(), result.text(), result.is_error()), (CallStatus::Failed, text, true));
        assert!(result.cause().unwrap().to_string().contains(SECRET));
        assert!(!serde_json::to_string(&result).unwrap().contains(SECRET));
    }
}

#[test]
fn the_question_mark_takes_any_error() {
    fn cause(body: impl FnOnce() -> Result<(), ToolError>) -> String {
        body().unwrap_err().cause().unwrap().to_string()
    }
    assert_eq!(cause(|| Ok(Err(Box::<dyn Error>::from("boxed"))?)), "boxed");
    assert_eq!(cause(|| Ok(Err(Box::<dyn Error + Send + Sync>::from("sendable"))?)), "sendable");
    assert_eq!(cause(|| Ok(Err(anyhow::anyhow!("root").context("outer"))?)), "outer: root");
    assert_eq!(cause(|| Ok(Err("plain")?)), "plain");
    assert!(ToolError::new(std::fmt::Error).cause().unwrap().is::<std::fmt::Error>());
    assert_eq!(ToolError::for_model("no").model_message(), Some("no"));
}

#[test]
fn a_direct_call_never_runs_what_needs_approval() {
    let (gate, journal) = desk::gate(desk::policy());
    let access = gate.access(desk::caller("local")).unwrap();
    assert_eq!(call(&access, "send_mail", r#"{"number":1}"#).status(), CallStatus::NotApproved);
    assert_eq!(call(&access, "read_page", r#"{"id":666}"#).status(), CallStatus::NotApproved);
    assert!(journal.entries().is_empty());
}

#[test]
fn a_unit_test_can_choose_the_actor_the_zone_and_the_policy() {
    let journal = Journal::default();
    let mail = || testing::call::<SendMail>(journal.clone(), r#"{"number":1}"#);
    assert_eq!(block_on(mail().with_actor(desk::owner())).status(), CallStatus::Ok);
    assert_eq!(block_on(mail().with_actor(Actor::user("u"))).status(), CallStatus::Unavailable);
    assert_eq!(
        block_on(mail().with_policy(Policy::new().with_group_switch("editing", false))).status(),
        CallStatus::Unavailable
    );
    let secret = testing::call::<ReadSecret>(Desk { journal: journal.clone() }, "");
    assert_eq!(block_on(secret.with_zone(TrustZone::PrivateHosted)).status(), CallStatus::Unavailable);
    assert_eq!(journal.entries(), ["mail 1 as owner"]);
}

#[test]
fn the_class_rises_only_when_a_body_ran() {
    let (gate, _) = desk::gate(desk::policy());
    let (local, cloud) = (gate.access(desk::caller("local")).unwrap(), gate.access(desk::caller("cloud")).unwrap());
    let mut class = ConversationClass::new();
    block_on(cloud.call("read_secret", "{}", &mut class));
    block_on(local.call("read_secret", "[", &mut class));
    assert_eq!(class, ConversationClass::new());
    block_on(local.call("read_page", r#"{"id":1,"ending":"fail_for_model"}"#, &mut class));
    assert_eq!(class.get(), DataClass::EditorContent);
    block_on(local.call("read_secret", "", &mut class));
    block_on(local.call("read_page", r#"{"id":1}"#, &mut class));
    assert_eq!((class.get(), class.source()), (DataClass::SecretAdjacent, Some("read_secret")));
}

#[test]
fn a_tool_that_waits_runs_without_tokio_and_shows_its_timeout() {
    let result = block_on(testing::call::<ReadPage>(Journal::default(), r#"{"id":1,"ending":"yield"}"#));
    assert_eq!(result.status(), CallStatus::Ok);
    assert_eq!((ReadPage::INFO.timeout(), SendMail::INFO.timeout()), (Some(Duration::from_secs(2)), None));
}

#[test]
#[cfg(feature = "runtime")]
fn a_tool_that_waits_runs_on_a_tokio_without_timers() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let call = testing::call::<ReadPage>(Journal::default(), r#"{"id":1,"ending":"yield"}"#);
    assert_eq!(runtime.block_on(call.into_future()).status(), CallStatus::Ok);
}

#[test]
fn a_unit_test_can_keep_hold_of_the_state() {
    let desk = std::sync::Arc::new(Desk { journal: Journal::default() });
    assert_eq!(block_on(testing::call::<ReadSecret>(desk.clone(), "")).status(), CallStatus::Ok);
    assert_eq!(desk.journal.entries(), ["secret"]);
}
