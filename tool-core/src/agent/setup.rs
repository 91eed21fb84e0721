//! An agent, and what it is set up with.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::crew::Crew;
use super::model::{AnyModel, Model};
use super::pending::PendingRun;
use super::state::Metadata;
use crate::gate::{Actor, Context, Gate};
use crate::store::{self, DynStore, Store};
use crate::support::BoxFuture;
use crate::turn::Verdict;

type Approver = dyn Fn(PendingRun) -> BoxFuture<'static, Verdict> + Send + Sync;
type LookedUp = Result<(Actor, Context), Box<dyn Error + Send + Sync>>;

/// The application's way to get an owner's rights and context of today.
#[derive(Clone)]
pub(crate) struct OnResume(pub(crate) Arc<dyn Fn(Actor, Metadata) -> BoxFuture<'static, LookedUp> + Send + Sync>);

impl OnResume {
    pub(crate) fn new<F>(look_up: impl Fn(Actor, Metadata) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = LookedUp> + Send + 'static,
    {
        Self(Arc::new(move |owner, metadata| Box::pin(look_up(owner, metadata))))
    }
}

impl fmt::Debug for OnResume {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OnResume").finish_non_exhaustive()
    }
}

/// Runs conversations between a [`Model`] and the tools behind a [`Gate`]. Clones are cheap.
///
/// ```
/// use tool_core::testing::ScriptedModel;
/// use tool_core::{Actor, Adapter, Agent, Caller, Gate, Policy, Provider, registry};
///
/// registry! { TOOLS for (): [] }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let policy = Policy::single(Provider::new(Adapter::Ollama, "http://localhost:11434"), "qwen3");
/// // A script stands in for `HttpModel` here.
/// let agent = Agent::new(Gate::new(&TOOLS, (), policy)?, ScriptedModel::new().then_say("Hello."));
///
/// assert_eq!(agent.run(Caller::new(Actor::user("u1")), "Hi!").await?.answer(), Some("Hello."));
/// # Ok(())
/// # }
/// ```
///
#[doc = include_str!("reference.md")]
#[derive(Clone)]
#[must_use]
pub struct Agent {
    pub(super) gate: Gate,
    pub(super) model: Arc<dyn AnyModel>,
    /// The gate's store if it has one, and else one in memory that keeps no trail.
    pub(super) store: Arc<dyn DynStore>,
    pub(crate) on_resume: Option<OnResume>,
    pub(super) approver: Option<Arc<Approver>>,
    pub(super) crew: Arc<Crew>,
}

impl Agent {
    /// An agent that keeps runs and threads in the [gate's store](Gate::with_store), or else in memory.
    pub fn new(gate: Gate, model: impl Model) -> Self {
        let store = gate.store().unwrap_or_else(store::default_store);
        Self { gate, model: Arc::new(model), store, on_resume: None, approver: None, crew: Arc::default() }
    }

    /// Keeps runs, threads and the audit trail in `store`. It is short for [`Gate::with_store`].
    pub fn with_store(self, store: impl Store) -> Self {
        let store: Arc<dyn DynStore> = Arc::new(store);
        Self { gate: self.gate.with_dyn_store(store.clone()), store, ..self }
    }

    /// Asks `look_up` for the owner's rights and context of today whenever a stored run is taken up again: by a
    /// decision, an edit, a settling, the review page or [`work`](Self::work). It is given the owner as they were stored.
    ///
    /// If it fails, nothing is approved, edited or settled. Without it a run has no context once it is resumed, and
    /// its owner's rights are believed for [`Limits::rights_lifetime`](crate::Limits::rights_lifetime).
    ///
    /// ```
    /// use tool_core::context::Context;
    /// use tool_core::request::Headers;
    ///
    /// struct ApiToken(String);
    /// # async fn sign_in(user: &tool_core::Actor) -> std::io::Result<(tool_core::Actor, ApiToken)> { Ok((user.clone(), ApiToken(String::new()))) }
    /// # fn example(agent: tool_core::Agent) {
    /// let agent = agent.on_resume(|owner, _metadata| async move {
    ///     let (today, token) = sign_in(&owner).await?;
    ///     Ok((today, Context::new().with(token).with(Headers::new().with("x-team", "support"))))
    /// });
    /// # }
    /// ```
    pub fn on_resume<F>(self, look_up: impl Fn(Actor, Metadata) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(Actor, Context), Box<dyn Error + Send + Sync>>> + Send + 'static,
    {
        Self { on_resume: Some(OnResume::new(look_up)), ..self }
    }

    /// Asks `approver` whenever a run needs approval, and goes on with its verdict. The verdict is
    /// checked like any other.
    pub fn with_approver<F>(self, approver: impl Fn(PendingRun) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Verdict> + Send + 'static,
    {
        Self { approver: Some(Arc::new(move |pending| Box::pin(approver(pending)))), ..self }
    }

    /// The gate that this agent asks.
    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    /// Ends, or hands back to the store, every run of this agent and its clones. Call it on SIGTERM.
    ///
    /// No released call starts here from now on: its run is [postponed](crate::RunStatus::Postponed) with its
    /// releases, for any replica's [`work`](Self::work). What is under way has `grace` to end. After that it is
    /// dropped, and only a write that was still running is left in doubt.
    pub async fn shutdown(&self, grace: Duration) {
        self.crew.shut_down(grace, self.gate.limits().abandoned_after).await;
    }

    /// Does to every run of this agent and its clones what [`cancel_on`](crate::RunBuilder::cancel_on) does to one.
    #[cfg(feature = "cli")]
    pub(crate) fn cancel_all(&self) {
        self.crew.stop_all(super::signal::Cause::Cancelled);
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent").field("gate", &self.gate).finish_non_exhaustive()
    }
}
