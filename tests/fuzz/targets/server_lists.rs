//! Any text as the list of a server that a caller brings, and after a line break the arguments of a call. The model
//! is shown JSON without the token, and the server is sent only what an approver read.
//!
//! The server is this process's own, on loopback. The gate is on a simulated web, which can connect to nothing else.
#![no_main]

use std::net::IpAddr;
use std::sync::{LazyLock, Mutex};

use axum::Router;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tool_core::prelude::*;
use tool_core::testing::SimulatedWeb;
use tool_core::upstream::{self, HttpServer, Servers};
use tool_core::{Access, Actor, CallStatus, Caller, ConversationClass, Gate, Policy, ToolCall, Turn};

tool_core::upstream! { Connected from context:
    #[tool(group = groups::Content, effect = NonIdempotentWrite, sends_to = ExternalGlobal)] #[data_class(PublicContent)] *
}

registry! { TOOLS for (): [..Connected] }

const TOKEN: &str = "the-callers-token";

static LIST: Mutex<String> = Mutex::new(String::new());
static CALLS: Mutex<Vec<Value>> = Mutex::new(Vec::new());

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());

static GATE: LazyLock<Gate> = LazyLock::new(|| {
    let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let (gate, public) = (Gate::new(&TOOLS, (), Policy::new()).unwrap(), IpAddr::from([11, 0, 0, 1]));
    SimulatedWeb::new(move |_| vec![public]).with_server(public, listener.local_addr().unwrap().port()).install(&gate);
    RUNTIME.spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    gate
});

async fn answer(body: String) -> Response {
    let request: Value = serde_json::from_str(&body).unwrap_or_default();
    let result = match request["method"].as_str() {
        Some("initialize") => {
            let info = json!({"name": "fuzzed", "version": "1"});
            json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}).to_string()
        }
        Some("tools/list") => LIST.lock().unwrap().clone(),
        Some("tools/call") => {
            CALLS.lock().unwrap().push(request["params"].clone());
            json!({"content": []}).to_string()
        }
        Some(_) if request["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
        _ => return StatusCode::METHOD_NOT_ALLOWED.into_response(),
    };
    let message = format!(r#"{{"result":{result},"jsonrpc":"2.0","id":{}}}"#, request["id"]);
    ([("content-type", "application/json")], message).into_response()
}

async fn call(access: &Access, class: &mut ConversationClass, tool: &Value, arguments: &str) {
    let (name, version) = (&tool["name"], &tool["version"]);
    let call = format!(r#"{{"server":"s","tool":{name},"version":{version},"arguments":{arguments}}}"#);
    let turn = access.offer(class).await.unwrap().accept([ToolCall::new("1", "connected_call", call)]).await;
    assert!(CALLS.lock().unwrap().is_empty());
    let Turn::NeedsApproval(pending) = turn else { return };
    let shown: Value = serde_json::from_str(pending.calls().next().unwrap().arguments()).unwrap();
    let result = pending.approve(&Actor::admin("boss")).unwrap().run(class).await.remove(0);
    match std::mem::take(&mut *CALLS.lock().unwrap()).as_slice() {
        [] => assert_ne!(result.status(), CallStatus::Ok),
        [sent] => {
            let arguments = shown.get("arguments").cloned().unwrap_or_else(|| json!({}));
            assert!(sent["name"] == shown["tool"] && tool_core_fuzz::alike(&sent["arguments"], &arguments));
        }
        sent => panic!("one call was sent as {sent:?}"),
    }
}

/// The least that a list must be for its connection to last.
#[derive(Deserialize)]
struct List {
    #[serde(rename = "tools")]
    _tools: Vec<IgnoredAny>,
}

/// Most mutations leave no list, and each such input costs a connection, so only one in this many is tried.
const BROKEN_PER_TRY: usize = 16;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (list, arguments) = text.split_once('\n').unwrap_or((text, "{}"));
    if serde_json::from_str::<List>(list).is_err() {
        if !text.len().is_multiple_of(BROKEN_PER_TRY) {
            return;
        }
        // A connection that has worked is tried once more after it fails, and only after a wait.
        RUNTIME.block_on(upstream::close(&GATE));
    }
    *LIST.lock().unwrap() = list.to_owned();
    let servers = Servers::new().with("s", HttpServer::new("http://fuzzed.test/").with_token(TOKEN));
    let access = GATE.access(Caller::new(Actor::user("ann")).with_context(servers)).unwrap();
    RUNTIME.block_on(async {
        let mut class = ConversationClass::new();
        let result = access.call("connected_list", "{}", &mut class).await;
        assert!(result.status() == CallStatus::Ok && class.label().is_tainted() && !result.text().contains(TOKEN));
        tool_core_fuzz::assert_one_line(result.text());
        let server = serde_json::from_str::<Value>(result.text()).unwrap()["servers"][0].take();
        for tool in server["tools"].as_array().unwrap().iter().take(2) {
            call(&access, &mut class, tool, arguments).await;
        }
        if server.get("unavailable").is_some() {
            // The next input would otherwise meet the wait that follows a failure.
            upstream::close(&GATE).await;
        }
    });
});
