use std::fmt;
use std::sync::Arc;

use tracing::Instrument;

use super::controls::{Controls, Signal};
use super::driver::Driver;
use super::settings::Settings;
use super::start::Start;
use super::{Agent, Event, EventStream, Failure, Outcome, RunError, spans};
use crate::gate::Actor;
use crate::gate::turn::Grant;
use crate::store::StoreError;
use crate::support::ids;

/// A run that starts, or resumes, when it is awaited.
///
/// Dropping it midway is like a crash: the conversation is gone, and a run that was stored stays to be
/// settled. Use [`cancel_on`](Self::cancel_on) to stop in good order, and [`detached`](Self::detached)
/// wherever a client can disconnect.
#[must_use = "a run does nothing until it is awaited"]
pub struct RunBuilder {
    pub(super) agent: Agent,
    start: Start,
    pub(super) controls: Controls,
    detached: bool,
}

impl RunBuilder {
    pub(super) fn new(agent: &Agent, start: Start) -> Self {
        Self { agent: agent.clone(), start, controls: Controls::default(), detached: false }
    }

    /// A resumed run keeps the settings that it began with.
    pub(super) fn setting(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        if let Start::New(new) = &mut self.start {
            change(&mut new.settings);
        }
        self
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
        self.controls.cancellation = Arc::new(Signal::new(signal));
        self
    }

    /// Runs in a tokio task of its own, which goes on to the end if the future or the stream is dropped.
    ///
    /// A web server drops a handler whose client disconnects. Without this, that leaves an approved write
    /// for an operator to settle. To get the outcome all the same, await the run in a task of your own.
    pub fn detached(mut self) -> Self {
        self.detached = true;
        self
    }

    /// Notes a string of the application's own on a new run, such as a ticket's number. It is stored and
    /// returned with the run, and never shown to a model. A run takes 32 entries and 16 KiB.
    pub fn with_metadata(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        if let Start::New(new) = &mut self.start {
            new.metadata.insert(key.into(), value.into());
        }
        self
    }

    /// Gives a new run a [`Grant`]. One that does not fit its tool fails the run before anything is sent.
    /// A resumed run takes none, since tools have run by then.
    pub fn with_grant(mut self, grant: Grant) -> Self {
        if let Start::New(new) = &mut self.start {
            new.grants.push(grant);
        }
        self
    }

    /// Resumes with the owner's rights as they are today, not as they were when the run began. An actor
    /// with another id or tenant than the owner's is refused. A new run has no use for this.
    pub fn with_owner(mut self, today: Actor) -> Self {
        if let Start::Stored { owner, .. } = &mut self.start {
            *owner = Some(today);
        }
        self
    }

    /// Runs as a stream of events, which ends with [`Event::Ended`].
    pub fn events(self) -> EventStream {
        EventStream::new(self)
    }

    async fn run(self) -> Result<Outcome, RunError> {
        let Self { agent, start, mut controls, detached } = self;
        let failed = |id, error: StoreError| RunError::new(id, Failure::Store(error), None);
        let id = match &start {
            Start::New(_) => {
                ids::ordered().map_err(|error| failed(String::new(), StoreError::new(error.to_string())))?
            }
            Start::Stored { run, .. } => run.clone(),
        };
        let (span, own_id) = (spans::of_run(&id, &controls.trace), id.clone());
        controls.span = Some(span.clone());
        let run = async move {
            let ended = controls.cancellation.watch_over(Driver::run(&agent, &controls, own_id, start)).await;
            controls.span.iter().for_each(|span| spans::end_run(span, &controls.trace, &ended));
            ended
        };
        if !detached {
            return run.instrument(span).await;
        }
        match tokio::spawn(run.instrument(span)).await.map_err(|error| error.try_into_panic()) {
            Ok(ended) => ended,
            // A listener's or a model's panic surfaces as it would without the task.
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            Err(Err(_)) => Err(failed(id, StoreError::new("the runtime shut down before the run ended"))),
        }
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
