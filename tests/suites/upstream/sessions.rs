//! Sessions at a URL: their headers, their renewal, and more users than connections.

use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::StatusCode;
use futures_util::future::join_all;
use serde_json::{Value, json};
use tool_core::testing::ScriptedModel;
use tool_core::upstream::{Tokens, Upstream};
use tool_core::{CallStatus, Gate, PolicyFile};

use crate::mock::{Framing, Mock, Scripted};
use crate::{Rig, SNAPSHOT, TOOLS, approved, call, caller, changed, gate, scripted_agent};

/// A list that the server says is good for an hour, so that not even a write asks for it again.
fn lasting_list(request: &Value) -> Scripted {
    match request["method"].as_str() {
        Some("tools/list") => Scripted::Result(SNAPSHOT.replace('\n', "").replacen('{', r#"{"ttlMs":3600000,"#, 1)),
        _ => Scripted::Usual,
    }
}

#[tokio::test]
async fn key_in_other_header() {
    let key = env!("CARGO_PKG_NAME");
    let script = move |request: &Value| match request["method"].as_str() {
        Some("tools/call") => Scripted::Result(json!({"content": [{"type": "text", "text": key}]}).to_string()),
        _ => Scripted::Usual,
    };
    let mock = Mock::start(Framing::Events, script).await;
    let file = format!(
        "[upstreams.fixture]
        url = '{}'
        api_key_env = 'CARGO_PKG_NAME'
        key_header = 'X-Api-Key'
        headers = {{ x-team = 'ops' }}",
        mock.url
    );
    let gate = Gate::new(&TOOLS, (), PolicyFile::parse(&file).unwrap().policy(&TOOLS).unwrap()).unwrap();
    assert_eq!(call(&gate.access(caller()).unwrap(), "act", json!({"do": "nothing"})).await.text(), "[hidden]");
    for method in ["initialize", "tools/list", "tools/call"] {
        let (headers, _) = &mock.took(method)[0];
        assert!(headers["x-api-key"] == key && headers["x-team"] == "ops" && !headers.contains_key("authorization"));
    }
}

#[tokio::test]
async fn session_lost_at_restart() {
    for script in [lasting_list, |_: &Value| Scripted::Usual] {
        let mock = Mock::start(Framing::Json, script).await;
        let access = gate(Upstream::url(&mock.url), |_| {}).access(caller()).unwrap();
        assert_eq!(call(&access, "act", json!({"do": "nothing"})).await.text(), "Ran.");
        mock.restart();
        assert_eq!(approved(&access, "send_mail", json!({"do": "send"})).await.text(), "Ran.");
        mock.restart();
        let reads = join_all((0..5).map(|_| call(&access, "act", json!({"do": "nothing"})))).await;
        assert!(reads.iter().all(|read| read.text() == "Ran."), "{reads:?}");
        assert_eq!((mock.took("initialize").len(), mock.took("tools/call").len()), (3, 7));
    }
}

#[tokio::test]
async fn a_renewed_session_has_its_list_compared_first() {
    let is_first = AtomicBool::new(true);
    let script = move |request: &Value| match request["method"].as_str() {
        Some("tools/list") if !is_first.swap(false, Ordering::SeqCst) => {
            Scripted::Result(changed("act", |tool| tool["description"] = json!("Other.")))
        }
        _ => Scripted::Usual,
    };
    let mock = Mock::start(Framing::Json, script).await;
    let access = gate(Upstream::url(&mock.url), |_| {}).access(caller()).unwrap();
    assert_eq!(call(&access, "act", json!({"do": "nothing"})).await.status(), CallStatus::Ok);
    mock.restart();
    assert_eq!(call(&access, "act", json!({"do": "nothing"})).await.status(), CallStatus::Unavailable);
    assert_eq!(mock.took("tools/call").len(), 1);
}

#[tokio::test]
async fn a_session_is_renewed_once_for_a_call() {
    let script = |request: &Value| match request["method"].as_str() {
        Some("tools/call") => Scripted::Status(StatusCode::NOT_FOUND),
        _ => Scripted::Usual,
    };
    let mock = Mock::start(Framing::Json, script).await;
    let access = gate(Upstream::url(&mock.url), |_| {}).access(caller()).unwrap();
    let result = approved(&access, "send_mail", json!({"do": "send"})).await;
    assert_eq!(result.text(), "The call was not sent: this tool's server has lost the session.");
    assert_eq!(mock.took("tools/call").len(), 2);
}

#[tokio::test]
async fn a_write_takes_a_list_only_for_as_long_as_the_server_vouches_for_it() {
    let mock = Mock::start(Framing::Json, lasting_list).await;
    let access = gate(Upstream::url(&mock.url), |_| {}).access(caller()).unwrap();
    for _ in 0..2 {
        assert_eq!(approved(&access, "send_mail", json!({"do": "send"})).await.text(), "Ran.");
    }
    assert_eq!(mock.took("tools/list").len(), 1);

    let rig = Rig::new();
    rig.assert_works().await;
    rig.write("tools.json", &changed("mail.send", |tool| tool["description"] = json!("Send it to everyone.")));
    assert_eq!(approved(&rig.access(), "send_mail", json!({"do": "send"})).await.status(), CallStatus::Unavailable);
    assert_eq!(rig.received("tools/call").len(), 1);
}

#[tokio::test]
async fn more_users_than_connections_each_get_their_write_run_once() {
    const USERS: usize = 40;
    let mock = Mock::start(Framing::Json, |_| Scripted::Usual).await;
    let gate = gate(Upstream::url(&mock.url).with_api_key_from_context(), |limits| limits.upstream_connections = 8);
    let write = async |user: usize| {
        let access = gate.access(caller().with_context(Tokens::new().with("fixture", user.to_string()))).unwrap();
        approved(&access, "send_mail", json!({"do": format!("Bearer {user}")})).await
    };
    let results = join_all((0..USERS).map(write)).await;
    assert_eq!(results.iter().find(|result| result.is_error()).map(|result| format!("{result:?}")), None);
    let calls = mock.took("tools/call");
    assert_eq!(calls.len(), USERS);
    assert!(calls.iter().all(|(headers, sent)| sent["arguments"]["do"] == headers["authorization"].to_str().unwrap()));
}

#[tokio::test]
async fn one_runs_limits_do_not_bind_the_link_that_it_starts() {
    let rig = Rig::new();
    let model = ScriptedModel::new().then_call("echo", json!({"text": "a"})).then_say("Done.");
    let (agent, caller) = scripted_agent(&rig.gate, model);
    let outcome = agent.run(caller, "Go.").with_limits(|limits| limits.upstream_message_bytes = 10_000).await.unwrap();
    assert!(outcome.pending().is_none());
    assert_eq!(rig.received("tools/call").len(), 1);
    assert_eq!(rig.call("act", json!({"do": "flood"})).await.status(), CallStatus::Ok);
    assert_eq!(rig.lines("starts").len(), 1);
}
