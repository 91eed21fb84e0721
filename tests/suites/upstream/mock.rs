//! A server on loopback that keeps sessions, for tests that script some of its answers.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::SNAPSHOT;

/// What the server does with a request in place of its usual answer.
pub enum Scripted {
    Usual,
    /// This text is the result.
    Result(String),
    Error(i32),
    Status(StatusCode),
}

#[derive(Clone, Copy, Debug)]
pub enum Framing {
    Json,
    Events,
}

#[derive(Default)]
pub struct Mock {
    pub url: String,
    /// Each request that came with a known session, or needed none.
    requests: Mutex<Vec<(HeaderMap, Value)>>,
    /// How often it has restarted. A session is good for one life.
    life: AtomicUsize,
}

impl Mock {
    pub async fn start(framing: Framing, script: impl Fn(&Value) -> Scripted + Send + Sync + 'static) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mock = Arc::new(Self { url: format!("http://{}/", listener.local_addr().unwrap()), ..Self::default() });
        let (served, script) = (mock.clone(), Arc::new(script));
        let answer = move |headers: HeaderMap, body: String| async move {
            let request: Value = serde_json::from_str(&body).unwrap();
            if request["method"] == "tools/call" {
                tokio::time::sleep(std::time::Duration::from_millis(100)).await;
            }
            served.answer(headers, &request, framing, &*script)
        };
        tokio::spawn(axum::serve(listener, Router::new().route("/", post(answer))).into_future());
        mock
    }

    pub fn restart(&self) {
        self.life.fetch_add(1, Ordering::SeqCst);
    }

    /// The headers and the parameters of each request with this method that it took.
    pub fn took(&self, method: &str) -> Vec<(HeaderMap, Value)> {
        let requests = self.requests.lock().unwrap();
        let matching = requests.iter().filter(|(_, request)| request["method"] == method);
        matching.map(|(headers, request)| (headers.clone(), request["params"].clone())).collect()
    }

    fn answer(
        &self,
        headers: HeaderMap,
        request: &Value,
        framing: Framing,
        script: &dyn Fn(&Value) -> Scripted,
    ) -> Response {
        let session = self.life.load(Ordering::SeqCst).to_string();
        if headers.get("mcp-session-id").is_some_and(|sent| *sent != session) {
            return StatusCode::NOT_FOUND.into_response();
        }
        self.requests.lock().unwrap().push((headers, request.clone()));
        let (key, value) = match (script(request), request["method"].as_str().unwrap()) {
            (Scripted::Status(status), _) => return status.into_response(),
            (Scripted::Result(result), _) => ("result", result),
            (Scripted::Error(code), _) => ("error", json!({"code": code, "message": "no"}).to_string()),
            (Scripted::Usual, "initialize") => {
                let info = json!({"name": "mock", "version": "1"});
                let result =
                    json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info});
                ("result", result.to_string())
            }
            (Scripted::Usual, "tools/list") => ("result", SNAPSHOT.replace('\n', "")),
            (Scripted::Usual, "tools/call") => ("result", r#"{"content":[{"type":"text","text":"Ran."}]}"#.to_owned()),
            _ if request["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
            _ => return (StatusCode::BAD_REQUEST, "Greet me first.").into_response(),
        };
        let message = format!(r#"{{"{key}":{value},"jsonrpc":"2.0","id":{}}}"#, request["id"]);
        let (media_type, body) = match framing {
            Framing::Json => ("application/json; charset=utf-8", message),
            Framing::Events => ("text/event-stream", format!(": hello\n\nevent: message\ndata: {message}\n\n")),
        };
        ([("content-type", media_type), ("mcp-session-id", &session)], body).into_response()
    }
}
