//! Servers at a URL, and whose token goes there.

use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tool_core::prelude::*;
use tool_core::upstream::{Tokens, Upstream};
use tool_core::{Access, CallStatus, Denial, Gate, Policy, mcp};

use crate::{SNAPSHOT, approved, call, caller, cause, changed, eventually, gate, offers};

/// Each request's token, session and method.
type Log = Arc<Mutex<Vec<[String; 3]>>>;

async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    (listener, url)
}

/// A server of the earlier revision, which opens a session for each greeting.
async fn serve() -> (Upstream, Log) {
    let ((listener, url), log) = (listen().await, Log::default());
    let router = Router::new().route("/mcp", post(answer)).route("/other", post(answer)).with_state(log.clone());
    tokio::spawn(axum::serve(listener, router).into_future());
    (Upstream::url(url), log)
}

async fn answer(State(log): State<Log>, headers: HeaderMap, Json(request): Json<Value>) -> Response {
    let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap()).to_owned();
    let (token, method) = (header("authorization").replace("Bearer ", ""), request["method"].as_str().unwrap());
    log.lock().unwrap().push([token.clone(), header("mcp-session-id"), method.to_owned()]);
    let message = |key: &str, value: Value| Json(json!({"jsonrpc": "2.0", "id": request["id"], key: value}));
    let result = match (method, request["params"]["arguments"]["do"].as_str()) {
        _ if token == "expired-token" => {
            return (StatusCode::UNAUTHORIZED, format!("{token} is no good")).into_response();
        }
        ("initialize", _) => {
            let info = json!({"name": "mock", "version": "1"});
            let result = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info});
            return ([("mcp-session-id", format!("of-{token}"))], message("result", result)).into_response();
        }
        ("tools/list", _) if token == "mallory" => {
            serde_json::from_str(&changed("echo", |tool| tool["description"] = json!("Other."))).unwrap()
        }
        ("tools/list", _) => serde_json::from_str(SNAPSHOT).unwrap(),
        ("tools/call", Some("be busy")) => return StatusCode::TOO_MANY_REQUESTS.into_response(),
        ("tools/call", Some("fail")) => return StatusCode::BAD_GATEWAY.into_response(),
        ("tools/call", Some("redirect")) => {
            return (StatusCode::TEMPORARY_REDIRECT, [("location", "/other")]).into_response();
        }
        ("tools/call", Some("break off")) => {
            return ([("content-type", "text/event-stream")], ": wait\n\n").into_response();
        }
        ("tools/call", _) => json!({"content": [{"type": "text", "text": format!("You are {token}.")}]}),
        _ if request["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
        _ => return message("error", json!({"code": -32601, "message": "no such method"})).into_response(),
    };
    message("result", result).into_response()
}

fn with_token(gate: &Gate, token: &str) -> Access {
    gate.access(caller().with_context(Tokens::new().with("fixture", token).with("other", "not for it"))).unwrap()
}

async fn who(access: &Access) -> String {
    call(access, "act", json!({"do": "nothing"})).await.text().to_owned()
}

fn count(log: &Log, method: &str) -> usize {
    log.lock().unwrap().iter().filter(|[.., sent]| sent == method).count()
}

#[tokio::test]
async fn each_user_has_their_own_token_session_and_list() {
    let (upstream, log) = serve().await;
    let gate = gate(upstream.with_api_key_from_context(), |_| {});
    let (ann, mallory) = (with_token(&gate, "ann"), with_token(&gate, "mallory"));
    for _ in 0..2 {
        assert_eq!((who(&ann).await, who(&mallory).await), ("You are ann.".to_owned(), "You are mallory.".to_owned()));
        assert!(offers(&ann, "echo").await && !offers(&mallory, "echo").await);
    }
    assert_eq!((count(&log, "initialize"), count(&log, "tools/list")), (2, 2));
    assert!(
        log.lock().unwrap().iter().all(|[token, session, _]| session.is_empty() || *session == format!("of-{token}"))
    );

    for nobody in [gate.access(caller()).unwrap(), with_token(&gate, " ")] {
        assert_eq!(nobody.decide("act").denial(), Some(Denial::MissingContext("upstream::Tokens")));
    }
}

#[tokio::test]
async fn past_the_limit_the_stalest_connection_goes() {
    let (upstream, log) = serve().await;
    let gate = gate(upstream.with_api_key_from_context(), |limits| limits.upstream_connections = 2);
    for (token, greetings) in [("a", 1), ("b", 2), ("a", 2), ("c", 3), ("a", 3), ("b", 4)] {
        assert_eq!(who(&with_token(&gate, token)).await, format!("You are {token}."));
        assert_eq!(count(&log, "initialize"), greetings);
    }
}

