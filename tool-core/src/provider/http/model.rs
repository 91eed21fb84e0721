use std::collections::HashMap;
use std::error::Error;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{fmt, iter};

use reqwest::header::HeaderValue;
use reqwest::{Client, Response};
use tokio::time::timeout;

use super::advice;
use super::credentials::Credentials;
use super::route::{Route, url_setting};
use crate::agent::{Model, ModelError, ModelErrorKind, ModelRequest, TextStream};
use crate::conversation::Reply;
use crate::policy::Provider;
use crate::provider::wire::{DEFAULT_MAX_BYTES, Failure, ReadError, ReplyReader, Request};

/// How much of an error's body is read, and for how long: the status has already said most of it.
const MAX_ERROR_BYTES: usize = 64 << 10;
const ERROR_BODY_WAIT: Duration = Duration::from_secs(2);

/// How long a finished stream gets to close, which lets its connection be used again.
const CLOSE_WAIT: Duration = Duration::from_millis(50);

/// Reaches every provider of a policy over HTTP, each in its own format.
///
/// It sends once and follows no redirect; retries and fallback are the [`Agent`](crate::Agent)'s.
/// Keys are read from the environment at each send. Clones share their connections.
///
/// ```
/// use std::time::Duration;
/// use tool_core::HttpModel;
///
/// let model = HttpModel::new().with_idle_timeout(Duration::from_secs(60));
/// ```
#[derive(Clone)]
#[must_use]
pub struct HttpModel {
    connect_timeout: Duration,
    idle_timeout: Duration,
    total_timeout: Duration,
    max_reply_bytes: usize,
    clients: Arc<Mutex<HashMap<Route, Client>>>,
}

impl HttpModel {
    /// A client with the default limits.
    pub fn new() -> Self {
        Self {
            connect_timeout: Duration::from_secs(10),
            idle_timeout: Duration::from_secs(300),
            total_timeout: Duration::from_secs(600),
            max_reply_bytes: DEFAULT_MAX_BYTES,
            clients: Arc::default(),
        }
    }

    /// Limits the time to connect, TLS included. The default is 10 seconds.
    pub fn with_connect_timeout(mut self, limit: Duration) -> Self {
        self.connect_timeout = limit;
        self.clients = Arc::default();
        self
    }

    /// Limits how long a provider may be silent. The default is 5 minutes, because a reply that is
    /// not streamed is silent until it is complete.
    pub fn with_idle_timeout(mut self, limit: Duration) -> Self {
        self.idle_timeout = limit;
        self
    }

    /// Limits one send from start to end. The default is 10 minutes.
    pub fn with_total_timeout(mut self, limit: Duration) -> Self {
        self.total_timeout = limit;
        self
    }

    /// Limits the body of a reply, a stream's framing included. The default is 32 MiB.
    pub fn with_max_reply_bytes(mut self, bytes: usize) -> Self {
        self.max_reply_bytes = bytes;
        self
    }

    fn client(&self, provider: &Provider) -> Result<Client, ModelError> {
        let route = Route::to(provider);
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = clients.get(&route) {
            return Ok(client.clone());
        }
        let client = route.client(self.connect_timeout)?;
        clients.insert(route, client.clone());
        Ok(client)
    }

    async fn exchange(&self, request: ModelRequest<'_>, credentials: &Credentials) -> Result<Reply, ModelError> {
        let (provider, stream) = (request.provider(), request.stream());
        let request = Request::from(request);
        let mut post = self.client(provider)?.post(url_setting("url", &request.url())?).body(request.body());
        for (name, value) in request.headers(credentials.key()) {
            let mut value = HeaderValue::try_from(value)
                .map_err(|_| ModelError::new(ModelErrorKind::Setup, format!("the header `{name}` is invalid")))?;
            value.set_sensitive(true);
            post = post.header(name, value);
        }
        let response = self.unless_silent(post.send()).await?;
        if !response.status().is_success() {
            return Err(refusal(response).await);
        }
        self.read(response, request.reader().with_max_bytes(self.max_reply_bytes), stream).await
    }

