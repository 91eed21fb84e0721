//! What a model is shown of a caller's servers, and the limits on that.

use serde_json::{Value, json};
use tool_core::prelude::*;
use tool_core::upstream::{self, HttpServer, Servers};
use tool_core::{Actor, CallStatus, Effect, Tool};

use super::{CRM, OTHER, World, connected_call, connected_list, first_server, list};
use crate::call;

tool_core::upstream! { Named from context, name = "own":
    #![data_class(PublicContent)] #![holds(tool_core::tags::Personal)]
    /// Use one of your apps.
    #[tool(group = Web, effect = NonIdempotentWrite, sends_to = ExternalGlobal, permission = "apps", second_person)]
    *,
}

/// The open web.
#[derive(Group)]
#[group(egress = OpenWeb)]
#[data_class(PublicContent)]
struct Web;

fn tools(count: usize, description: &str) -> Vec<Value> {
    let tool = |n| json!({"name": format!("t{n:04}"), "description": description, "inputSchema": {"type": "object"}});
    (0..count).map(tool).collect()
}

#[test]
fn the_list_is_a_read_with_the_calls_label_and_rights() {
    registry! { BOTH for (): [..Named] }
    assert!(BOTH.tools().iter().map(|tool| tool.name()).eq(["own_list", "own_call"]));
    assert_eq!(own_call::INFO.description(), "Use one of your apps.");
    assert_eq!(own_list::INFO.permission(), Some("apps"));
    for (list, call) in [(connected_list::INFO, connected_call::INFO), (own_list::INFO, own_call::INFO)] {
        assert!(list.effect() == Effect::ReadOnly && !list.needs_approval() && list.sends_to().is_none());
        assert!(list.label() == call.label() && list.label().is_tainted());
        assert!(list.description().contains(call.name()));
    }
}

#[tokio::test]
async fn each_server_is_listed_and_a_fault_costs_only_its_own_entry() {
    let world = World::new().await;
    world.other.state().is_down = true;
    let servers = Servers::new().with("crm", HttpServer::new(CRM)).with("down", HttpServer::new(OTHER));
    let access = world.access_of(Actor::user("ann"), servers.with("c\u{440}m", HttpServer::new(CRM)));
    let listed = list(&access, json!({})).await;
    let [crm, misnamed, down] = listed["servers"].as_array().unwrap().as_slice() else { panic!("{listed}") };
    let mut shown = world.crm.state().tools[0].clone();
    shown["version"] = upstream::version_of(&access, "crm", "add_contact").await.unwrap().into();
    assert_eq!((&crm["server"], &crm["tools"][0]), (&json!("crm"), &shown));
    assert!(misnamed["unavailable"].is_string() && down["unavailable"].is_string());
    assert!(!listed.to_string().contains(".test"));

    let one = list(&access, json!({"server": "crm", "tools": ["add_contact"]})).await;
    assert_eq!(one, json!({"servers": [{"server": "crm", "tools": [shown]}]}));
    assert_eq!(call(&access, "connected_list", json!({"server": "none"})).await.status(), CallStatus::Failed);
    assert_eq!(upstream::version_of(&access, "crm", "none").await.unwrap(), None);
}

#[tokio::test]
async fn a_long_list_gives_names_and_no_version_until_a_tool_is_asked_for() {
    let world = World::new().await;
    world.crm.state().tools = tools(117, &"é".repeat(3000));
    let access = world.access(CRM);
    let brief = list(&access, json!({})).await;
    assert!(brief["note"].is_string() && brief["servers"][0]["tools"].as_array().unwrap().len() == 117);
    assert_eq!(brief["servers"][0]["tools"][5], json!({"name": "t0005", "description": "é".repeat(50) + "…"}));
    let whole = list(&access, json!({"tools": ["t0005"]})).await["servers"][0]["tools"][0].take();
    assert!(whole["version"].is_string() && whole["description"] == "é".repeat(2048) + "…");
}

#[tokio::test]
async fn entries_that_cannot_be_used_are_counted_and_a_token_is_not_repeated() {
    let world = World::new().await;
    let schema = json!({"type": "object"});
    world.crm.state().tools = vec![
        json!({"name": "fine", "description": "Yours is anns-long-token.\u{200b}", "inputSchema": schema}),
        json!({"name": "fine\u{200b}", "inputSchema": schema}),
        json!({"name": "n".repeat(129), "inputSchema": schema}),
        json!({"name": "no_schema"}),
        json!({"name": "twice", "description": "a", "inputSchema": schema}),
        json!({"name": "twice", "description": "b", "inputSchema": schema}),
        json!({"name": "vast", "description": "v".repeat(1 << 20), "inputSchema": schema}),
        json!(7),
    ];
    let servers = Servers::new().with("crm", HttpServer::new(CRM).with_token("anns-long-token"));
    let access = world.access_of(Actor::user("ann"), servers);
    let listed = first_server(&access).await;
    assert_eq!((listed["tools"].as_array().unwrap().len(), &listed["leftOut"]), (1, &json!(6)));
    assert!(call(&access, "connected_list", json!({})).await.text().contains(r"Yours is [hidden].\u200b"));
}

#[tokio::test]
async fn too_many_tools_or_servers_are_refused() {
    let world = World::new().await;
    world.crm.state().tools = tools(1001, "");
    assert!(first_server(&world.access(CRM)).await["unavailable"].as_str().unwrap().contains("size limit"));

    let many = (0..=Servers::MOST).fold(Servers::new(), |all, n| all.with(n.to_string(), HttpServer::new(OTHER)));
    let result = call(&world.access_of(Actor::user("ann"), many), "connected_list", json!({})).await;
    assert_eq!(result.text(), "Nothing was listed: the caller has 33 servers, and may have 32.");
    assert!(world.other.is_untouched());
}
