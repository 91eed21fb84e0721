//! The loop: ask a model, run its calls through the gate, and suspend for approval.

mod builder;
mod decide;
mod digest;
mod driver;
mod event;
mod listing;
mod model;
mod outcome;
mod send;
mod settle;
mod state;

use std::fmt;
use std::sync::Arc;

pub use self::builder::RunBuilder;
use self::builder::Start;
pub use self::decide::{PendingRun, Verdict};
pub use self::event::{Event, EventStream};
pub use self::listing::Listing;
use self::model::AnyModel;
pub use self::model::{Model, ModelError, ModelErrorKind, ModelRequest, Retry, TextStream};
pub use self::outcome::{Failure, Outcome, RunError, RunStatus};
pub use self::settle::{Finding, UnknownWrite, UnsettledRun};
use crate::conversation::Conversation;
use crate::gate::{Actor, Caller, Gate};
use crate::store::{AnyStore, MemoryStore, RunStore};
use crate::support::BoxFuture;

type Approver = dyn Fn(PendingRun) -> BoxFuture<'static, Verdict> + Send + Sync;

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
    store: Arc<dyn AnyStore>,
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
            store: Arc::new(MemoryStore::new()),
            approver: None,
            keep_transcripts: false,
        }
    }

    /// Keeps suspended runs in `store`, and the audit trail too unless the gate has a log of its own.
    pub fn with_store(mut self, store: impl RunStore) -> Self {
        let store = Arc::new(store);
        if !self.gate_has_log {
            self.gate = self.gate.with_audit(store.clone());
        }
        Self { store, ..self }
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
        RunBuilder::new(self, Start::New { caller, conversation: conversation.into() })
    }

    /// Releases the calls of a suspended run, and continues it under today's policy.
    ///
    /// `digest` is that of the [`PendingRun`] that the approver saw. Of several decisions on one run,
    /// in any number of processes, one is taken.
    pub fn approve(&self, run: &str, digest: &str, approver: &Actor) -> RunBuilder {
        let verdict = Verdict::approve(approver);
        RunBuilder::new(self, Start::Decide { run: run.to_owned(), digest: digest.to_owned(), verdict })
    }

    /// Refuses the calls of a suspended run, tells the model `reason`, and continues it.
    pub fn deny(&self, run: &str, digest: &str, approver: &Actor, reason: &str) -> RunBuilder {
        let verdict = Verdict::deny(approver, reason);
        RunBuilder::new(self, Start::Decide { run: run.to_owned(), digest: digest.to_owned(), verdict })
    }

    /// Records what became of an [`UnsettledRun`]'s unknown writes and, if the run had not ended, takes
    /// it over and continues it. A call that was started is never repeated.
    pub fn settle(&self, run: &str, digest: &str, operator: &Actor, finding: Finding) -> RunBuilder {
        let (run, digest, operator) = (run.to_owned(), digest.to_owned(), operator.clone());
        RunBuilder::new(self, Start::Settle { run, digest, operator, finding })
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent").field("gate", &self.gate).finish_non_exhaustive()
    }
}
