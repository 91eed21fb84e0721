//! The review page: an axum [`Router`] on which people see and decide what waits for approval.
//!
//! It is rendered on the server, fetches nothing from outside, and works without JavaScript. It asks the
//! [`Agent`] as the signed-in [`Actor`], who can therefore do here exactly what they can do in code.
//!
//! ```
//! use axum::Router;
//! use tool_core::console::Console;
//! use tool_core::{Actor, Agent};
//!
//! fn app(agent: Agent) -> Router {
//!     // The application's own sign-in has put an `Actor` among the request's extensions.
//!     let console = Console::new(agent, |request| async move { request.extensions.get::<Actor>().cloned() });
//!     Router::new().nest_service("/review", console.only_hosts(["app.example.org"]).router())
//! }
//! ```
//!
#![doc = include_str!("reference.md")]

mod admission;
mod call;
mod decide;
mod edit;
mod form;
mod guard;
mod layout;
mod lists;
mod matrix;
mod receipt;
mod refusal;
mod resume;
mod run;
mod settling;
mod trail;
mod value;
mod visit;
mod waiting;
mod wanted;

use std::fmt;
use std::sync::Arc;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use tokio_util::task::TaskTracker;

pub use self::resume::Decided;
use crate::agent::Agent;
use crate::gate::Actor;
use crate::support::BoxFuture;

type Callback<In, Out> = Arc<dyn Fn(In) -> BoxFuture<'static, Out> + Send + Sync>;

/// The review page of one [`Agent`]. Clones are cheap.
#[derive(Clone)]
#[must_use]
pub struct Console {
    agent: Agent,
    sign_in: Callback<Parts, Option<Actor>>,
    on_decided: Option<Callback<Decided, ()>>,
    /// The text and the address of the link back to the application.
    home: Option<(String, String)>,
    hosts: Vec<String>,
    prefix: String,
    shows_requests: bool,
    runs: TaskTracker,
}

impl Console {
    /// `sign_in` says who sent a request. With `None`, or the anonymous actor, the page shows and does nothing.
    pub fn new<F>(agent: Agent, sign_in: impl Fn(Parts) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Option<Actor>> + Send + 'static,
    {
        let runs = TaskTracker::new();
        // A closed tracker still takes tasks, and can be awaited whenever it is empty.
        runs.close();
        let sign_in = callback(sign_in);
        let hosts = guard::LOOPBACK_HOSTS.map(str::to_owned).into();
        Self { agent, sign_in, on_decided: None, home: None, hosts, prefix: String::new(), shows_requests: false, runs }
    }

    /// Calls `deliver` once for each run that was decided or settled here, when it ends, fails or waits again. That
    /// is how its owner gets the answer, which the page never shows. It is called even if the approver has left.
    ///
    /// ```
    /// # use tool_core::console::Console;
    /// # async fn notify(_: &tool_core::Actor, _: Option<&str>) {}
    /// # fn example(console: Console) -> Console {
    /// console.on_decided(|decided| async move {
    ///     if let Ok(outcome) = &decided.result {
    ///         notify(&decided.owner, outcome.answer()).await;
    ///     }
    /// })
    /// # }
    /// ```
    pub fn on_decided<F>(self, deliver: impl Fn(Decided) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        Self { on_decided: Some(callback(deliver)), ..self }
    }

    /// Shows every approver what a waiting run's owner sees of their own conversation: the start of their latest
    /// message, and the passages of a third party's text in which the arguments' values stand.
    ///
    /// Without this, an approver learns only where each value appears. Turn it on where approvers may read what their
    /// colleagues write and look up: a passage is a tool's output, and the approver need not be permitted that tool.
    pub fn showing_requests(self) -> Self {
        Self { shows_requests: true, ..self }
    }

    /// Puts a link back to the application at the head of every page.
    pub fn with_home(self, text: impl Into<String>, address: impl Into<String>) -> Self {
        Self { home: Some((text.into(), address.into())), ..self }
    }

    /// Names the hosts that the page is served under, on whichever port, in place of `localhost`, `127.0.0.1` and
    /// `[::1]`. `*.example.org` names every host below that domain.
    ///
    /// Any other `Host` gets status 403, because a foreign site can point a name of its own at this server.
    pub fn only_hosts(self, hosts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { hosts: hosts.into_iter().map(Into::into).collect(), ..self }
    }

    /// Names the start of the path, such as `/ops`, that a proxy removes before a request arrives. Where the
    /// router is nested needs no naming.
    pub fn with_proxy_prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    /// The pages, to serve as they are or to nest under any path. With `nest_service` axum serves the inbox at
    /// `/review` and `/review/`, and with `nest` only at the first.
    pub fn router<S>(&self) -> Router<S> {
        let console = Arc::new(self.clone());
        let asset =
            |media_type: &'static str, text: &'static str| get(async move || ([(CONTENT_TYPE, media_type)], text));
        Router::new()
            .route("/", get(lists::inbox))
            .route("/inbox", get(lists::inbox))
            .route("/unsettled", get(lists::unsettled))
            .route("/runs/{tool_core_run}", get(run::show))
            .route("/runs/{tool_core_run}/decide", post(decide::decide).get(run::show))
            .route("/runs/{tool_core_run}/stamp", get(run::stamp))
            .route("/runs/{tool_core_run}/arguments", get(call::show))
            .route("/runs/{tool_core_run}/open", post(decide::open).get(run::show))
            .route("/runs/{tool_core_run}/stop", post(decide::stop).get(run::show))
            .route("/runs/{tool_core_run}/revoke", post(decide::revoke).get(run::show))
            .route("/runs/{tool_core_run}/settle", post(decide::settle).get(run::show))
            .route("/runs/{tool_core_run}/edit", get(edit::show).post(edit::save))
            .route("/audit", get(trail::show))
            .route("/tools", get(matrix::show))
            .route("/console.css", asset("text/css; charset=utf-8", include_str!("console.css")))
            .route("/console.js", asset("text/javascript; charset=utf-8", include_str!("console.js")))
            .route_layer(from_fn_with_state(console.clone(), guard::guard))
            .with_state(console)
    }

    /// Completes when no run that was decided here is still going. Await it before the process exits, or a write
    /// that is cut off is left for an operator to settle.
    pub async fn idle(&self) {
        self.runs.wait().await;
    }
}

fn callback<In, F>(function: impl Fn(In) -> F + Send + Sync + 'static) -> Callback<In, F::Output>
where
    F: Future + Send + 'static,
{
    Arc::new(move |input| Box::pin(function(input)))
}

impl fmt::Debug for Console {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Console").field("agent", &self.agent).finish_non_exhaustive()
    }
}
