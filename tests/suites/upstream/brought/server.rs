//! A customer's server on loopback, whose tools a test can change.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::extract::ConnectInfo;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::RwLock;

pub struct Customer {
    pub port: u16,
    state: Mutex<State>,
    /// While a test holds this for writing, requests are noted and wait for their answers.
    pub pause: RwLock<()>,
}

#[derive(Default)]
pub struct State {
    pub tools: Vec<Value>,
    /// Where requests to `/mcp` are sent on, and with which status.
    pub redirect: Option<(u16, String)>,
    pub is_down: bool,
    pub requests: Vec<Request>,
}

#[derive(Clone)]
pub struct Request {
    pub socket: SocketAddr,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Customer {
    pub async fn start() -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let properties =
            json!({"name": {"type": "string"}, "age": {"type": "integer"}, "plan": {"enum": ["basic", "gold"]}});
        let schema = json!({"type": "object", "properties": properties, "required": ["name"]});
        let tools = vec![
            json!({"name": "add_contact", "description": "Add a contact.", "inputSchema": schema}),
            json!({"name": "wipe", "description": "Delete everything.", "inputSchema": {"type": "object"}}),
        ];
        let state = Mutex::new(State { tools, ..State::default() });
        let customer = Arc::new(Self { port: listener.local_addr().unwrap().port(), state, pause: RwLock::default() });
        let served = customer.clone();
        let answer = move |ConnectInfo(socket), uri: Uri, headers, body: String| async move {
            let request = Request { socket, headers, body: serde_json::from_str(&body).unwrap_or_default() };
            let response = served.answer(uri.path(), request);
            drop(served.pause.read().await);
            response
        };
        let service = Router::new().fallback(answer).into_make_service_with_connect_info::<SocketAddr>();
        tokio::spawn(axum::serve(listener, service).into_future());
        customer
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn took(&self, method: &str) -> Vec<Request> {
        self.state().requests.iter().filter(|request| request.body["method"] == method).cloned().collect()
    }

    /// The arguments of each call that it got.
    pub fn calls(&self) -> Vec<Value> {
        self.took("tools/call").into_iter().map(|request| request.body["params"]["arguments"].clone()).collect()
    }

    pub fn is_untouched(&self) -> bool {
        self.state().requests.is_empty()
    }

    fn answer(&self, path: &str, request: Request) -> Response {
        let mut state = self.state();
        if let Some((status, location)) = state.redirect.clone().filter(|_| path == "/mcp") {
            return (StatusCode::from_u16(status).unwrap(), [("location", location)]).into_response();
        }
        state.requests.push(request.clone());
        let result = match request.body["method"].as_str() {
            _ if state.is_down => return StatusCode::SERVICE_UNAVAILABLE.into_response(),
            None => return StatusCode::METHOD_NOT_ALLOWED.into_response(),
            Some("initialize") => {
                let info = json!({"name": "customer", "version": "1"});
                json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info})
            }
            // It vouches for its list for an hour, and announces no change.
            Some("tools/list") => json!({"tools": state.tools, "ttlMs": 3_600_000}),
            Some("tools/call") => json!({"content": [{"type": "text", "text": "Added."}]}),
            _ if request.body["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
            _ => return (StatusCode::BAD_REQUEST, "Greet me first.").into_response(),
        };
        let session = state.requests.len().to_string();
        let message = json!({"jsonrpc": "2.0", "id": request.body["id"], "result": result}).to_string();
        ([("content-type", "application/json"), ("mcp-session-id", &session)], message).into_response()
    }
}
