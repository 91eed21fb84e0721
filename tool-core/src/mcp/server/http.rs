//! Streamable HTTP: rmcp's service, with an actor for each request and an owner for each session.

use std::convert::Infallible;
use std::error::Error;
use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};

use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, Uri};
use http_body::{Body, Frame, SizeHint};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use rmcp::model::ServerJsonRpcMessage;
use rmcp::transport::streamable_http_server::session::SessionManager;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::task::TaskTracker;

use super::Server;
use super::accept::{self, Accepted};
use super::handler::McpHandler;
use super::held::Held;
use super::message::{Arrival, IncomingMessage, RpcRefusal, invalid, too_long};
use crate::gate::{self, Actor};
use crate::support::BoxFuture;

const SESSION_ID: &str = "mcp-session-id";

const NO_ACTOR: &str = "the request is not authenticated: the application must put an `Actor` among its extensions, \
                        or call `HttpService::with_anonymous_clients`";

/// A [`Server`] as a tower service. [`Server::http`] makes one.
///
/// A request's actor is the [`Actor`] among its extensions, which the application's authentication
/// puts there. A request without one gets status 401, unless [anonymous clients](Self::with_anonymous_clients)
/// are allowed. Its [`Context`](crate::context::Context) is found there too.
///
/// `Host` and `Origin` must name `localhost`, `127.0.0.1` or `[::1]`, unless more are allowed.
#[derive(Clone)]
pub struct HttpService {
    server: Arc<Server>,
    protocol: StreamableHttpService<McpHandler, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
    owners: Arc<Mutex<Held<()>>>,
    anonymous_clients: bool,
    pub(super) calls: TaskTracker,
}

impl HttpService {
    pub(super) fn new(server: Server) -> Self {
        let config = StreamableHttpServerConfig::default()
            .with_allowed_hosts(["localhost", "127.0.0.1", "::1"])
            .with_allowed_origins(["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"])
            .with_json_response(true)
            .with_max_request_body_bytes(server.limits.message_bytes)
            .with_cancellation_token(server.stop.child_token());
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(server.limits.session_idle_time);
        let (server, sessions, calls) = (Arc::new(server), Arc::new(sessions), TaskTracker::new());
        let handler = {
            let (server, calls) = (server.clone(), calls.clone());
            move || Ok(McpHandler::new(server.clone(), calls.clone(), server.stop.clone()))
        };
        let protocol = StreamableHttpService::new(handler, sessions.clone(), config);
        Self { server, protocol, sessions, owners: Arc::default(), anonymous_clients: false, calls }
    }

    /// Serves a request without an [`Actor`] as the anonymous one. Whoever can connect can then use, and
    /// confirm the writes of, every tool that the gate offers to that actor.
    #[must_use]
    pub fn with_anonymous_clients(self) -> Self {
        Self { anonymous_clients: true, ..self }
    }

    /// Also answers to this `Host`, such as `tools.example.org`. Without a port, any port will do.
    #[must_use]
    pub fn with_allowed_host(mut self, host: impl Into<String>) -> Self {
        self.protocol.config.allowed_hosts.push(host.into());
        self
    }

    /// Also answers pages from exactly this `Origin`, such as `https://app.example.org`.
    #[must_use]
    pub fn with_allowed_origin(mut self, origin: impl Into<String>) -> Self {
        let mut origin = origin.into();
        // To rmcp, no port means every port.
        if let Ok(uri) = origin.parse::<Uri>()
            && let (Some(scheme), Some(host), None) = (uri.scheme_str(), uri.host(), uri.port())
        {
            origin = format!("{scheme}://{host}:{}", if scheme == "https" { 443 } else { 80 });
        }
        self.protocol.config.allowed_origins.push(origin);
        self
    }

