use std::time::Duration;

use axum::http::StatusCode;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tool_core::mcp::Server;
use tool_core::{Actor, Caller};

use crate::client::{LEGACY, STATELESS, meta, names, opening, retry, text, yes};
use crate::tools::Setup;
use crate::web::{Web, first, next};

fn append(line: &str) -> Value {
    json!({ "name": "append", "arguments": { "line": line } })
}

fn approve(line: &str, asked: &Value) -> Value {
    retry("append", json!({ "line": line }), asked, yes())
}

#[tokio::test(start_paused = true)]
async fn a_request_without_an_actor_is_refused_unless_anonymous_clients_are_allowed() {
    let setup = Setup::new();
    let session = Web::new(setup.server.http()).open_session().await;
    let nobody = Web { actor: None, ..session };
    let echo = json!({ "name": "echo", "arguments": { "text": "hi" } });
    for refused in [
        nobody.without("mcp-session-id").stateless("tools/call", echo.clone()).await,
        nobody.post("tools/call", echo.clone()).await,
        nobody.send("GET", String::new()).await,
        nobody.send("DELETE", String::new()).await,
    ] {
        assert_eq!(refused.status(), StatusCode::UNAUTHORIZED);
        assert_eq!(refused.headers()["www-authenticate"], "Bearer");
        assert!(first(refused).await["error"]["message"].as_str().unwrap().contains("with_anonymous_clients"));
    }
    assert!(setup.app.trail().is_empty());

    let allowed = Web { actor: None, ..Web::new(setup.server.http().with_anonymous_clients()) };
    assert_eq!(text(&allowed.call(echo).await), "hi");
}

#[tokio::test(start_paused = true)]
async fn each_request_has_its_own_actor() {
    let server = Server::new(Setup::new().gate, Caller::new(Actor::admin("operator"))).unwrap();
    let web = Web { actor: None, ..Web::new(server.http().with_anonymous_clients()) };
    let admin = web.by(Actor::admin("root"));
    let list = admin.list().await;
    assert!(list.headers()["cache-control"].to_str().unwrap().contains("no-store"));
    assert!(names(&first(list).await).contains(&"whoami"));
    assert!(!names(&first(web.list().await).await).contains(&"whoami"));
    assert_eq!(text(&admin.call(json!({ "name": "whoami" })).await), "root");
    assert_eq!(web.call(json!({ "name": "whoami" })).await["error"]["code"], -32602);

    let session = admin.open_session().await;
    assert_eq!(text(&first(session.post("tools/call", json!({ "name": "whoami" })).await).await), "root");
    let demoted = session.by(Actor::user("root")).post("tools/call", json!({ "name": "whoami" })).await;
    assert_eq!(first(demoted).await["error"]["code"], -32602);
}

#[tokio::test(start_paused = true)]
async fn host_and_origin_must_be_loopback_or_allowed() {
    let service = Setup::new().server.http();
    let allowing = service.clone().with_allowed_host("tools.example").with_allowed_origin("https://app.example");
    let (plain, allowing) = (Web::new(service), Web::new(allowing));
    for (header, value, by_default, when_allowed) in [
        ("host", "127.0.0.1:9", 200, 200),
        ("host", "[::1]:9", 200, 200),
        ("host", "tools.example", 403, 200),
        ("host", "localhost.example", 403, 403),
        ("origin", "http://localhost:5173", 200, 200),
        ("origin", "https://app.example", 403, 200),
        ("origin", "https://app.example:8443", 403, 403),
        ("origin", "null", 403, 403),
    ] {
        assert_eq!(plain.with(header, value).list().await.status(), by_default, "{value}");
        assert_eq!(allowing.with(header, value).list().await.status(), when_allowed, "{value}");
    }
}

#[tokio::test(start_paused = true)]
async fn another_actor_cannot_use_answer_or_end_a_session() {
    let setup = Setup::new();
    let owner = Web::new(setup.server.http()).by(Actor::user("owner")).open_session().await;
    let mut call = owner.post("tools/call", append("a")).await.into_body().into_data_stream();
    let answer = json!({ "jsonrpc": "2.0", "id": next(&mut call).await["id"], "result": yes() }).to_string();
    for other in [owner.by(Actor::admin("another")), owner.by(Actor::anonymous())] {
        assert_eq!(other.post("tools/list", json!({})).await.status(), StatusCode::NOT_FOUND);
        for method in ["POST", "GET", "DELETE"] {
            assert_eq!(other.send(method, answer.clone()).await.status(), StatusCode::NOT_FOUND);
        }
    }
    assert!(setup.app.written().is_empty());
    assert_eq!(owner.send("POST", answer).await.status(), StatusCode::ACCEPTED);
    assert_eq!(text(&next(&mut call).await), "appended");

    let mut events = owner.send("GET", String::new()).await.into_body().into_data_stream();
    setup.switch_off("echo");
    assert_eq!(next(&mut events).await["method"], "notifications/tools/list_changed");
    assert_eq!(owner.send("DELETE", String::new()).await.status(), StatusCode::NO_CONTENT);
    assert_eq!(owner.post("tools/list", json!({})).await.status(), StatusCode::NOT_FOUND);
}

