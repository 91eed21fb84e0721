//! `testing::call`

use tool_core::prelude::*;
use tool_core::testing::{TestCall, block_on, call};
use tool_core::{Actor, Adapter, CallStatus, Configuration, Policy, Provider, tags};

struct ApiToken(&'static str);

/// Close an account.
#[tool_core::tool(group = groups::Editing, effect = NonIdempotentWrite, second_person)]
#[data_class(EditorContent)]
#[holds(tags::Personal)]
fn close_account(#[context] token: &ApiToken) -> &'static str {
    token.0
}

fn close() -> TestCall {
    call::<close_account>((), "{}").with_context(ApiToken("t-1"))
}

#[test]
fn a_call_has_its_context_its_tags_and_a_second_person() {
    assert_eq!(block_on(close()).text(), "t-1");
    for actor in [Actor::user("u1").in_tenant("acme"), Actor::anonymous(), Actor::admin("approver of test")] {
        assert_eq!(block_on(close().with_actor(actor)).text(), "t-1");
    }
}

#[test]
fn a_call_without_its_context_or_its_tags_is_withheld() {
    assert_eq!(block_on(call::<close_account>((), "{}")).status(), CallStatus::Unavailable);
    assert_eq!(block_on(close().accepting(["eu_only"])).status(), CallStatus::Unavailable);
    assert_eq!(block_on(close().accepting(["eu_only", "personal"])).status(), CallStatus::Ok);
}

#[test]
fn an_applications_own_policy_will_do() {
    let policy = Policy::new()
        .with_tool_switch("start_job", true)
        .with_group_switch("billing", false)
        .with_provider("p", Provider::new(Adapter::OpenAiChat, "http://localhost"))
        .with_configuration("c", Configuration::new("p", "m").with_allowed_groups(["billing", "editing"]));
    assert_eq!(block_on(close().with_policy(policy.clone())).status(), CallStatus::Ok);
    let switched_off = policy.with_tool_switch("close_account", false);
    assert_eq!(block_on(close().with_policy(switched_off)).status(), CallStatus::Unavailable);
}

#[test]
#[should_panic(expected = "unknown provider `gone`")]
fn a_policy_that_is_wrong_in_itself_fails_the_test() {
    let _ = close().with_policy(Policy::new().with_configuration("c", Configuration::new("gone", "m")));
}
