//! The desk's routes. Each chat is a thread of the signed-in user, so any replica can serve any request.

use axum::extract::{FromRequestParts, Path, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{Html, IntoResponse, Redirect, Response, Sse, sse};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::StreamExt;
use serde::Deserialize;
use serde_json::json;
use tool_core::approval::Page;
use tool_core::thread::{Thread, ThreadError};
use tool_core::{Actor, Agent, Caller, Timestamp};

use crate::db::Db;
use crate::demo_sign_in;
use crate::page::{self, Desk};
use crate::tools::Shop;

const INSTRUCTIONS: &str = "You help a shop's support staff with tickets, orders and refunds. Be brief.";

pub fn router(agent: Agent, db: Db) -> Router {
    Router::new()
        .route("/", get(async || Redirect::to(&format!("/chats/{}", Timestamp::now().unix_millis()))))
        .route("/chats/{name}", get(desk))
        .route("/chats/{name}/send", post(send))
        .route("/chats/{name}/steps", get(steps))
        .route("/chats/{name}/stop", post(async |chat: Chat| chat.thread.stop().await.map_err(Failed::from)))
        .route("/sign-in/{account}", post(demo_sign_in::switch))
        .route("/desk.css", get(([(CONTENT_TYPE, "text/css")], include_str!("desk.css"))))
        .route("/desk.js", get(([(CONTENT_TYPE, "text/javascript")], include_str!("desk.js"))))
        .with_state((agent, db))
}

async fn desk(State((agent, db)): State<(Agent, Db)>, Chat { user, thread }: Chat) -> Result<Response, Failed> {
    let (chat, chats) = (thread.read().await?, agent.threads(&user, &Page::new().with_limit(100)).await?);
    let shop = Shop::of(&user);
    let desk = Desk { user, chat, chats, tickets: db.tickets(&shop).await?, refunds: db.refunds(&shop).await? };
    // A stored copy would let Back show this chat to whoever signs in next.
    Ok(([(CACHE_CONTROL, "no-store")], Html(desk.render().into_string())).into_response())
}

#[derive(Deserialize)]
struct Message {
    text: String,
    /// The same on every try, so that a message counts once.
    key: String,
}

/// The run's own events, for its text in pieces. The run goes on if the browser leaves.
async fn send(chat: Chat, Json(message): Json<Message>) -> impl IntoResponse {
    let events = chat.thread.send(message.text).with_key(message.key).streamed().events();
    Sse::new(events.map(|event| sse::Event::default().json_data(&event)))
}

/// Each step as it is stored, whichever tab, approver or replica caused it.
async fn steps(chat: Chat, headers: HeaderMap) -> Result<impl IntoResponse, Failed> {
    let cursor = headers.get("last-event-id").and_then(|id| id.to_str().ok()).unwrap_or_default().parse()?;
    let steps = chat.thread.watch(cursor).map(|step| -> anyhow::Result<_> {
        let step = step?;
        let data = json!({"step": step, "html": page::step(&step).into_string()});
        Ok(sse::Event::default().id(step.cursor.to_string()).json_data(data)?)
    });
    Ok(Sse::new(steps).keep_alive(sse::KeepAlive::new()))
}

/// The chat that a request names, among those of the user who sent it.
struct Chat {
    user: Actor,
    thread: Thread,
}

impl FromRequestParts<(Agent, Db)> for Chat {
    type Rejection = StatusCode;

    async fn from_request_parts(request: &mut Parts, (agent, _): &(Agent, Db)) -> Result<Self, StatusCode> {
        let user = demo_sign_in::actor(&request.headers).ok_or(StatusCode::FORBIDDEN)?;
        // A page says whom it was opened as, since another tab may have signed someone else in.
        let opened_as = request.headers.get("x-account");
        if opened_as.map_or(request.method != Method::GET, |account| *account != demo_sign_in::account(&user)) {
            return Err(StatusCode::CONFLICT);
        }
        let Path::<String>(name) = Path::from_request_parts(request, &()).await.map_err(|error| error.status())?;
        let caller = Caller::new(user.clone()).with_configuration("support").with_context(Shop::of(&user));
        Ok(Self { thread: agent.thread(caller, name).with_system(INSTRUCTIONS), user })
    }
}

/// Any error. An outage's text is for the log, since it may name the database.
struct Failed(anyhow::Error);

impl<E: Into<anyhow::Error>> From<E> for Failed {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failed {
    fn into_response(self) -> Response {
        if let Some(error @ (ThreadError::InvalidName | ThreadError::InvalidCursor)) = self.0.downcast_ref() {
            return (StatusCode::BAD_REQUEST, error.to_string()).into_response();
        }
        eprintln!("a request failed: {:#}", self.0);
        (StatusCode::SERVICE_UNAVAILABLE, "The desk is out of order. Try again.").into_response()
    }
}
