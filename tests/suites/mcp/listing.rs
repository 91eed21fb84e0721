use serde_json::json;
use tool_core::mcp::Server;
use tool_core::{Actor, Adapter, Caller, Configuration, Enforcement, Policy, Provider, TrustZone};

use crate::client::{Client, LEGACY, STATELESS, can_ask, names, text};
use crate::tools::Setup;

#[tokio::test(start_paused = true)]
async fn every_revision_lists_and_calls() {
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", LEGACY, STATELESS] {
        let mut client = Client::open(&Setup::new().server, revision, can_ask()).await;
        assert_eq!(names(&client.list().await), ["echo", "mirror", "open", "fail", "work", "append", "export"]);
        assert_eq!(text(&client.call("echo", json!({ "text": "hi" })).await), "hi");
    }
}

#[tokio::test(start_paused = true)]
async fn a_list_is_private_and_at_once_stale() {
    let list = Client::open(&Setup::new().server, STATELESS, json!({})).await.list().await;
    assert_eq!((&list["result"]["cacheScope"], &list["result"]["ttlMs"]), (&json!("private"), &json!(0)));
}

#[tokio::test(start_paused = true)]
async fn there_is_no_second_page() {
    let mut client = Client::open(&Setup::new().server, STATELESS, json!({})).await;
    assert_eq!(client.request("tools/list", json!({ "cursor": "2" })).await["error"]["code"], -32602);
}

#[tokio::test(start_paused = true)]
async fn a_withheld_tool_answers_exactly_as_an_unknown_one() {
    for revision in [LEGACY, STATELESS] {
        let setup = Setup::new();
        setup.switch_off("echo");
        let mut client = Client::open(&setup.server, revision, json!({})).await;
        let unknown = client.call_raw("nothing", "{}").await;
        assert_eq!(unknown["error"]["code"], -32602);
        for withheld in ["echo", "whoami", "get_env", "append"] {
            assert_eq!(client.call_raw(withheld, "{}").await, unknown);
            assert!(!unknown.to_string().contains(withheld));
        }
        let reasons = ["notRegistered", "disabled", "notPermitted", "aboveCeiling", "notRequested"];
        assert_eq!(setup.app.trail(), reasons.map(|reason| format!("denied {reason}")));
    }
}

#[tokio::test(start_paused = true)]
async fn the_operator_declares_a_zone_or_a_configuration() {
    let Setup { gate, .. } = Setup::new();
    let caller = Caller::new(Actor::anonymous());
    assert!(Server::new(gate.clone(), caller.clone().with_configuration("ops")).is_err());

    let provider = Provider::new(Adapter::Ollama, "http://localhost:1").with_trust_zone(TrustZone::Local);
    let policy = Policy::new().with_provider("p", provider);
    let ops = Configuration::new("p", "m").with_allowed_groups(["system"]);
    gate.replace_policy(policy.clone().with_configuration("ops", ops)).unwrap();

    let zoned = Server::new(gate.clone(), caller.clone().with_zone(TrustZone::Local)).unwrap();
    let mut client = Client::open(&zoned, STATELESS, json!({})).await;
    assert_eq!(text(&client.call("get_env", json!({})).await), "HOME=/home/app");

    let configured = Server::new(gate.clone(), caller.with_configuration("ops")).unwrap();
    let mut client = Client::open(&configured, STATELESS, json!({})).await;
    assert_eq!(names(&client.list().await), ["get_env"]);

    gate.replace_policy(policy.with_configuration("payroll", Configuration::new("p", "m"))).unwrap();
    let refused = client.call("get_env", json!({})).await;
    assert_eq!(refused["error"]["code"], -32603);
    assert!(!refused.to_string().contains("payroll"));
}

#[tokio::test(start_paused = true)]
async fn observe_mode_offers_and_records() {
    let setup = Setup::new();
    setup.gate.replace_policy(Policy::new().with_enforcement(Enforcement::Observe)).unwrap();
    let mut client = Client::open(&setup.server, STATELESS, json!({})).await;
    assert!(names(&client.list().await).contains(&"get_env"));
    client.call("get_env", json!({})).await;
    assert_eq!(setup.app.trail(), ["offerObserved", "callObserved", "called", "sendObserved"]);
}

#[tokio::test(start_paused = true)]
async fn only_a_change_to_its_own_list_is_announced_to_a_client() {
    for revision in [LEGACY, STATELESS] {
        let setup = Setup::new();
        let mut client = Client::open(&setup.server, revision, json!({})).await;
        if revision == STATELESS {
            let listen = json!({ "notifications": { "toolsListChanged": true } });
            let reply = client.request("subscriptions/listen", listen).await;
            assert_eq!(reply["method"], "notifications/subscriptions/acknowledged");
        }
        client.assert_silent().await;
        setup.switch_off("get_env");
        client.assert_silent().await;
        setup.switch_off("echo");
        assert_eq!(client.next().await["method"], "notifications/tools/list_changed");
        assert!(!names(&client.list().await).contains(&"echo"));
        client.end_input().await;
        client.server_ends().await;
    }
}

#[tokio::test(start_paused = true)]
async fn schemas_are_written_in_place_unless_asked_for_verbatim() {
    let server = Setup::new().server;
    let list = Client::open(&server, LEGACY, json!({})).await.list().await;
    let open = &list["result"]["tools"][2]["inputSchema"];
    assert_eq!((&open["properties"]["page"]["type"], open.get("$defs")), (&json!("object"), None));

    let verbatim = Client::open(&server.with_verbatim_schemas(), LEGACY, json!({})).await.list().await;
    let open = &verbatim["result"]["tools"][2]["inputSchema"];
    assert_eq!(open["$schema"], "https://json-schema.org/draft/2020-12/schema");
    assert_eq!(open["properties"]["page"]["$ref"], "#/$defs/Page");
    // schemars writes `true` for a `Value`, which 2025-11-25 forbids among `properties`.
    assert_eq!(verbatim["result"]["tools"][1], list["result"]["tools"][1]);
}
