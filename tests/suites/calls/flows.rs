//! Labels along a chain of tools, and the rules that read them.

use serde_json::json;
use tool_core::prelude::*;
use tool_core::testing::block_on;
use tool_core::{
    Access, CallStatus, Configuration, ConversationClass, DataClass, Decision, Enforcement, Gate, flow, tool,
};
use tool_core_tests::desk::{self, Desk, Journal};

use crate::call;

/// Tell an outside party.
#[tool(group = groups::Content, effect = ReadOnly, sends_to = ExternalGlobal)]
#[data_class(PublicContent)]
#[origin(Own)]
fn announce(#[state] journal: &Journal, text: String) {
    journal.note(text);
}

/// Pass a text on.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
#[origin(Own)]
async fn pass_on(#[cx] cx: Cx<'_>, text: String) -> Result<(), ToolError> {
    cx.call(announce { text }).await
}

/// Pass a secret on.
#[tool(group = groups::Accounts, effect = ReadOnly)]
#[data_class(SecretAdjacent)]
#[origin(Own)]
async fn gossip(#[cx] cx: Cx<'_>) -> Result<(), ToolError> {
    cx.call(pass_on { text: desk::SECRET.to_owned() }).await
}

/// Tidy up.
#[tool(group = groups::Editing, effect = IdempotentWrite, unattended_if = flow::untainted, even_if_tainted)]
#[data_class(PublicContent)]
#[origin(Own)]
fn tidy() {}

/// Read a profile.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
#[holds(tool_core::tags::Personal)]
fn profile() {}

/// Count for the user.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
fn count(#[context] start: &u8) -> u8 {
    *start
}

fn setup() -> (Access, Journal) {
    registry! { TOOLS for Desk: [announce, pass_on, gossip, tidy] }
    let journal = Journal::default();
    let gate = Gate::new(&TOOLS, Desk { journal: journal.clone() }, desk::policy()).unwrap();
    (gate.access(desk::caller("local")).unwrap(), journal)
}

#[test]
fn a_public_tool_in_between_does_not_launder_a_secret() {
    let (access, journal) = setup();
    assert_eq!(call(&access, "pass_on", r#"{"text":"hello"}"#).status(), CallStatus::Ok);
    assert_eq!(call(&access, "gossip", "{}").status(), CallStatus::Failed);
    assert_eq!(journal.entries(), ["hello"]);
}

#[test]
fn the_rule_untainted_says_no_to_a_third_partys_text() {
    let (access, mut class) = (setup().0, ConversationClass::new());
    assert_eq!(block_on(access.call("tidy", "{}", &mut class)).status(), CallStatus::Ok);
    class.join("ticket", DataClass::PublicContent);
    assert_eq!(block_on(access.call("tidy", "{}", &mut class)).status(), CallStatus::NotApproved);
}

#[test]
fn a_decision_names_the_tag_or_the_need_that_it_is_about() {
    registry! { TOOLS for (): [profile, count] }
    let gate = Gate::new(&TOOLS, (), desk::policy().with_enforcement(Enforcement::Observe)).unwrap();
    let access = gate.access(desk::caller("local")).unwrap();
    assert!(matches!(access.decide("profile"), Decision::Observed(excess) if excess.tag() == Some("personal")));
    assert_eq!(json!(access.decide("count"))["needs"], "u8");
}

#[test]
fn a_tag_alone_keeps_a_tool_from_the_offer() {
    registry! { TOOLS for (): [profile] }
    let access = Gate::new(&TOOLS, (), desk::policy()).unwrap().access(desk::caller("local")).unwrap();
    assert_eq!(access.offered().count(), 0);
}

#[test]
fn only_an_option_that_reaches_outside_taints() {
    for (option, taints) in [("seed", false), ("web_search_options", true)] {
        let configuration = Configuration::new("cloud", "m").with_option(option, json!({}));
        let (gate, _) = desk::gate(desk::policy().with_configuration("cloud", configuration));
        let mut class = ConversationClass::new();
        block_on(gate.access(desk::caller("cloud")).unwrap().call("unknown", "{}", &mut class));
        assert_eq!(class.label().is_tainted(), taints);
    }
}

#[test]
fn mcp_clients_are_told_that_a_sink_reaches_the_open_world() {
    let declared = setup().0.declarations(tool_core::Dialect::Mcp).unwrap().to_value();
    let is_open = |index: usize| declared[index]["annotations"]["openWorldHint"] == true;
    assert_eq!((&declared[0]["name"], is_open(0), is_open(1)), (&json!("announce"), true, false));
}