    async fn read(
        &self,
        mut response: Response,
        mut reader: ReplyReader,
        stream: Option<&TextStream<'_>>,
    ) -> Result<Reply, ModelError> {
        let status = response.status().as_u16();
        let mut passed_on = 0;
        while let Some(chunk) = self.unless_silent(response.chunk()).await? {
            let pass_on = |text: &str| {
                passed_on += text.len();
                stream.inspect(|stream| stream.push(text));
            };
            reader.push(&chunk, pass_on).map_err(|error| unreadable(error, status))?;
            if reader.is_done() {
                let _ = timeout(CLOSE_WAIT, response.chunk()).await;
                break;
            }
            // A body that is always ready must not keep timeouts and cancellation from their turn.
            tokio::task::consume_budget().await;
        }
        let reply = reader.finish().map_err(|error| unreadable(error, status))?;
        // A server may answer in one piece although it was asked to stream.
        if let Some((stream, rest)) = stream.zip(reply.text().get(passed_on..)) {
            stream.push(rest);
        }
        Ok(reply)
    }

    async fn unless_silent<T>(&self, step: impl Future<Output = reqwest::Result<T>>) -> Result<T, ModelError> {
        match timeout(self.idle_timeout, step).await {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(error)) if error.is_connect() && error.is_timeout() => {
                Err(late("no connection was made in", self.connect_timeout))
            }
            Ok(Err(error)) => Err(broken(error)),
            Err(_) => Err(late("it sent nothing for", self.idle_timeout)),
        }
    }
}

impl Model for HttpModel {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        let credentials = Credentials::of(request.provider)?;
        let sent = timeout(self.total_timeout, self.exchange(request, &credentials)).await;
        let sent = sent.unwrap_or_else(|_| Err(late("its reply was not complete after", self.total_timeout)));
        sent.map_err(|error| error.map_message(|message| credentials.hide_in(request.provider, message)))
    }
}

impl Default for HttpModel {
    fn default() -> Self {
        Self::new()
    }
}

// The clients are left out because a proxy's URL can hold credentials.
impl fmt::Debug for HttpModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpModel")
            .field("connect_timeout", &self.connect_timeout)
            .field("idle_timeout", &self.idle_timeout)
            .field("total_timeout", &self.total_timeout)
            .field("max_reply_bytes", &self.max_reply_bytes)
            .finish_non_exhaustive()
    }
}

async fn refusal(mut response: Response) -> ModelError {
    let status = response.status();
    let kind = ModelErrorKind::Status(status.as_u16());
    if status.is_redirection() {
        return ModelError::new(kind, "redirects are never followed; set the provider's `url` to where it answers");
    }
    let mut body = Vec::new();
    let read_body = async {
        while body.len() < MAX_ERROR_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
    };
    let _ = timeout(ERROR_BODY_WAIT, read_body).await;
    body.truncate(MAX_ERROR_BYTES);
    let failure = Failure::from_body(&body);
    let mut message = failure.message();
    if message.is_empty() {
        message.push_str(status.canonical_reason().unwrap_or("no reason given"));
    }
    let request_id =
        ["x-request-id", "request-id"].iter().find_map(|name| response.headers().get(*name)?.to_str().ok());
    if let Some(id) = request_id {
        message = format!("{message} (request {id:.100})");
    }
    let error = ModelError::new(kind, message);
    let retry = advice::retry(error.retry(), response.headers(), &failure);
    error.with_retry(retry)
}

fn unreadable(error: ReadError, http_status: u16) -> ModelError {
    match error {
        ReadError::Provider { status, message } => {
            ModelError::new(ModelErrorKind::Status(status.unwrap_or(http_status)), message)
        }
        ReadError::Incomplete => ModelError::new(ModelErrorKind::Connection, error.to_string()),
        ReadError::Invalid { .. } | ReadError::TooLarge { .. } => {
            ModelError::new(ModelErrorKind::InvalidReply, error.to_string())
        }
    }
}

fn late(what: &str, limit: Duration) -> ModelError {
    ModelError::new(ModelErrorKind::TimedOut, format!("{what} {limit:?}"))
}

/// reqwest's own text says only that sending failed; the reason is further down.
fn broken(error: reqwest::Error) -> ModelError {
    let kind = if error.is_builder() { ModelErrorKind::Setup } else { ModelErrorKind::Connection };
    let error = error.without_url();
    let causes = iter::successors(Some(&error as &dyn Error), |&error| error.source());
    ModelError::new(kind, causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
}
