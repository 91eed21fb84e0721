//! The HTTP requests of rmcp's transport. rmcp's own client would parse a body before [`message`] could bound it.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue};
use reqwest::{Response, StatusCode};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ErrorData, JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    HttpStatusError, SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse as Posted,
};
use sse_stream::{Sse, SseStream};

use super::message;

const SESSION: &str = "mcp-session-id";
const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";

/// How much of a refusal's body is quoted in the error.
const QUOTED_BYTES: usize = 1024;

type PostHeaders = HashMap<HeaderName, HeaderValue>;
type PostedEvents = BoxStream<'static, Result<Sse, SseError>>;
type HttpError = StreamableHttpError<reqwest::Error>;

/// The token is among the headers, so rmcp's own parameter for it is never set.
#[derive(Clone)]
pub(super) struct ScreeningClient {
    http: reqwest::Client,
    message_bytes: usize,
}

impl StreamableHttpClient for ScreeningClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        url: Arc<str>,
        sent: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: PostHeaders,
    ) -> Result<Posted, HttpError> {
        let mut post = self.http.post(&*url).headers(headers.into_iter().collect());
        if let Some(session) = &session {
            post = post.header(SESSION, &**session);
        }
        let post = post.header(ACCEPT, format!("{EVENTS}, {JSON}")).header(CONTENT_TYPE, JSON);
        let response = post.body(serde_json::to_vec(&sent)?).send().await?;
        match (response.status(), &sent) {
            (StatusCode::NOT_FOUND, _) if session.is_some() => Err(HttpError::SessionExpired),
            (status, JsonRpcMessage::Request(request)) if !status.is_success() => {
                let is_probe = matches!(request.request, ClientRequest::DiscoverRequest(_));
                let error = self.refusal(response, is_probe).await?;
                Ok(Posted::Json(ServerJsonRpcMessage::error(error, Some(request.id.clone())), None))
            }
            (status, _) if !status.is_success() => Err(HttpStatusError::new(status.as_u16(), None).into()),
            (StatusCode::ACCEPTED | StatusCode::NO_CONTENT, _) => Ok(Posted::Accepted),
            (_, JsonRpcMessage::Request(request)) => self.answer(response, &request.id).await,
            _ => Ok(Posted::Accepted),
        }
    }

    async fn get_stream(
        &self,
        url: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: PostHeaders,
    ) -> Result<PostedEvents, HttpError> {
        let events =
            self.http.get_stream_with_max_sse_event_size(url, session, last_event, None, headers, self.message_bytes);
        Ok(events.await?.map_ok(screened).boxed())
    }

    async fn delete_session(
        &self,
        url: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: PostHeaders,
    ) -> Result<(), HttpError> {
        self.http.delete_session(url, session, None, headers).await
    }
}

impl ScreeningClient {
    pub(super) fn new(http: reqwest::Client, message_bytes: usize) -> Self {
        Self { http, message_bytes }
    }

    async fn answer(&self, response: Response, request: &RequestId) -> Result<Posted, HttpError> {
        let header = |name: &str| response.headers().get(name)?.to_str().ok().map(str::to_owned);
        let (session, content_type) = (header(SESSION), header(CONTENT_TYPE.as_str()));
        let media_type = content_type.as_deref().and_then(|value| value.split(';').next()).unwrap_or_default();
        match media_type.trim().to_ascii_lowercase().as_str() {
            EVENTS => Ok(Posted::Sse(self.events(response), session)),
            JSON => match message::read(&self.body(response).await?) {
                // An error without an id would leave the request waiting for its timeout.
                Some(JsonRpcMessage::Error(failure)) => {
                    Ok(Posted::Json(ServerJsonRpcMessage::error(failure.error, Some(request.clone())), session))
                }
                Some(message) => Ok(Posted::Json(message, session)),
                None => Err(HttpError::UnexpectedServerResponse("its body is no JSON-RPC message".into())),
            },
            _ => Err(HttpError::UnexpectedContentType(content_type)),
        }
    }

    /// The protocol error in a response that is no success. A server of an earlier revision may refuse the probe for
    /// the newest with any client error, which must count as a protocol error for rmcp to greet it the earlier way.
    async fn refusal(&self, response: Response, is_probe: bool) -> Result<ErrorData, HttpError> {
        let status = response.status();
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS) {
            return Err(HttpStatusError::new(status.as_u16(), None).into());
        }
        let body = self.body(response).await.unwrap_or_default();
        let quoted = format!("HTTP {status}: {}", String::from_utf8_lossy(&body[..body.len().min(QUOTED_BYTES)]));
        match message::read(&body) {
            Some(JsonRpcMessage::Error(failure)) => Ok(failure.error),
            _ if is_probe && status.is_client_error() => Ok(ErrorData::invalid_request(quoted, None)),
            _ if status.is_server_error() => Err(HttpStatusError::new(status.as_u16(), None).into()),
            _ => Err(HttpError::UnexpectedServerResponse(quoted.into())),
        }
    }

    async fn body(&self, mut response: Response) -> Result<Vec<u8>, HttpError> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if body.len() + chunk.len() > self.message_bytes {
                return Err(HttpError::ResponseBodyTooLarge { max_size: self.message_bytes });
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }

    /// The stream breaks off once more than a message's worth of bytes has come without an event.
    fn events(&self, response: Response) -> PostedEvents {
        let (since_event, limit) = (Arc::new(AtomicUsize::new(0)), self.message_bytes);
        let chunks =
            stream::try_unfold((response, since_event.clone()), move |(mut response, since_event)| async move {
                let chunk = response.chunk().await.map_err(|error| io::Error::other(error.without_url()))?;
                let Some(chunk) = chunk else { return Ok(None) };
                if since_event.fetch_add(chunk.len(), Ordering::Relaxed) + chunk.len() > limit {
                    return Err(io::Error::other("an event is over the size limit"));
                }
                Ok(Some((chunk, (response, since_event))))
            });
        let events = SseStream::from_bytes_stream(chunks).map_ok(move |event| {
            since_event.store(0, Ordering::Relaxed);
            screened(event)
        });
        events.boxed()
    }
}

/// rmcp parses an event's data itself, so it is given the text of the message as [`message`] has read it.
fn screened(event: Sse) -> Sse {
    let message = event.data.as_ref().and_then(|data| message::read(data.as_bytes()));
    Sse { data: message.and_then(|message| serde_json::to_string(&message).ok()), ..event }
}
