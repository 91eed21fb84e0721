use std::sync::Arc;
use std::time::Duration;
use std::{future, io};

use axum::body::{Body, Bytes};
use axum::response::Response;
use futures_util::{StreamExt, stream};
use tool_core::{Adapter, ToolCall};

use super::{Received, reply_body};

/// What a [`MockProvider`](super::MockProvider) does with one request.
#[derive(Clone)]
pub struct Answer {
    status: u16,
    headers: Vec<(&'static str, String)>,
    content: Content,
    ending: Ending,
    before: Option<Arc<dyn Fn() + Send + Sync>>,
}

#[derive(Clone)]
enum Content {
    Reply { text: String, calls: Vec<(String, String)> },
    Bytes(String),
    Silence,
    Chosen(Arc<dyn Fn(&Received) -> Answer + Send + Sync>),
}

#[derive(Clone)]
enum Ending {
    Close,
    Stall,
    Break,
    Repeat(Bytes, Duration),
}

impl Answer {
    fn new(content: Content) -> Self {
        Self { status: 200, headers: Vec::new(), content, ending: Ending::Close, before: None }
    }

    /// A final answer, in the server's format, streamed if the request asks.
    pub fn text(text: &str) -> Self {
        Self::new(Content::Reply { text: text.to_owned(), calls: Vec::new() })
    }

    /// One call, with its arguments as JSON text.
    pub fn call(name: &str, arguments: &str) -> Self {
        Self::calls([(name, arguments)])
    }

    /// Several calls in one turn.
    pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let calls = calls.into_iter().map(|(name, arguments)| (name.to_owned(), arguments.to_owned())).collect();
        Self::new(Content::Reply { text: String::new(), calls })
    }

    /// Exactly this body.
    pub fn body(body: impl Into<String>) -> Self {
        Self::new(Content::Bytes(body.into()))
    }

    /// An error status with a plain error body.
    pub fn status(status: u16) -> Self {
        Self::body(r#"{"error":{"message":"scripted failure"}}"#).with_status(status)
    }

    /// Whatever `choose` makes of the request.
    pub fn depending(choose: impl Fn(&Received) -> Self + Send + Sync + 'static) -> Self {
        Self::new(Content::Chosen(Arc::new(choose)))
    }

    /// Not even a status line.
    pub fn silence() -> Self {
        Self::new(Content::Silence)
    }

    pub fn with_status(mut self, status: u16) -> Self {
        self.status = status;
        self
    }

    pub fn with_header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// After the body, keeps the connection open and sends nothing.
    pub fn then_stall(mut self) -> Self {
        self.ending = Ending::Stall;
        self
    }

    /// After the body, drops the connection without ending the response.
    pub fn then_break(mut self) -> Self {
        self.ending = Ending::Break;
        self
    }

    /// After the body, sends `piece` for ever, with `pause` before each.
    pub fn then_repeat(mut self, piece: &str, pause: Duration) -> Self {
        self.ending = Ending::Repeat(piece.to_owned().into(), pause);
        self
    }

    /// Runs `action` between receiving the request and answering it.
    pub fn after(mut self, action: impl Fn() + Send + Sync + 'static) -> Self {
        self.before = Some(Arc::new(action));
        self
    }

    pub(super) async fn respond(&self, adapter: Adapter, request: &Received, number: usize) -> Response {
        self.before.iter().for_each(|action| action());
        let start = match &self.content {
            Content::Reply { text, calls } => {
                let call =
                    |(position, (name, arguments))| ToolCall::new(format!("call_{number}_{position}"), name, arguments);
                let calls: Vec<ToolCall> = calls.iter().cloned().enumerate().map(call).collect();
                reply_body(adapter, request.is_streamed(), text, &calls)
            }
            Content::Bytes(body) => body.clone(),
            Content::Chosen(choose) => return Box::pin(choose(request).respond(adapter, request, number)).await,
            Content::Silence => future::pending().await,
        };
        let rest = stream::unfold(self.ending.clone(), |ending| async { Some((ending.next_piece().await?, ending)) });
        let body = Body::from_stream(stream::iter([Ok(Bytes::from(start))]).chain(rest));
        let response =
            self.headers.iter().fold(Response::builder(), |response, (name, value)| response.header(*name, value));
        response.status(self.status).body(body).expect("a valid status and headers")
    }
}

impl Ending {
    async fn next_piece(&self) -> Option<io::Result<Bytes>> {
        // Lets the server flush what came before.
        tokio::task::yield_now().await;
        match self {
            Self::Close => None,
            Self::Stall => future::pending().await,
            Self::Break => Some(Err(io::ErrorKind::ConnectionReset.into())),
            Self::Repeat(piece, pause) => {
                if !pause.is_zero() {
                    tokio::time::sleep(*pause).await;
                }
                Some(Ok(piece.clone()))
            }
        }
    }
}
