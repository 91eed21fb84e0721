//! One request and its response.

use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Body, Response};
use tokio::time::timeout;

use super::body::RequestBody;
use super::clients::{late, setup, url_setting};
use super::{HttpModel, advice};
use crate::agent::{ModelError, ModelErrorKind, ModelRequest, Retry, TextStream};
use crate::conversation::{Reply, ToolChoice};
use crate::gate::outgoing::Outgoing;
use crate::provider::wire::{Complaint, ReadError, ReplyReader, ReportedError, Request};
use crate::schema::Adapter;
use crate::support::errors;
use crate::support::escape;
use crate::support::http_client::RESERVED_HEADERS;

/// How much of an error's body is read, and for how long: the status has already said most of it.
const MAX_ERROR_BYTES: usize = 64 << 10;
const ERROR_BODY_WAIT: Duration = Duration::from_secs(2);

const STREAM_IDLE_TIMEOUT: Duration = Duration::from_secs(300);

/// How long a finished stream gets to close, which lets its connection be used again.
const CLOSE_WAIT: Duration = Duration::from_millis(50);

impl HttpModel {
    pub(super) async fn exchange(&self, request: ModelRequest<'_>, key: Option<&str>) -> Result<Reply, ModelError> {
        let (provider, stream, outgoing) = (request.provider(), request.stream(), request.outgoing);
        let request = Request::from(request);
        let body = RequestBody::of(&request);
        if body.len() > provider.most_request_bytes() {
            return Err(too_long(body.len(), provider.most_request_bytes()));
        }
        let post = self.clients.to(provider)?.post(url_setting("url", &request.url())?);
        let post = post.headers(header_map(request.headers(key))?).body(Body::wrap(body));
        let response = self.unless_silent(outgoing, post.send()).await?;
        if !response.status().is_success() {
            return refusal(outgoing, response).await;
        }
        let reader = match self.max_reply_bytes {
            Some(bytes) => request.reader().with_max_bytes(bytes),
            None => request.reader(),
        };
        self.read(outgoing, response, reader, stream).await
    }

    async fn read(
        &self,
        outgoing: &Outgoing<'_>,
        mut response: Response,
        mut reader: ReplyReader,
        stream: Option<&TextStream<'_>>,
    ) -> Result<Reply, ModelError> {
        let status = response.status().as_u16();
        while let Some(chunk) = self.unless_silent(outgoing, response.chunk()).await? {
            let pass_on = |text: &str| stream.into_iter().for_each(|stream| stream.push(text));
            reader.push(&chunk, pass_on).map_err(|error| unreadable(outgoing, error, status))?;
            if reader.is_done() {
                let _ = timeout(CLOSE_WAIT, response.chunk()).await;
                break;
            }
            // A body that is always ready must not keep timeouts and cancellation from their turn.
            tokio::task::consume_budget().await;
        }
        // The loop shows the text of a reply that came in one piece, although a stream was asked for.
        reader.finish().map_err(|error| unreadable(outgoing, error, status))
    }

    async fn unless_silent<T>(
        &self,
        outgoing: &Outgoing<'_>,
        step: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, ModelError> {
        // A reply that is not streamed is silent until it is complete, so only the total limit bounds that wait.
        let usual = if outgoing.streamed { STREAM_IDLE_TIMEOUT } else { Duration::MAX };
        let limit = self.idle_timeout.unwrap_or(usual);
        match timeout(limit, step).await {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(error)) if error.is_connect() && error.is_timeout() => {
                Err(late("no connection was made in", self.clients.connect_timeout()))
            }
            Ok(Err(error)) => Err(broken(error)),
            Err(_) => Err(late("it sent nothing for", limit)),
        }
    }
}

fn header_map(headers: Vec<(String, String)>) -> Result<HeaderMap, ModelError> {
    let checked = headers.into_iter().map(|(name, value)| {
        let (Ok(name), Ok(mut value)) = (HeaderName::try_from(&name), HeaderValue::try_from(value)) else {
            return Err(setup(format!("the header `{}` is invalid", escape::line(&name))));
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
async fn refusal(outgoing: &Outgoing<'_>, mut response: Response) -> Result<Reply, ModelError> {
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
    let failure = ReportedError::from_body(&body);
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
    if let Some(kind) = mendable(outgoing, failure.complaint(Some(status.as_u16()))) {
        return Err(ModelError::new(kind, format!("status {}: {message}", status.as_u16())));
    }
    let error = ModelError::new(kind, message);
    let retry = advice::retry(error.retry(), response.headers(), &failure);
    Err(error.with_retry(retry))
}

/// The kind of error that has the loop mend a request, if the request holds what the provider complains of.
fn mendable(outgoing: &Outgoing<'_>, complaint: Option<Complaint>) -> Option<ModelErrorKind> {
    let conversation = outgoing.conversation;
    match complaint? {
        Complaint::ContextFull => Some(ModelErrorKind::ContextFull),
        Complaint::ToolChoice => {
            matches!(outgoing.choice, ToolChoice::Any | ToolChoice::One(_)).then_some(ModelErrorKind::ChoiceRefused)
        }
        Complaint::Image => {
            let mut images = conversation.result_images().chain(conversation.attached_images());
            images.next().map(|_| ModelErrorKind::ImageRefused)
        }
    }
}

fn unreadable(outgoing: &Outgoing<'_>, error: ReadError, http_status: u16) -> ModelError {
    match error {
        ReadError::Provider { status, message, out_of_quota, complaint } => {
            // Ollama's errors in a stream name no status. Outside one, it gives the same errors as 500.
            let usual = if outgoing.provider.adapter() == Adapter::Ollama { 500 } else { http_status };
            let kind = mendable(outgoing, complaint).unwrap_or(ModelErrorKind::Status(status.unwrap_or(usual)));
            let error = ModelError::new(kind, message);
            if out_of_quota { error.with_retry(Retry::Never) } else { error }
        }
        ReadError::Incomplete => ModelError::new(ModelErrorKind::Connection, error.to_string()),
        ReadError::Invalid { .. } | ReadError::TooLarge { .. } | ReadError::Forwarded => {
            ModelError::new(ModelErrorKind::InvalidReply, error.to_string())
        }
    }
}

fn broken(error: reqwest::Error) -> ModelError {
    let kind = if error.is_builder() { ModelErrorKind::Setup } else { ModelErrorKind::Connection };
    ModelError::new(kind, errors::with_sources(&error.without_url()))
}
