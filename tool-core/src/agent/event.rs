//! What a run reports as it goes.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_core::Stream;
use tokio::sync::mpsc;

use super::model::ModelError;
use super::outcome::{Outcome, RunError};
use super::pending::PendingRun;
use crate::call::Progress;
use crate::conversation::{ToolCall, ToolResult, Usage};
use crate::label::Label;
use crate::support::BoxFuture;

/// Something that happened in a run. Events hold data of any class, so they are no material for logs.
///
#[doc = include_str!("event.md")]
#[derive(Debug, Clone)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "callers match on the outcome in `Ended`, which a box would hide")]
pub enum Event {
    /// A request has passed the gate and goes out.
    #[non_exhaustive]
    Sending {
        /// The caller's configuration, or one of its fallbacks.
        configuration: String,
    },
    /// A request failed. A retry or a fallback may follow.
    #[non_exhaustive]
    SendFailed {
        /// Why.
        error: ModelError,
    },
    /// The model said something.
    #[non_exhaustive]
    Text {
        /// A piece if the run is streamed, else a whole reply's text.
        text: String,
    },
    /// A reply is complete.
    #[non_exhaustive]
    Replied {
        /// What it cost.
        usage: Usage,
    },
    /// A tool's body begins.
    #[non_exhaustive]
    CallStarted {
        /// The call.
        call: ToolCall,
    },
    /// A tool reported its progress.
    #[non_exhaustive]
    Progress {
        /// The call.
        call: ToolCall,
        /// How far it is.
        progress: Progress,
        /// The label of its message, which is the tool's.
        label: Box<Label>,
    },
    /// A call has its result. One that was refused has not started before.
    #[non_exhaustive]
    CallEnded {
        /// The call.
        call: ToolCall,
        /// What the model will be told.
        result: ToolResult,
    },
    /// The last event of an [`EventStream`], with what awaiting the run would return.
    Ended(Result<Outcome, RunError>),
    /// The run has been stored, and waits for approval.
    #[non_exhaustive]
    Waiting {
        /// What waits.
        pending: Box<PendingRun>,
    },
    /// A summary has replaced the conversation's older messages.
    #[non_exhaustive]
    Compacted {
        /// How many.
        removed: usize,
    },
    /// The thread has the message: it was stored just now, or before with the same [key](crate::RunBuilder::with_key).
    /// This is a message's first event. If it ends without one, send it again.
    #[non_exhaustive]
    Accepted {
        /// The id of the message's run.
        run: String,
    },
}

/// A run as a [`Stream`] of events. Unless it is [detached](crate::RunBuilder::detached), the run advances only while this
/// is polled.
#[must_use = "a stream does nothing until it is polled"]
pub struct EventStream {
    run: Option<BoxFuture<'static, Result<Outcome, RunError>>>,
    /// Boxed, since the channel makes room for 32 at a time, and the largest event holds a whole outcome.
    events: mpsc::UnboundedReceiver<Box<Event>>,
    last: Option<Event>,
}

impl EventStream {
    pub(super) fn new(
        run: BoxFuture<'static, Result<Outcome, RunError>>,
        events: mpsc::UnboundedReceiver<Box<Event>>,
    ) -> Self {
        Self { run: Some(run), events, last: None }
    }

    /// The next event, for those who use no stream library.
    pub async fn next(&mut self) -> Option<Event> {
        std::future::poll_fn(|task| Pin::new(&mut *self).poll_next(task)).await
    }

    fn poll_run(&mut self, task: &mut Context<'_>) -> Poll<()> {
        if let Some(run) = &mut self.run {
            self.last = Some(Event::Ended(ready!(run.as_mut().poll(task))));
            // This drops the sender, which closes the channel.
            self.run = None;
        }
        Poll::Ready(())
    }
}

impl Stream for EventStream {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<Event>> {
        if self.events.is_empty() {
            let _events_come_first = self.poll_run(task);
        }
        if let Some(event) = ready!(self.events.poll_recv(task)) {
            return Poll::Ready(Some(*event));
        }
        // A detached run closes the channel a moment before its task has its outcome.
        ready!(self.poll_run(task));
        Poll::Ready(self.last.take())
    }
}

impl fmt::Debug for EventStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventStream").finish_non_exhaustive()
    }
}