    async fn respond<B>(self, request: Request<B>) -> Result<Response<HttpBody>, (StatusCode, RpcRefusal)>
    where
        B: Body<Error: Into<Box<dyn Error + Send + Sync>>>,
    {
        let (mut head, body) = request.into_parts();
        let actor = head.extensions.get::<Actor>().cloned().or_else(|| self.anonymous_clients.then(Actor::anonymous));
        let actor = actor.ok_or_else(|| (StatusCode::UNAUTHORIZED, invalid(NO_ACTOR, None)))?;
        let message = match head.method {
            Method::POST => Some(self.read(body).await?),
            _ => None,
        };
        let accepted = Accepted::take_from(&mut head.headers);
        check_form(accepted, &head.method, message.as_ref())?;
        let (json, arguments) = message.map(|message| (message.json, message.arguments)).unwrap_or_default();
        let mut caller = self.server.caller.clone();
        (caller.actor, caller.context) = (actor.clone(), head.extensions.remove::<gate::Context>().unwrap_or_default());
        self.hide_foreign_session(&mut head.headers, &actor);
        head.headers.remove(CONTENT_LENGTH);
        let arrival = Arrival::new(&self.server.gate, caller, arguments);
        head.extensions.insert(Arrival { streams: accepted.events, ..arrival });

        let (names_session, ends_session) = (head.headers.contains_key(SESSION_ID), head.method == Method::DELETE);
        let mut response = self.protocol.handle(Request::from_parts(head, Full::<Bytes>::from(json))).await;
        // The official Python client reports rmcp's 202 as a failure.
        if ends_session && response.status() == StatusCode::ACCEPTED {
            *response.status_mut() = StatusCode::NO_CONTENT;
        }
        if names_session && !ends_session && response.status() == StatusCode::NOT_FOUND {
            self.server.actors.note_lost_session(&actor, &self.server.limits);
        }
        if let Some(session) = response.headers().get(SESSION_ID).and_then(|id| id.to_str().ok()) {
            self.adopt(session, &actor).await;
        }
        Ok(accepted.fit(response).await.map(HttpBody))
    }

    async fn read<B>(&self, body: B) -> Result<IncomingMessage, (StatusCode, RpcRefusal)>
    where
        B: Body<Error: Into<Box<dyn Error + Send + Sync>>>,
    {
        let (limit, time) = (self.server.limits.message_bytes, self.server.limits.request_time);
        let late = |_| (StatusCode::REQUEST_TIMEOUT, invalid(format!("the body did not arrive within {time:?}"), None));
        match tokio::time::timeout(time, Limited::new(body, limit).collect()).await.map_err(late)? {
            Ok(body) => IncomingMessage::read(&body.to_bytes()).map_err(|refusal| (StatusCode::BAD_REQUEST, refusal)),
            Err(error) if error.is::<LengthLimitError>() => Err((StatusCode::PAYLOAD_TOO_LARGE, too_long(b"", limit))),
            Err(_) => Err((StatusCode::BAD_REQUEST, invalid("the body could not be read to its end", None))),
        }
    }

    /// Makes another actor's session one that never existed, so it cannot be read, answered or ended.
    fn hide_foreign_session(&self, headers: &mut HeaderMap, actor: &Actor) {
        let owners = self.owners();
        let owned = |id: &HeaderValue| id.to_str().is_ok_and(|id| owners.get(id, actor).is_some());
        if !headers.get_all(SESSION_ID).iter().all(owned) {
            headers.insert(SESSION_ID, HeaderValue::from_static("unknown"));
        }
    }

    async fn adopt(&self, session: &str, actor: &Actor) {
        let displaced = {
            let open = self.sessions.sessions.read().await;
            let most = self.server.limits.sessions;
            self.owners().insert(session.to_owned(), actor, (), most, |id, ()| open.contains_key(id))
        };
        if let Some(displaced) = displaced {
            let _already_ended = self.sessions.close_session(&displaced.into()).await;
        }
    }

    fn owners(&self) -> MutexGuard<'_, Held<()>> {
        self.owners.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Refuses a client that takes no form in which its request can be answered.
fn check_form(
    accepted: Accepted,
    method: &Method,
    message: Option<&IncomingMessage>,
) -> Result<(), (StatusCode, RpcRefusal)> {
    let listens = message.is_some_and(|message| message.method.as_deref() == Some("subscriptions/listen"));
    let why = if (listens || method == Method::GET) && !accepted.events {
        "`Accept` must allow text/event-stream"
    } else if method == Method::POST && !accepted.json && !accepted.events {
        "`Accept` must allow application/json or text/event-stream"
    } else {
        return Ok(());
    };
    Err((StatusCode::NOT_ACCEPTABLE, invalid(why, message.and_then(|message| message.id.clone()))))
}

fn refuse((status, refusal): (StatusCode, RpcRefusal)) -> Response<HttpBody> {
    let json = serde_json::to_vec(&ServerJsonRpcMessage::from(refusal)).unwrap_or_default();
    let mut response = Response::new(HttpBody(Full::from(json).boxed()));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(accept::JSON));
    if status == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

impl<B> tower_service::Service<Request<B>> for HttpService
where
    B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    type Response = Response<HttpBody>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let response: BoxFuture<'static, _> = Box::pin(self.clone().respond(request));
        Box::pin(async move {
            let mut response = response.await.unwrap_or_else(refuse);
            response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store, no-transform"));
            Ok(response)
        })
    }
}

impl fmt::Debug for HttpService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpService").field("server", &self.server).finish_non_exhaustive()
    }
}

/// The body of an [`HttpService`]'s response.
#[derive(Debug)]
pub struct HttpBody(accept::Body);

impl Body for HttpBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Pin::new(&mut self.0).poll_frame(task)
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}
