//! How the application follows and stops a run.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};

use tokio_util::sync::CancellationToken;

use super::Event;
use super::answer::AnswerType;
use super::spans::Trace;
use crate::gate::call::{Cancel, Cancellation};
use crate::support::BoxFuture;

type Listener = Box<dyn Fn(&Event) + Send + Sync>;

#[derive(Default)]
pub(super) struct Controls {
    pub(super) listeners: Vec<Listener>,
    pub(super) streamed: bool,
    /// Shared with the run's sub-agents.
    pub(super) cancellation: Arc<Signal>,
    pub(super) headers: Vec<(String, String)>,
    /// The provider that a sub-agent's headers were meant for. Any other run's are for its own.
    pub(super) headers_for: Option<String>,
    pub(super) answer: Option<Arc<AnswerType>>,
    /// Set if the run only compacts its conversation.
    pub(super) compact_to: Option<usize>,
    pub(super) span: Option<tracing::Span>,
    pub(super) trace: Trace,
}

impl Controls {
    pub(super) fn emit(&self, event: impl FnOnce() -> Event) {
        if !self.listeners.is_empty() {
            let event = event();
            self.listeners.iter().for_each(|listener| listener(&event));
        }
    }

    pub(super) fn cancellation(&self) -> Cancellation<'_> {
        Cancellation(Some(&*self.cancellation))
    }
}

/// The future given to `cancel_on`. Each question polls it, so nothing starts once it has completed, even
/// if the run has not yielded since.
#[derive(Default)]
pub(super) struct Signal {
    /// With the waker of the run's task, which every poll must leave in place.
    trigger: Mutex<Option<(BoxFuture<'static, ()>, Waker)>>,
    fired: CancellationToken,
}

impl Signal {
    pub(super) fn new(trigger: impl Future + Send + 'static) -> Self {
        // A task that has used up its budget would otherwise be told that a completed trigger is pending.
        let trigger = Box::pin(tokio::task::unconstrained(async move {
            trigger.await;
        }));
        Self { trigger: Mutex::new(Some((trigger, Waker::noop().clone()))), fired: CancellationToken::new() }
    }

    /// Drives `run`, and wakes it when the trigger completes.
    pub(super) async fn watch_over<F: Future>(&self, run: F) -> F::Output {
        let mut run = pin!(run);
        poll_fn(|task| {
            self.poll_trigger(Some(task.waker()));
            run.as_mut().poll(task)
        })
        .await
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.poll_trigger(None);
        self.fired.is_cancelled()
    }

    pub(super) async fn run_until_cancelled<F: Future>(&self, future: F) -> Option<F::Output> {
        self.poll_trigger(None);
        self.fired.run_until_cancelled(future).await
    }

    fn poll_trigger(&self, new_waker: Option<&Waker>) {
        let mut slot = self.trigger.lock().unwrap_or_else(PoisonError::into_inner);
        let Some((trigger, waker)) = &mut *slot else { return };
        if let Some(new_waker) = new_waker {
            waker.clone_from(new_waker);
        }
        if let Poll::Ready(()) = trigger.as_mut().poll(&mut Context::from_waker(waker)) {
            *slot = None;
            self.fired.cancel();
        }
    }
}

impl Cancel for Signal {
    fn is_cancelled(&self) -> bool {
        self.is_cancelled()
    }

    fn cancelled(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.fired.cancelled())
    }
}
