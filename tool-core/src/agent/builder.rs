use std::fmt;
use std::future::poll_fn;
use std::pin::pin;

use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::driver::{Controls, Driver};
use super::{Agent, Event, EventStream, Finding, Outcome, RunError, Verdict, digest};
use crate::conversation::Conversation;
use crate::gate::{Actor, Caller};
use crate::support::BoxFuture;

/// A run that starts, or resumes, when it is awaited.
///
/// Dropping it midway is like a crash: the conversation is gone, and a run that was stored stays to be
/// settled. Use [`cancel_on`](Self::cancel_on) to stop in good order.
#[must_use = "a run does nothing until it is awaited"]
pub struct RunBuilder {
    agent: Agent,
    start: Start,
    owner: Option<Actor>,
    controls: Controls,
    cancel_on: Option<BoxFuture<'static, ()>>,
}

pub(super) enum Start {
    New { caller: Caller, conversation: Conversation },
    Decide { run: String, digest: String, verdict: Verdict },
    Settle { run: String, digest: String, operator: Actor, finding: Finding },
}

impl RunBuilder {
    pub(super) fn new(agent: &Agent, start: Start) -> Self {
        let controls = Controls { listeners: Vec::new(), streamed: false, cancellation: CancellationToken::new() };
        Self { agent: agent.clone(), start, owner: None, controls, cancel_on: None }
    }

    /// Has the provider stream its replies, so that [`Event::Text`] comes piece by piece.
    pub fn streamed(mut self) -> Self {
        self.controls.streamed = true;
        self
    }

    /// Calls `listener` with each event but the last, which is what awaiting the run returns.
    pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.controls.listeners.push(Box::new(listener));
        self
    }

    /// Stops the run when `signal` completes. Running tools are dropped, no further call starts, and
    /// the outcome is [`Cancelled`](crate::RunStatus::Cancelled), with the conversation so far.
    pub fn cancel_on(mut self, signal: impl Future + Send + 'static) -> Self {
        self.cancel_on = Some(Box::pin(async move {
            signal.await;
        }));
        self
    }

    /// Resumes with the owner's rights as they are today, not as they were when the run began. An actor
    /// with another id than the owner's is refused. A new run has no use for this.
    pub fn with_owner(mut self, owner: Actor) -> Self {
        self.owner = Some(owner);
        self
    }

    /// Runs as a stream of events, which ends with [`Event::Ended`].
    pub fn events(self) -> EventStream {
        EventStream::new(self)
    }

    async fn run(self) -> Result<Outcome, RunError> {
        let Self { agent, start, owner, controls, mut cancel_on } = self;
        let id = match &start {
            Start::New { .. } => digest::new_run_id(),
            Start::Decide { run, .. } | Start::Settle { run, .. } => run.clone(),
        };
        let span = tracing::info_span!("run", id = ?id);
        let mut run = pin!(Driver::run(&agent, &controls, id, start, owner).instrument(span));
        poll_fn(|task| {
            if cancel_on.take_if(|signal| signal.as_mut().poll(task).is_ready()).is_some() {
                controls.cancellation.cancel();
            }
            run.as_mut().poll(task)
        })
        .await
    }
}

impl IntoFuture for RunBuilder {
    type Output = Result<Outcome, RunError>;
    type IntoFuture = std::pin::Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}

impl fmt::Debug for RunBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunBuilder").finish_non_exhaustive()
    }
}
