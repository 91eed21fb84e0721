//! A loopback server that records what reaches it.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::body::{Body, to_bytes};
use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::net::TcpListener;

#[derive(Clone)]
pub struct Seen {
    pub line: String,
    pub headers: HeaderMap,
    pub body: String,
    peer: SocketAddr,
}

type Log = Arc<Mutex<Vec<Seen>>>;

pub struct Server {
    pub url: String,
    log: Log,
}

impl Server {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), log: Log::default() };
        let router = axum::Router::new().fallback(answer).with_state(server.log.clone());
        tokio::spawn(axum::serve(listener, router.into_make_service_with_connect_info::<SocketAddr>()).into_future());
        server
    }

    pub fn port(&self) -> u16 {
        self.url.rsplit_once(':').unwrap().1.parse().unwrap()
    }

    pub fn at(&self, path: &str) -> String {
        format!("{}{path}", self.url)
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.log.lock().unwrap().clone()
    }

    pub fn lines(&self) -> Vec<String> {
        self.seen().into_iter().map(|seen| seen.line).collect()
    }

    pub fn connections(&self) -> usize {
        self.seen().iter().map(|seen| seen.peer).collect::<BTreeSet<_>>().len()
    }
}

/// The path says how to answer.
async fn answer(State(log): State<Log>, ConnectInfo(peer): ConnectInfo<SocketAddr>, request: Request) -> Response {
    let (request, body) = request.into_parts();
    let body = String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().to_vec()).unwrap();
    let line = format!("{} {}", request.method, request.uri);
    log.lock().unwrap().push(Seen { line, headers: request.headers, body, peer });

    let chunk = || Ok::<_, Infallible>("x".repeat(100));
    let status = |code: &str| code.parse::<StatusCode>().unwrap();
    match request.uri.path().split('/').collect::<Vec<_>>()[1..] {
        ["status", code] => status(code).into_response(),
        ["redirect", code] => (status(code), [("location", request.uri.query().unwrap())]).into_response(),
        ["hops", left] if left != "0" => {
            (StatusCode::FOUND, [("location", (left.parse::<u32>().unwrap() - 1).to_string())]).into_response()
        }
        ["bytes", count] => "x".repeat(count.parse().unwrap()).into_response(),
        ["endless"] => Body::from_stream(stream::repeat_with(chunk)).into_response(),
        ["stalled-body"] => Body::from_stream(stream::iter([chunk()]).chain(stream::pending())).into_response(),
        ["stalled"] => std::future::pending().await,
        ["latin1"] => b"caf\xe9".as_slice().into_response(),
        _ => ([("content-type", "application/json")], r#"{"ok":true}"#).into_response(),
    }
}
