//! The loop: ask a model, run its calls through the gate, and suspend for approval.

mod answer;
mod budget;
mod builder;
mod calls;
mod child;
mod choice;
mod compact;
mod controls;
mod decide;
mod digest;
mod driver;
mod event;
mod event_form;
mod finish;
mod follow_up;
mod listing;
mod mending;
mod model;
mod outcome;
mod pending;
mod reply;
mod save;
mod send;
mod settings;
mod settle;
mod spans;
mod start;
mod state;

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt;
use std::sync::Arc;

pub use self::answer::AnswerError;
pub use self::builder::RunBuilder;
pub use self::event::{Event, EventStream};
pub use self::listing::{Listing, Page};
use self::model::AnyModel;
pub use self::model::{Model, ModelError, ModelErrorKind, ModelRequest, Retry, TextStream};
pub use self::outcome::{Failure, Outcome, RunError, RunStatus};
pub use self::pending::PendingRun;
use self::settings::Settings;
pub use self::settle::{Finding, UnknownWrite, UnsettledRun};
use self::start::{Act, NewRun, Start};
use crate::conversation::Conversation;
use crate::gate::turn::Verdict;
use crate::gate::{Actor, Caller, Context, Gate};
use crate::store::{self, DynStore, Store, StoreLog};
use crate::support::BoxFuture;

/// The application's own strings on a run. [`RunBuilder::with_metadata`] adds one.
pub type Metadata = BTreeMap<String, String>;

type Approver = dyn Fn(PendingRun) -> BoxFuture<'static, Verdict> + Send + Sync;
type Fetched = Result<Context, Box<dyn Error + Send + Sync>>;
type ContextFor = dyn Fn(Actor, Metadata) -> BoxFuture<'static, Fetched> + Send + Sync;

/// Runs conversations between a [`Model`] and the tools behind a [`Gate`]. Clones are cheap.
///
/// ```
/// use tool_core::testing::ScriptedModel;
/// use tool_core::{Actor, Adapter, Agent, Caller, Configuration, Gate, Policy, Provider, registry};
///
/// registry! { TOOLS for (): [] }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let policy = Policy::new()
///     .with_provider("laptop", Provider::new(Adapter::Ollama, "http://localhost:11434"))
///     .with_configuration("support", Configuration::new("laptop", "qwen3"));
/// // A script stands in for `HttpModel` here.
/// let agent = Agent::new(Gate::new(&TOOLS, (), policy)?, ScriptedModel::new().then_say("Hello."));
///
/// let caller = Caller::new(Actor::user("u1")).with_configuration("support");
/// assert_eq!(agent.run(caller, "Hi!").await?.answer(), Some("Hello."));
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Agent {
    gate: Gate,
    /// Whether the gate came with an audit log, which no store then replaces.
    gate_has_log: bool,
    model: Arc<dyn AnyModel>,
    store: Arc<dyn DynStore>,
    context_for: Option<Arc<ContextFor>>,
    approver: Option<Arc<Approver>>,
    keep_transcripts: bool,
}

impl Agent {
    /// An agent that keeps suspended runs in memory.
    pub fn new(gate: Gate, model: impl Model) -> Self {
        Self {
            gate_has_log: gate.audit.is_some(),
            gate,
            model: Arc::new(model),
            store: store::default_store(),
            context_for: None,
            approver: None,
            keep_transcripts: false,
        }
    }

    /// Keeps suspended runs in `store`, and the audit trail too unless the gate has a log of its own.
    pub fn with_store(mut self, store: impl Store) -> Self {
        let store: Arc<dyn DynStore> = Arc::new(store);
        if !self.gate_has_log {
            self.gate = self.gate.with_audit(StoreLog(store.clone()));
        }
        Self { store, ..self }
    }

    /// Whether the store is the audit log too, and can commit a save together with its records.
    fn store_takes_records(&self) -> bool {
        !self.gate_has_log && self.gate.audit.is_some()
    }