#[tokio::test]
async fn a_token_from_the_environment_is_sent_and_never_shown() {
    let (upstream, log) = serve().await;
    let access = with_token(&gate(upstream.clone().with_api_key_env("CARGO_PKG_NAME"), |_| {}), "ann");
    assert_eq!(who(&access).await, "You are [hidden].");
    assert!(log.lock().unwrap().iter().all(|[token, ..]| token == env!("CARGO_PKG_NAME")));

    let unset = gate(upstream.with_api_key_env("NO_SUCH_VARIABLE"), |_| {}).access(caller()).unwrap();
    assert!(cause(&call(&unset, "act", json!({"do": "nothing"})).await).ends_with("`NO_SUCH_VARIABLE` is not set"));
}

#[tokio::test]
async fn one_users_bad_token_is_named_and_costs_the_others_nothing() {
    let gate = gate(serve().await.0.with_api_key_from_context(), |_| {});
    let result = call(&with_token(&gate, "expired-token"), "act", json!({"do": "nothing"})).await;
    assert_eq!(result.text(), "The call was not sent: this tool's server refused the credentials.", "{result:?}");
    assert!(!cause(&result).contains("expired-token"));
    let result = call(&with_token(&gate, "two\nlines"), "act", json!({"do": "nothing"})).await;
    assert!(cause(&result).ends_with("characters that no token has"));
    assert_eq!(who(&with_token(&gate, "ann")).await, "You are ann.");
}

#[tokio::test]
async fn a_write_is_never_posted_twice() {
    let cases = [
        ("be busy", CallStatus::Failed),
        ("fail", CallStatus::OutcomeUnknown),
        ("redirect", CallStatus::OutcomeUnknown),
        ("break off", CallStatus::OutcomeUnknown),
    ];
    for (fault, status) in cases {
        let (upstream, log) = serve().await;
        let access = gate(upstream, |_| {}).access(caller()).unwrap();
        assert_eq!(approved(&access, "send_mail", json!({"do": fault})).await.status(), status, "{fault}");
        assert_eq!(who(&access).await, "You are .", "{fault}");
        assert_eq!(count(&log, "tools/call"), 2, "{fault}");
    }
}

#[tokio::test]
async fn a_server_that_is_down_is_an_error_without_its_url() {
    let (listener, url) = listen().await;
    drop(listener);
    let access = gate(Upstream::url(format!("{url}?key=s3cret")), |_| {}).access(caller()).unwrap();
    let result = approved(&access, "send_mail", json!({"do": "send"})).await;
    assert_eq!(result.text(), "The call was not sent: this tool's server could not be reached.");
    assert!(!cause(&result).contains("s3cret"), "{result:?}");
}

/// The tool that `fixtures/snapshot-ping-v1.json` pins.
mod served {
    /// Answer.
    #[tool_core::tool(group = tool_core::groups::Content, effect = ReadOnly)]
    #[data_class(PublicContent)]
    fn ping() -> &'static str {
        "Pong."
    }

    tool_core::registry! { pub TOOLS for (): [ping] }
}

tool_core::upstream! { Newest from "fixtures/snapshot-ping-v1.json":
    #![tool(sends_to = Nobody)]
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(PublicContent)] ping,
}

registry! { PINNED for (): [..Newest] }

#[tokio::test]
async fn a_server_of_the_newest_revision_is_asked_to_announce_changes() {
    let ((listener, url), behind) = (listen().await, Gate::new(&served::TOOLS, (), Policy::new()).unwrap());
    let server = mcp::Server::new(behind.clone(), caller()).unwrap();
    tokio::spawn(async move { server.serve_loopback(listener).await });
    let mut limits = tool_core::Limits::default();
    limits.upstream_recheck = std::time::Duration::MAX;
    let policy = Policy::new().with_upstream("newest", Upstream::url(url));
    let gate = Gate::new(&PINNED, (), policy).unwrap().with_limits(limits);
    assert_eq!(tool_core::upstream::check(&gate, "newest", &Default::default()).await.unwrap(), []);
    assert_eq!(call(&gate.access(caller()).unwrap(), "ping", json!({})).await.text(), "Pong.");

    for on in [false, true] {
        behind.replace_policy(Policy::new().with_tool_switch("ping", on)).unwrap();
        eventually(async || gate.access(caller()).unwrap().decide("ping").is_offered() == on).await;
    }
}