#[tokio::test(start_paused = true)]
async fn a_handle_serves_only_the_actor_who_was_asked_with_the_rights_they_had() {
    let setup = Setup::new();
    let web = Web::new(setup.server.http());
    let owner = web.by(Actor::admin("owner"));
    let asked = owner.call(append("a")).await;
    for other in [web.by(Actor::admin("another")), web.by(Actor::user("owner")), web] {
        assert_eq!(other.call(approve("a", &asked)).await["error"]["code"], -32602);
    }
    assert!(setup.app.written().is_empty());
    assert_eq!(text(&owner.call(approve("a", &asked)).await), "appended");
}

#[tokio::test(start_paused = true)]
async fn past_a_limit_the_busiest_actor_loses_their_oldest() {
    let setup = Setup::limited(|_, limits| (limits.pending_approvals, limits.sessions) = (3, 3));
    let web = Web::new(setup.server.http());
    let mut held = Vec::new();
    for (actor, line) in [("owner", "a"), ("another", "b"), ("another", "c"), ("another", "d")] {
        let web = web.by(Actor::user(actor));
        held.push((line, web.call(append(line)).await, web.open_session().await, web));
    }
    for (line, asked, session, web) in held {
        web.call(approve(line, &asked)).await;
        assert_eq!(session.post("tools/list", json!({})).await.status(), if line == "b" { 404 } else { 200 });
    }
    assert_eq!(setup.app.written(), ["a", "c", "d"]);
}

#[tokio::test(start_paused = true)]
async fn a_crowded_tenant_displaces_nothing_of_another() {
    let setup = Setup::limited(|_, limits| (limits.pending_approvals, limits.sessions) = (3, 3));
    let web = Web::new(setup.server.http());
    let quiet = web.by(Actor::user("ann").in_tenant("acme"));
    let mut held = Vec::new();
    for line in ["a", "b", "c"] {
        held.push((line, quiet.call(append(line)).await, quiet.open_session().await));
    }
    let mut crowd = Vec::new();
    for number in 0..20 {
        let user = web.by(Actor::user(number.to_string()).in_tenant("globex"));
        user.call(append("crowd")).await;
        crowd.push(user.open_session().await);
    }
    for (line, asked, session) in held {
        assert_eq!(text(&quiet.call(approve(line, &asked)).await), "appended");
        assert_eq!(session.post("tools/list", json!({})).await.status(), StatusCode::OK);
    }
    for (number, session) in crowd.iter().enumerate() {
        assert_eq!(session.post("tools/list", json!({})).await.status(), if number < 17 { 404 } else { 200 });
    }
}

#[tokio::test(start_paused = true)]
async fn one_actors_open_calls_do_not_hold_up_another() {
    let web = Web::new(Setup::limited(|_, limits| limits.calls_per_actor = 1).server.http());
    let (owner, another) = (web.by(Actor::user("owner")), web.by(Actor::user("another")));
    let _open =
        owner.stateless("tools/call", json!({ "name": "work", "arguments": { "steps": [1], "hang": true } })).await;
    let echo = json!({ "name": "echo", "arguments": { "text": "hi" } });
    assert!(text(&owner.call(echo.clone()).await).starts_with("Not run"));
    assert_eq!(text(&another.call(echo).await), "hi");
}

#[tokio::test(start_paused = true)]
async fn anonymous_clients_share_one_allowance_of_open_calls() {
    let web = Web::new(Setup::limited(|_, limits| limits.calls_per_actor = 1).server.http());
    let hang = json!({ "name": "work", "arguments": { "steps": [1], "hang": true } });
    let _open = web.stateless("tools/call", hang).await;
    let other =
        web.open_session().await.post("tools/call", json!({ "name": "echo", "arguments": { "text": "hi" } })).await;
    assert!(text(&first(other).await).starts_with("Not run"));
}

#[tokio::test(start_paused = true)]
async fn a_session_ends_when_it_has_been_idle_too_long() {
    let web = Web::new(Setup::limited(|_, limits| limits.session_idle_time = Duration::from_secs(60)).server.http());
    for (idle, status) in [(59, StatusCode::OK), (61, StatusCode::NOT_FOUND)] {
        let session = web.open_session().await;
        session.send("POST", json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }).to_string()).await;
        tokio::time::sleep(Duration::from_secs(idle)).await;
        assert_eq!(session.post("tools/list", json!({})).await.status(), status);
    }
}

