//! A scripted stand-in for a provider, on a loopback port. It is a test aid and no model.

mod answer;
mod bodies;

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tool_core::{Adapter, Provider, TrustZone};

pub use self::answer::Answer;
pub use self::bodies::reply_body;

/// Every format.
pub const ADAPTERS: [Adapter; 5] =
    [Adapter::OpenAiChat, Adapter::OpenAiResponses, Adapter::Anthropic, Adapter::Gemini, Adapter::Ollama];

/// A server that gives its answers in order, repeats the last one, and keeps what it was sent.
/// It answers on any path, so it can also play a proxy or the target of a redirect.
pub struct MockProvider {
    url: String,
    script: Arc<Script>,
    server: JoinHandle<()>,
}

struct Script {
    adapter: Adapter,
    answers: Vec<Answer>,
    received: Mutex<Vec<Received>>,
}

/// A request as it arrived.
#[derive(Debug, Clone)]
pub struct Received {
    pub uri: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Received {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).expect("a request's body is JSON")
    }

    pub fn is_streamed(&self) -> bool {
        self.uri.contains("alt=sse") || self.json()["stream"] == true
    }
}

impl MockProvider {
    pub async fn start(adapter: Adapter, answers: impl IntoIterator<Item = Answer>) -> Self {
        let script = Arc::new(Script { adapter, answers: answers.into_iter().collect(), received: Mutex::default() });
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free loopback port");
        let url = format!("http://{}", listener.local_addr().expect("a bound address"));
        let router = Router::new().fallback(answer).layer(DefaultBodyLimit::disable()).with_state(Arc::clone(&script));
        let server = tokio::spawn(async { axum::serve(listener, router).await.expect("the server runs") });
        Self { url, script, server }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// This server as a policy's provider in `zone`.
    pub fn provider(&self, zone: TrustZone) -> Provider {
        Provider::new(self.script.adapter, &self.url).with_trust_zone(zone)
    }

    /// The requests so far, oldest first.
    pub fn requests(&self) -> Vec<Received> {
        self.script.received.lock().unwrap().clone()
    }

    /// Whether `text` was in any part of any request.
    pub fn saw(&self, text: &str) -> bool {
        self.requests().iter().any(|request| {
            let in_headers =
                request.headers.values().any(|value| String::from_utf8_lossy(value.as_bytes()).contains(text));
            in_headers || request.uri.contains(text) || request.body.contains(text)
        })
    }
}

impl Drop for MockProvider {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn answer(State(script): State<Arc<Script>>, uri: Uri, headers: HeaderMap, body: String) -> Response {
    let request = Received { uri: uri.to_string(), headers, body };
    let number = {
        let mut received = script.received.lock().unwrap();
        received.push(request.clone());
        received.len() - 1
    };
    let answer = script.answers.get(number).or(script.answers.last()).expect("a script has an answer");
    answer.respond(script.adapter, &request, number).await
}
