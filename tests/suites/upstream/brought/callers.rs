//! Nothing of one caller's reaches another.

use std::collections::{HashMap, HashSet};

use serde_json::json;
use tool_core::upstream::{HttpServer, Servers};
use tool_core::{Actor, CallStatus, Caller, Denial, TrustZone};

use super::{CRM, OTHER, World, add_contact, crm_at, first_server};
use crate::{approved, call, eventually};

#[tokio::test]
async fn a_caller_without_servers_is_offered_neither_tool() {
    let world = World::new().await;
    let bare = world.gate.access(Caller::new(Actor::user("bo")).with_zone(TrustZone::Local)).unwrap();
    for access in [bare, world.access_of(Actor::user("bo"), Servers::new())] {
        for tool in ["connected_list", "connected_call"] {
            assert_eq!(access.decide(tool).denial(), Some(Denial::MissingContext("upstream::Servers")));
        }
    }
}

#[tokio::test]
async fn callers_of_one_url_share_no_socket_session_or_list() {
    let world = World::new().await;
    let actors = [
        Actor::user("ann"),
        Actor::user("bo"),
        Actor::user("ann").in_tenant("acme"),
        Actor::user("ann").in_tenant("globex"),
        Actor::anonymous(),
        Actor::anonymous(),
    ];
    let servers = crm_at(CRM);
    for actor in &actors {
        first_server(&world.access_of(actor.clone(), servers.clone())).await;
    }
    let lists = world.crm.took("tools/list");
    let sockets: HashSet<_> = lists.iter().map(|request| request.socket).collect();
    let sessions: HashSet<_> = lists.iter().map(|request| request.headers["mcp-session-id"].clone()).collect();
    assert_eq!((sockets.len(), sessions.len()), (actors.len(), actors.len()));

    first_server(&world.access(CRM)).await;
    assert_eq!(world.crm.took("initialize").len(), actors.len(), "a named caller keeps its session");
}

#[tokio::test]
async fn each_token_goes_to_its_own_server_in_its_own_session() {
    let world = World::new().await;
    for (user, token) in [("ann", "anns-first-token"), ("bo", "bos-only-token"), ("ann", "anns-next-token")] {
        let other = HttpServer::new(OTHER).with_token("the-other-key").with_key_header("X-Api-Key");
        let servers = Servers::new().with("crm", HttpServer::new(CRM).with_token(token)).with("other", other);
        assert!(!format!("{servers:?}").contains(token));
        let access = world.access_of(Actor::user(user), servers);
        approved(&access, "connected_call", add_contact(&access, json!({"name": token})).await).await;
    }
    let mut token_of_session = HashMap::new();
    for request in world.crm.took("tools/call") {
        let token = request.body["params"]["arguments"]["name"].as_str().unwrap().to_owned();
        assert_eq!(request.headers["authorization"], format!("Bearer {token}"));
        assert!(!request.headers.contains_key("x-api-key"));
        token_of_session.insert(request.headers["mcp-session-id"].clone(), token);
    }
    assert_eq!(token_of_session.len(), 3);
    let lists = world.other.took("tools/list");
    assert!(lists.len() == 3 && lists.iter().all(|it| it.headers["x-api-key"] == "the-other-key"));
    assert!(lists.iter().all(|it| !it.headers.contains_key("authorization")));
}

#[tokio::test]
async fn anothers_server_cannot_be_called_by_its_name_and_version() {
    let world = World::new().await;
    let anns_call = add_contact(&world.access(CRM), json!({"name": "Bo"})).await;
    for servers in [Servers::new().with("mine", HttpServer::new(OTHER)), crm_at(OTHER)] {
        let result = call(&world.access_of(Actor::user("eve"), servers), "connected_call", anns_call.clone()).await;
        assert_eq!(result.status(), CallStatus::NotRun, "{result:?}");
    }
    assert!(world.crm.calls().is_empty() && world.other.is_untouched());
}

#[tokio::test]
async fn a_tenant_whose_servers_hang_keeps_no_other_waiting() {
    let world = World::with(|limits| limits.upstream_connections = 1).await;
    let hanging = world.other.pause.write().await;
    let waiting = ["eve", "mallory"].map(|user| {
        let access = world.access_of(Actor::user(user).in_tenant("acme"), crm_at(OTHER));
        tokio::spawn(async move { first_server(&access).await })
    });
    eventually(async || !world.other.is_untouched()).await;
    add_contact(&world.access_of(Actor::user("ann").in_tenant("globex"), crm_at(CRM)), json!({})).await;
    assert_eq!(world.other.state().requests.len(), 1, "the tenant's second caller waits its turn");
    drop(hanging);
    for listed in waiting {
        assert_eq!(listed.await.unwrap()["tools"][0]["name"], "add_contact");
    }
}