#[tokio::test(start_paused = true)]
async fn a_body_is_bounded_and_read_as_it_was_written() {
    let setup = Setup::limited(|_, limits| limits.message_bytes = 300);
    let session = Web::new(setup.server.http()).open_session().await;
    let call = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"text":"a","text":"b"}}}"#;
    assert_eq!(first(session.send("POST", format!("{call:300}")).await).await["result"]["isError"], true);
    assert_eq!(session.send("POST", format!("{call:301}")).await.status(), StatusCode::PAYLOAD_TOO_LARGE);
    assert_eq!(first(session.send("POST", "{oops".to_owned()).await).await["error"]["code"], -32700);
    assert!(setup.app.trail().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_stateless_client_that_hangs_up_cancels_its_call() {
    let setup = Setup::new();
    let web = Web::new(setup.server.http());
    let asked = web.call(append("hang")).await;
    assert_eq!(web.call(approve("hang", &asked)).await["method"], "notifications/progress");
    tokio::time::sleep(Duration::from_secs(10)).await;
    assert_eq!(setup.app.trail().last().unwrap(), "writeEnded outcomeUnknown");
}

#[tokio::test]
async fn the_ready_made_server_takes_a_loopback_listener_only() {
    let server = Setup::new().server;
    let refused = server.serve_loopback(TcpListener::bind("0.0.0.0:0").await.unwrap()).await.unwrap_err();
    assert!(refused.to_string().contains("not a loopback address"));

    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let client = async {
        let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": opening(LEGACY, &json!({})) });
        let head = "Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\nConnection: close";
        let length = body.to_string().len();
        let request =
            format!("POST /mcp HTTP/1.1\r\nHost: {address}\r\n{head}\r\nContent-Length: {length}\r\n\r\n{body}");
        let (mut stream, mut response) = (TcpStream::connect(address).await.unwrap(), String::new());
        stream.write_all(request.as_bytes()).await.unwrap();
        stream.read_to_string(&mut response).await.unwrap();
        server.shutdown();
        response
    };
    let (served, response) = tokio::join!(server.serve_loopback(listener), client);
    served.unwrap();
    assert!(response.starts_with("HTTP/1.1 200") && response.contains("serverInfo"), "{response}");
}

#[tokio::test(start_paused = true)]
async fn a_stateless_client_that_cannot_ask_is_told_what_it_lacks() {
    let web = Web::new(Setup::new().server.http()).with("mcp-protocol-version", STATELESS);
    let call = json!({ "name": "export", "arguments": { "rows": 11 }, "_meta": meta(&json!({})) });
    let refused = web.with("mcp-method", "tools/call").with("mcp-name", "export").post("tools/call", call).await;
    assert_eq!(refused.status(), StatusCode::BAD_REQUEST);
    assert_eq!(first(refused).await["error"]["code"], -32021);
}

#[tokio::test(start_paused = true)]
async fn the_same_id_in_two_tenants_shares_no_session_handle_or_allowance() {
    for actor in [Actor::user("u1"), Actor::anonymous()] {
        let setup = Setup::limited(|_, limits| (limits.calls_per_actor, limits.calls_per_minute) = (1, 3));
        let web = Web::new(setup.server.http());
        let owner = web.by(actor.clone().in_tenant("acme"));
        let (session, asked) = (owner.open_session().await, owner.call(append("a")).await);
        let hang = json!({ "name": "work", "arguments": { "steps": [1], "hang": true } });
        let _open = owner.stateless("tools/call", hang).await;
        for other in [actor.clone().in_tenant("globex"), actor] {
            assert_eq!(session.by(other.clone()).post("tools/list", json!({})).await.status(), StatusCode::NOT_FOUND);
            let other = web.by(other);
            assert_eq!(other.call(approve("a", &asked)).await["error"]["code"], -32602);
            assert_eq!(text(&other.call(json!({ "name": "echo", "arguments": { "text": "hi" } })).await), "hi");
        }
        assert_eq!(session.post("tools/list", json!({})).await.status(), StatusCode::OK);
        assert!(setup.app.written().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_body_that_breaks_off_is_not_said_to_be_too_large() {
    let chunks = futures_util::stream::iter([Ok("{"), Err(std::io::Error::other("connection reset"))]);
    let request = axum::http::Request::post("/mcp")
        .extension(Actor::anonymous())
        .body(axum::body::Body::from_stream(chunks))
        .unwrap();
    let response = tower_service::Service::call(&mut Setup::new().server.http(), request).await.unwrap();
    assert_eq!(response.status(), 400);
}

#[tokio::test(start_paused = true)]
async fn a_whole_answer_knows_its_length_and_an_empty_one_its_end() {
    use axum::body::HttpBody;

    let web = Web::new(Setup::new().server.http());
    assert!(web.send("POST", "{".to_owned()).await.body().size_hint().exact().is_some_and(|bytes| bytes > 0));
    let notification = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    assert!(web.open_session().await.send("POST", notification.to_string()).await.body().is_end_stream());
}
