//! One request and its response.

use std::error::Error;
use std::iter;
use std::time::Duration;

use reqwest::Response;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use tokio::time::timeout;

use super::clients::{setup, url_setting};
use super::{HttpModel, advice};
use crate::agent::{ModelError, ModelErrorKind, ModelRequest, Retry, TextStream};
use crate::conversation::Reply;
use crate::provider::wire::{Failure, ReadError, ReplyReader, Request};
use crate::support::escape;
use crate::support::http_client::RESERVED_HEADERS;

/// How much of an error's body is read, and for how long: the status has already said most of it.
const MAX_ERROR_BYTES: usize = 64 << 10;
const ERROR_BODY_WAIT: Duration = Duration::from_secs(2);

/// How long a finished stream gets to close, which lets its connection be used again.
const CLOSE_WAIT: Duration = Duration::from_millis(50);

impl HttpModel {
    pub(super) async fn exchange(&self, request: ModelRequest<'_>, key: Option<&str>) -> Result<Reply, ModelError> {
        let (provider, stream) = (request.provider(), request.stream());
        let request = Request::from(request);
        let body = request.body();
        if body.len() > provider.most_request_bytes() {
            return Err(too_long(body.len(), provider.most_request_bytes()));
        }
        let post = self.clients.to(provider)?.post(url_setting("url", &request.url())?);
        let response = self.unless_silent(post.headers(header_map(request.headers(key))?).body(body).send()).await?;
        if !response.status().is_success() {
            return refusal(response).await;
        }
        let reader = match self.max_reply_bytes {
            Some(bytes) => request.reader().with_max_bytes(bytes),
            None => request.reader(),
        };
        self.read(response, reader, stream).await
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
                Err(late("no connection was made in", self.clients.connect_timeout()))
            }
            Ok(Err(error)) => Err(broken(error)),
            Err(_) => Err(late("it sent nothing for", self.idle_timeout)),
        }
    }
}

fn header_map(headers: Vec<(&'static str, String)>) -> Result<HeaderMap, ModelError> {
    let checked = headers.into_iter().map(|(name, value)| {
        let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
            return Err(setup(format!("the header `{}` is invalid", escape::line(name))));
        };
        if RESERVED_HEADERS.contains(&name.as_str()) {
            return Err(setup(format!("the header `{name}` cannot be set")));
        }
        value.set_sensitive(true);
        Ok((name, value))
    });
    checked.collect()
}

fn too_long(bytes: usize, limit: usize) -> ModelError {
    let message = format!("the request has {bytes} bytes, and the limit is {limit}; trim or compact the conversation");
    ModelError::new(ModelErrorKind::Unsendable, message)
}

/// An answer whose status is not a success. It is a reply only if it says that the model botched a call.
async fn refusal(mut response: Response) -> Result<Reply, ModelError> {
    let status = response.status();
    let kind = ModelErrorKind::Status(status.as_u16());
    if status.is_redirection() {
        return Err(ModelError::new(
            kind,
            "redirects are never followed; set the provider's `url` to where it answers",
        ));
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
    if let Some(reply) = failure.malformed_reply() {
        return Ok(reply);
    }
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
    Err(error.with_retry(retry))
}

fn unreadable(error: ReadError, http_status: u16) -> ModelError {
    match error {
        ReadError::Provider { status, message, out_of_quota } => {
            let error = ModelError::new(ModelErrorKind::Status(status.unwrap_or(http_status)), message);
            if out_of_quota { error.with_retry(Retry::Never) } else { error }
        }
        ReadError::Incomplete => ModelError::new(ModelErrorKind::Connection, error.to_string()),
        ReadError::Invalid { .. } | ReadError::TooLarge { .. } => {
            ModelError::new(ModelErrorKind::InvalidReply, error.to_string())
        }
    }
}

pub(super) fn late(what: &str, limit: Duration) -> ModelError {
    ModelError::new(ModelErrorKind::TimedOut, format!("{what} {limit:?}"))
}

/// reqwest's own text says only that sending failed; the reason is further down.
fn broken(error: reqwest::Error) -> ModelError {
    let kind = if error.is_builder() { ModelErrorKind::Setup } else { ModelErrorKind::Connection };
    let error = error.without_url();
    let causes = iter::successors(Some(&error as &dyn Error), |&error| error.source());
    ModelError::new(kind, causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
}
