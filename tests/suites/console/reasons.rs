//! The matrix says what an operator would have to change.

use serde_json::json;
use tool_core::console::Console;
use tool_core::prelude::*;
use tool_core::tags::Personal;
use tool_core::testing::ScriptedModel;
use tool_core::{Agent, Configuration, Gate, Policy, Skill, TrustZone, tool};
use tool_core_tests::desk;

use crate::client::Client;
use crate::shop::approver;

/// Read a customer.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
#[holds(Personal)]
fn customer() {}

/// Read a log.
#[tool(group = groups::Content, effect = ReadOnly, disabled)]
#[data_class(PublicContent)]
fn log() {}

/// List the accounts.
#[tool(group = groups::Content, effect = ReadOnly, admin)]
#[data_class(PublicContent)]
fn accounts() {}

fn policy(main: impl FnOnce(Configuration) -> Configuration) -> Policy {
    Policy::new()
        .with_provider("eu", desk::provider(TrustZone::Local).with_accepts(["personal"]))
        .with_provider("bare", desk::provider(TrustZone::Local))
        .with_skill("nothing", Skill::new().with_allowed_tools([""; 0]))
        .with_configuration("main", main(Configuration::new("eu", "m")))
}

#[tokio::test]
async fn each_denial_names_the_setting_behind_it() {
    registry! { TOOLS for (): [customer, log, accounts] }
    let plain = || policy(|main| main);
    for (policy, words) in [
        (plain(), "off until it is switched on in [tools]"),
        (plain(), "for admins only"),
        (plain().with_tool_switch("customer", false), "switched off in [tools]"),
        (plain().with_group_switch("content", false), "its group `content` is switched off in [groups]"),
        (policy(|main| main.with_allowed_groups(["files"])), "its group `content` is not in `allowed_groups`"),
        (policy(|main| main.with_allowed_groups(["content"]).with_skills(["nothing"])), "none of the configuration's"),
        (policy(|_| Configuration::new("bare", "m")), "`personal` is not in `accepts` of the provider `bare`"),
        (policy(|main| main.with_option("web_search_options", json!({}))), "`main` reaches outside parties"),
        (
            policy(|main| main.with_fallback(["spare"])).with_configuration("spare", Configuration::new("bare", "m")),
            "of the provider `bare`withheld`personal`",
        ),
    ] {
        let agent = Agent::new(Gate::new(&TOOLS, (), policy).unwrap(), ScriptedModel::new());
        let router = Console::new(agent, |_| async { Some(approver("ann")) }).router();
        Client::new(router).get("/tools").await.says(200, &[&words.replace('`', "")]).lacks(&["`"]);
    }
}
