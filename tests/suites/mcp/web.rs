use axum::Router;
use axum::body::{Body, BodyDataStream};
use axum::http::{Request, Response, request};
use futures_util::StreamExt;
use serde_json::{Value, json};
use tool_core::Actor;
use tool_core::context::Context;
use tool_core::mcp::HttpService;
use tower_service::Service;

use crate::client::{LEGACY, STATELESS, can_ask, meta, opening};

/// A client of the service as axum mounts it. It sets its own actor, as authentication would.
#[derive(Clone)]
pub struct Web {
    pub router: Router,
    pub actor: Option<Actor>,
    pub context: Option<Context>,
    pub headers: Vec<(&'static str, String)>,
}

impl Web {
    pub fn new(service: HttpService) -> Self {
        let headers =
            vec![("host", "localhost:8080".to_owned()), ("accept", "application/json, text/event-stream".to_owned())];
        let actor = Some(Actor::anonymous());
        Self { router: Router::new().route_service("/mcp", service), actor, context: None, headers }
    }

    pub fn by(&self, actor: Actor) -> Self {
        Self { actor: Some(actor), ..self.clone() }
    }

    pub fn without(&self, name: &str) -> Self {
        let mut web = self.clone();
        web.headers.retain(|(known, _)| *known != name);
        web
    }

    pub fn with(&self, name: &'static str, value: &str) -> Self {
        let mut web = self.without(name);
        web.headers.push((name, value.to_owned()));
        web
    }

    pub async fn send(&self, method: &str, body: String) -> Response<Body> {
        let request = Request::builder().method(method).uri("/mcp").header("content-type", "application/json");
        let mut request: request::Builder =
            self.headers.iter().fold(request, |r, (name, value)| r.header(*name, value));
        if let Some(actor) = &self.actor {
            request = request.extension(actor.clone());
        }
        if let Some(context) = &self.context {
            request = request.extension(context.clone());
        }
        self.router.clone().call(request.body(Body::from(body)).unwrap()).await.unwrap()
    }

    pub async fn post(&self, method: &str, params: Value) -> Response<Body> {
        self.send("POST", json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string()).await
    }

    pub async fn stateless(&self, method: &str, mut params: Value) -> Response<Body> {
        params["_meta"] = meta(&can_ask());
        params["_meta"]["progressToken"] = 1.into();
        let web = self.with("mcp-protocol-version", STATELESS).with("mcp-method", method);
        params["name"].as_str().map_or(web.clone(), |name| web.with("mcp-name", name)).post(method, params).await
    }

    pub async fn list(&self) -> Response<Body> {
        self.stateless("tools/list", json!({})).await
    }

    pub async fn call(&self, params: Value) -> Value {
        first(self.stateless("tools/call", params).await).await
    }

    pub async fn open_session(&self) -> Self {
        let opened = self.post("initialize", opening(LEGACY, &can_ask())).await;
        self.with("mcp-session-id", opened.headers()["mcp-session-id"].to_str().unwrap())
    }
}

/// The service writes each message as one chunk: plain JSON, or one event.
pub async fn next(chunks: &mut BodyDataStream) -> Value {
    for _ in 0..10 {
        let chunk = chunks.next().await.unwrap().unwrap();
        let json = str::from_utf8(&chunk).unwrap().lines().map(|line| line.trim_start_matches("data: "));
        if let Some(json) = json.into_iter().find(|line| line.starts_with('{')) {
            return serde_json::from_str(json).unwrap();
        }
        // Keep-alives go by the real clock. Once the paused one is ahead they come without a gap, so let the server work.
        tokio::time::sleep(std::time::Duration::from_millis(1)).await;
    }
    panic!("only keep-alives came");
}

pub async fn first(response: Response<Body>) -> Value {
    next(&mut response.into_body().into_data_stream()).await
}
