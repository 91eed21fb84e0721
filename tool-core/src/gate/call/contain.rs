//! Keeps a tool's panic, hang or cancellation to that one call.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::support::BoxFuture;

/// Why a tool did not return.
#[derive(Debug)]
pub(crate) enum Stop {
    Panicked(String),
    #[cfg_attr(not(feature = "runtime"), expect(dead_code))]
    TimedOut(Duration),
    Cancelled,
}

impl Stop {
    #[cold]
    fn panicked(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Self::Panicked(text.unwrap_or("no message").to_owned())
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Panicked(message) => write!(f, "the tool panicked: {message}"),
            Self::TimedOut(limit) => write!(f, "the tool did not finish within {limit:?}"),
            Self::Cancelled => f.write_str("the call was stopped before it finished"),
        }
    }
}

impl std::error::Error for Stop {}

/// Runs a tool author's code.
#[inline]
pub(crate) fn catch<T>(code: impl FnOnce() -> T) -> Result<T, Stop> {
    // What a panic may leave half-changed is the tool's own state, as with any task that panics.
    catch_unwind(AssertUnwindSafe(code)).map_err(Stop::panicked)
}

/// Polls a tool author's future until it ends, panics, times out or is cancelled.
#[inline]
pub(crate) fn contain<'a, T>(
    body: BoxFuture<'a, T>,
    timeout: Duration,
    cancellation: Cancellation<'a>,
) -> Contained<'a, T> {
    Contained { body: Some(body), alarm: None, timeout, cancellation }
}

pub(crate) struct Contained<'a, T> {
    body: Option<BoxFuture<'a, T>>,
    /// Set when the body first waits, so that a quick tool never touches a timer.
    alarm: Option<BoxFuture<'a, Stop>>,
    timeout: Duration,
    cancellation: Cancellation<'a>,
}

impl<T> Future for Contained<'_, T> {
    type Output = Result<T, Stop>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { body, alarm, timeout, cancellation } = &mut *self;
        let polled = catch(|| match body.as_mut().map(|body| body.as_mut().poll(task)) {
            Some(Poll::Ready(output)) => Poll::Ready(Ok(output)),
            _ => alarm.get_or_insert_with(|| cancellation.alarm(*timeout)).as_mut().poll(task).map(Err),
        });
        let polled = polled.unwrap_or_else(|panic| Poll::Ready(Err(panic)));
        if let Poll::Ready(Err(_)) = polled {
            // The destructors of an unfinished body are the author's code too.
            let _second_panic = catch(|| *body = None);
        }
        polled
    }
}

/// A run's or a request's wish to stop. Without the `runtime` feature there is never one.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cancellation<'a>(
    #[cfg(feature = "runtime")] pub(crate) Option<&'a tokio_util::sync::CancellationToken>,
    #[cfg(not(feature = "runtime"))] std::marker::PhantomData<&'a ()>,
);

#[cfg(feature = "runtime")]
impl<'a> Cancellation<'a> {
    pub(crate) fn is_requested(self) -> bool {
        self.0.is_some_and(|token| token.is_cancelled())
    }

    fn alarm(self, timeout: Duration) -> BoxFuture<'a, Stop> {
        let timer = async move {
            // Turning this feature on must not break a caller who has another executor, or no timers.
            // Tokio tells of the second only by panicking.
            let sleep = || catch(|| tokio::time::sleep(timeout)).ok();
            match tokio::runtime::Handle::try_current().ok().and_then(|_| sleep()) {
                Some(sleep) => sleep.await,
                None => std::future::pending().await,
            }
            Stop::TimedOut(timeout)
        };
        // Unconstrained, or a busy tool could use up the task's budget and starve its own timer.
        Box::pin(tokio::task::unconstrained(async move {
            match self.0 {
                Some(token) => token.run_until_cancelled(timer).await.unwrap_or(Stop::Cancelled),
                None => timer.await,
            }
        }))
    }
}

#[cfg(not(feature = "runtime"))]
impl<'a> Cancellation<'a> {
    pub(crate) fn is_requested(self) -> bool {
        false
    }

    fn alarm(self, _timeout: Duration) -> BoxFuture<'a, Stop> {
        Box::pin(std::future::pending())
    }
}