    /// Asks `context_for` for the owner's context whenever a stored run is resumed, since context is never
    /// stored. If it fails, nothing is approved, edited or settled, and the run stays as it was.
    ///
    /// ```
    /// use tool_core::context::Context;
    ///
    /// struct ApiToken(String);
    /// # async fn token_of(_: &tool_core::Actor) -> std::io::Result<ApiToken> { Ok(ApiToken(String::new())) }
    /// # fn example(agent: tool_core::Agent) {
    /// let agent = agent.with_context_for(|owner, _metadata| async move {
    ///     Ok(Context::new().with(token_of(&owner).await?))
    /// });
    /// # }
    /// ```
    pub fn with_context_for<F>(self, context_for: impl Fn(Actor, Metadata) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Context, Box<dyn Error + Send + Sync>>> + Send + 'static,
    {
        Self { context_for: Some(Arc::new(move |owner, metadata| Box::pin(context_for(owner, metadata)))), ..self }
    }

    /// Asks `approver` whenever a run needs approval, and goes on with its verdict. The verdict is
    /// checked like any other.
    pub fn with_approver<F>(self, approver: impl Fn(PendingRun) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Verdict> + Send + 'static,
    {
        Self { approver: Some(Arc::new(move |pending| Box::pin(approver(pending)))), ..self }
    }

    /// Keeps every run's conversation in the store after it ends, for [`transcript`](Self::transcript).
    /// That stays so for a run that another agent resumes.
    pub fn with_transcripts(self, keep: bool) -> Self {
        Self { keep_transcripts: keep, ..self }
    }

    /// The gate that this agent asks.
    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    /// Continues `conversation`, which may be just a prompt, until the model answers. The caller needs
    /// a configuration.
    pub fn run(&self, caller: Caller, conversation: impl Into<Conversation>) -> RunBuilder {
        let new = NewRun {
            caller,
            conversation: conversation.into(),
            metadata: Metadata::new(),
            grants: Vec::new(),
            settings: Settings::default(),
        };
        RunBuilder::new(self, Start::New(Box::new(new)))
    }

    /// Releases the calls of a suspended run, and continues it under today's policy.
    ///
    /// `digest` is that of the [`PendingRun`] that the approver saw. Of several decisions on one run,
    /// in any number of processes, one is taken.
    pub fn approve(&self, run: &str, digest: &str, approver: &Actor) -> RunBuilder {
        self.decide(run, digest, Verdict::approve(approver))
    }

    /// Refuses the calls of a suspended run, tells the model `reason`, and continues it.
    pub fn deny(&self, run: &str, digest: &str, approver: &Actor, reason: &str) -> RunBuilder {
        self.decide(run, digest, Verdict::deny(approver, reason))
    }

    /// Approves some calls of a suspended run and denies others, in one decision, and continues it.
    pub fn decide(&self, run: &str, digest: &str, verdict: Verdict) -> RunBuilder {
        self.act(run, Act::Decide { digest: digest.to_owned(), verdict })
    }

    /// Gives the waiting call with this [id](crate::PendingCall::id) other arguments. The run stays suspended,
    /// with a new preview and a new digest. Arguments that the tool would refuse change nothing.
    pub fn edit(&self, run: &str, digest: &str, editor: &Actor, call: &str, arguments: &str) -> RunBuilder {
        let (call, arguments) = (call.to_owned(), arguments.to_owned());
        self.act(run, Act::Edit { digest: digest.to_owned(), editor: editor.clone(), call, arguments })
    }

    /// Ends a suspended run, so that its calls can never be approved. No model is asked. The outcome's
    /// conversation says that they did not run, and is the one to continue.
    pub fn withdraw(&self, run: &str, actor: &Actor) -> RunBuilder {
        self.act(run, Act::Withdraw { actor: actor.clone() })
    }

    /// Records what became of an [`UnsettledRun`]'s unknown writes and, if the run had not ended, takes
    /// it over and continues it. A call that was started is never repeated.
    ///
    /// To end the run instead, as when its owner or its configuration is gone, add `.cancel_on(async {})`.
    pub fn settle(&self, run: &str, digest: &str, operator: &Actor, finding: Finding) -> RunBuilder {
        self.act(run, Act::Settle { digest: digest.to_owned(), operator: operator.clone(), finding })
    }

    fn act(&self, run: &str, act: Act) -> RunBuilder {
        RunBuilder::new(self, Start::Stored { run: run.to_owned(), act: Box::new(act), owner: None })
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent").field("gate", &self.gate).finish_non_exhaustive()
    }
}
