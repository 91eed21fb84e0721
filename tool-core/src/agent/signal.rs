//! The ways in which a run is told to stop.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::task::{Context, Poll, Waker};

use tokio_util::sync::CancellationToken;

use crate::call::{Cancel, Cancellation};
use crate::support::BoxFuture;

/// Why a run is to stop. The first cause counts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    /// The future given to `cancel_on` completed.
    Cancelled,
    /// Its thread was stopped, or another process has taken it over. A write that is running may end.
    Stopped,
    /// The time that a shutdown allowed has passed.
    Shutdown,
}

/// Whether a run is to stop, and why. Asking also polls the future given to `cancel_on`, so nothing starts once that
/// has completed, even if the run has not yielded since.
#[derive(Default)]
pub(super) struct Signal {
    /// That future, with the waker of the run's task, which every poll must leave in place.
    trigger: Mutex<Option<(BoxFuture<'static, ()>, Waker)>>,
    cause: OnceLock<Cause>,
    /// For any cause.
    stopped: CancellationToken,
    /// For the causes that also drop a running write.
    aborted: CancellationToken,
}

impl Signal {
    pub(super) fn new(trigger: impl Future + Send + 'static) -> Self {
        // A task that has used up its budget would otherwise be told that a completed trigger is pending.
        let trigger = Box::pin(tokio::task::unconstrained(async move {
            trigger.await;
        }));
        Self { trigger: Mutex::new(Some((trigger, Waker::noop().clone()))), ..Self::default() }
    }

    pub(super) fn fire(&self, cause: Cause) {
        self.cause.get_or_init(|| cause);
        self.stopped.cancel();
        if cause != Cause::Stopped {
            self.aborted.cancel();
        }
    }

    pub(super) fn cause(&self) -> Option<Cause> {
        self.poll_trigger(None);
        self.cause.get().copied()
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.cause().is_some()
    }

    /// Whether the run is to end. A shutdown only moves it, and so calls nothing off.
    pub(super) fn calls_off(&self) -> bool {
        self.cause().is_some_and(|cause| cause != Cause::Shutdown)
    }

    /// The wish that even a running write be dropped.
    pub(super) fn abortion(&self) -> Cancellation<'_> {
        Cancellation(Some(&self.aborted))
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

    pub(super) async fn run_until_cancelled<F: Future>(&self, future: F) -> Option<F::Output> {
        self.poll_trigger(None);
        self.stopped.run_until_cancelled(future).await
    }

    fn poll_trigger(&self, new_waker: Option<&Waker>) {
        let mut slot = self.trigger.lock().unwrap_or_else(PoisonError::into_inner);
        let Some((trigger, waker)) = &mut *slot else { return };
        if let Some(new_waker) = new_waker {
            waker.clone_from(new_waker);
        }
        if let Poll::Ready(()) = trigger.as_mut().poll(&mut Context::from_waker(waker)) {
            *slot = None;
            self.fire(Cause::Cancelled);
        }
    }
}

impl Cancel for Signal {
    fn is_cancelled(&self) -> bool {
        self.is_cancelled()
    }

    fn cancelled(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.stopped.cancelled())
    }
}
