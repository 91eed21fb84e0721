//! The desk's page and its streamed chat. A chat is known by the id of its last run.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Response, Sse, sse};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::StreamExt;
use serde::Deserialize;
use tool_core::{Agent, Caller, Conversation, Event};

use crate::db::Db;
use crate::demo_sign_in::{self, User};
use crate::page::Desk;
use crate::tools::Shop;

const INSTRUCTIONS: &str = "You help a shop's support staff with tickets, orders and refunds. Be brief.";

pub fn router(agent: Agent, db: Db) -> Router {
    Router::new()
        .route("/", get(desk))
        .route("/chats/{run}", get(desk))
        .route("/chat", post(chat))
        .route("/sign-in/{tenant}/{role}", post(demo_sign_in::switch))
        .route("/desk.css", get(([(CONTENT_TYPE, "text/css")], include_str!("desk.css"))))
        .route("/desk.js", get(([(CONTENT_TYPE, "text/javascript")], include_str!("desk.js"))))
        .with_state((agent, db))
}

#[derive(Deserialize)]
struct Prompt {
    text: String,
    /// The run that this follows, unless the chat is new.
    after: Option<String>,
}

async fn chat(State((agent, _)): State<(Agent, Db)>, User(user): User, Json(prompt): Json<Prompt>) -> Answer {
    let conversation = match &prompt.after {
        // If that run still waits, the user has moved on, and this withdraws its calls.
        Some(run) => agent.follow_up(run, &user).await?,
        None => Some(Conversation::new().with_system(INSTRUCTIONS)),
    };
    let Some(mut conversation) = conversation else {
        return Ok((StatusCode::CONFLICT, "This chat is still working, or is not yours.").into_response());
    };
    conversation.push_user(prompt.text);

    let caller = Caller::new(user.clone()).with_configuration("support").with_context(Shop::of(&user));
    // Detached, a refund is not cut in half when the browser goes away.
    let events = agent.run(caller, conversation).streamed().detached().events().inspect(|event| {
        if let Event::Ended(Err(error)) = event {
            eprintln!("run {} failed: {error}", error.run());
        }
    });
    Ok(Sse::new(events.map(|event| sse::Event::default().event(event.name()).json_data(&event))).into_response())
}

async fn desk(State((agent, db)): State<(Agent, Db)>, User(user): User, run: Option<Path<String>>) -> Answer {
    let (shop, run) = (Shop::of(&user), run.map(|Path(run)| run));
    let (conversation, pending) = match &run {
        Some(run) => match agent.transcript(run, &user).await? {
            Some(conversation) => (conversation, agent.pending_run(run, &user).await?),
            None => return Ok((StatusCode::NOT_FOUND, "You have no such chat.").into_response()),
        },
        None => (Conversation::new(), None),
    };
    let (tickets, refunds, notices) = (db.tickets(&shop).await?, db.refunds(&shop).await?, db.notices(&user).await?);
    Ok(Html(Desk { user, run, conversation, pending, tickets, refunds, notices }.render().into_string())
        .into_response())
}

type Answer = Result<Response, Outage>;

/// Any error. Its text is for the log, since it may name the database.
struct Outage(anyhow::Error);

impl<E: Into<anyhow::Error>> From<E> for Outage {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Outage {
    fn into_response(self) -> Response {
        eprintln!("a request failed: {:#}", self.0);
        (StatusCode::SERVICE_UNAVAILABLE, "The desk is out of order. Try again.").into_response()
    }
}
