//! Where a brought server may be.

use std::sync::atomic::Ordering;

use serde_json::json;
use tool_core::upstream::{self, HttpServer, Servers};
use tool_core::{Actor, CallStatus, Policy};

use super::{CRM, OTHER, World, add_contact, first_server};
use crate::approved;

#[tokio::test]
async fn an_address_that_is_not_public_or_not_http_is_never_connected_to() {
    let world = World::new().await;
    let port = world.inside.port;
    let cases = [
        (format!("http://127.0.0.1:{port}/mcp"), "not a public address"),
        (format!("http://2130706433:{port}/mcp"), "not a public address"),
        (format!("http://[::ffff:127.0.0.1]:{port}/mcp"), "not a public address"),
        (format!("http://localhost:{port}/mcp"), "not a public address"),
        ("http://inside.test/mcp".to_owned(), "not a public address"),
        ("http://both.test/mcp".to_owned(), "not a public address"),
        ("http://ann:secret@crm.test/mcp".to_owned(), "user name or password"),
        ("http://crm.example/mcp".to_owned(), "plain http"),
        ("crm-server --stdio".to_owned(), "http:// or https://"),
        ("ws://crm.test/mcp".to_owned(), "http:// or https://"),
        (format!("{CRM}?{}", "a".repeat(20_000)), "16 KiB"),
    ];
    for (url, words) in cases {
        let access = world.access(&url);
        let error = upstream::version_of(&access, "crm", "add_contact").await.unwrap_err().to_string();
        assert!(error.contains(words) && !error.contains("secret"), "{url}: {error}");
        assert!(first_server(&access).await["unavailable"].is_string(), "{url}");
    }
    assert!(world.inside.is_untouched() && world.crm.is_untouched());

    world.gate.replace_policy(Policy::new().with_plain_http("crm.example")).unwrap();
    add_contact(&world.access("http://crm.example/mcp"), json!({})).await;
}

#[tokio::test]
async fn a_token_cannot_go_in_a_header_that_routes_the_request() {
    let world = World::new().await;
    for header in ["Host", "mcp-session-id", "no header"] {
        let server = HttpServer::new(CRM).with_token("inside.test").with_key_header(header);
        let access = world.access_of(Actor::user("ann"), Servers::new().with("crm", server));
        assert!(first_server(&access).await["unavailable"].is_string(), "{header}");
    }
    assert!(world.crm.is_untouched());
}

#[tokio::test]
async fn a_name_that_turns_private_after_the_list_does_not_get_the_call() {
    let world = World::new().await;
    let access = world.access(CRM);
    let call = add_contact(&access, json!({"name": "Bo"})).await;
    upstream::close(&world.gate).await;
    world.is_rebound.store(true, Ordering::SeqCst);
    let result = approved(&access, "connected_call", call).await;
    assert!(result.text().starts_with("The call was not sent"), "{result:?}");
    assert!(crate::cause(&result).contains("not a public address"), "{result:?}");
    assert!(world.inside.is_untouched() && world.crm.calls().is_empty());
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_origin() {
    let world = World::new().await;
    let refused = [
        (307, format!("http://127.0.0.1:{}/mcp", world.inside.port)),
        (307, "http://inside.test/mcp".to_owned()),
        (308, OTHER.to_owned()),
        (307, "http://ann:secret@crm.test/mcp/".to_owned()),
        (302, "/mcp/".to_owned()),
        (307, "/mcp".to_owned()),
    ];
    for redirect in refused {
        world.crm.state().redirect = Some(redirect.clone());
        assert!(first_server(&world.access(CRM)).await["unavailable"].is_string(), "{redirect:?}");
        upstream::close(&world.gate).await;
    }
    assert!(world.inside.is_untouched() && world.other.is_untouched() && world.crm.is_untouched());

    world.crm.state().redirect = Some((307, "/mcp/".to_owned()));
    let access = world.access(CRM);
    let call = add_contact(&access, json!({"name": "Bo"})).await;
    assert_eq!(approved(&access, "connected_call", call.clone()).await.status(), CallStatus::Ok);

    world.crm.state().redirect = Some((307, OTHER.to_owned()));
    assert!(approved(&access, "connected_call", call).await.text().starts_with("The call was not sent"));
    assert!(world.other.is_untouched() && world.crm.calls().len() == 1);
}
