//! Keeps a tool's panic, hang or cancellation to that one call.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use crate::gate::host;
use crate::support::BoxFuture;

/// Why a tool did not return.
#[derive(Debug)]
pub(crate) enum Stop {
    Panicked(String),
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
pub(crate) fn catch<T>(code: impl FnOnce() -> T) -> Result<T, Stop> {
    // What a panic may leave half-changed is the tool's own state, as with any task that panics.
    catch_unwind(AssertUnwindSafe(code)).map_err(Stop::panicked)
}

/// Polls a tool author's future until it ends, panics, times out or is cancelled.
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

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { body, alarm, timeout, cancellation } = &mut *self;
        let mut poll_body =
            |task: &mut Context<'_>| body.as_mut().map_or(Poll::Pending, |body| body.as_mut().poll(task));
        let polled = catch(|| {
            if let Poll::Ready(output) = poll_body(task) {
                return Poll::Ready(Ok(output));
            }
            let stop = ready!(alarm.get_or_insert_with(|| cancellation.alarm(*timeout)).as_mut().poll(task));
            // A body that watches for the stop itself may now say that it had not begun.
            Poll::Ready(if let Poll::Ready(output) = poll_body(task) { Ok(output) } else { Err(stop) })
        });
        let polled = polled.unwrap_or_else(|panic| Poll::Ready(Err(panic)));
        if let Poll::Ready(Err(_)) = polled {
            // The destructors of an unfinished body are the author's code too.
            let _second_panic = catch(|| *body = None);
        }
        polled
    }
}

/// Something that can ask a run or a request to stop.
pub(crate) trait Cancel: Sync {
    fn is_cancelled(&self) -> bool;

    fn cancelled(&self) -> BoxFuture<'_, ()>;
}

/// The wish to stop, for a caller that can have one.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cancellation<'a>(pub(crate) Option<&'a dyn Cancel>);

impl<'a> Cancellation<'a> {
    pub(crate) fn is_requested(self) -> bool {
        self.0.is_some_and(Cancel::is_cancelled)
    }

    /// Ends when the time is up or the wish comes.
    fn alarm(self, timeout: Duration) -> BoxFuture<'a, Stop> {
        Box::pin(host::unstarved(async move {
            let (mut wish, mut timer) = (self.0.map(Cancel::cancelled), pin!(host::sleep(timeout)));
            let alarm = std::future::poll_fn(|task| match wish.as_mut().map(|wish| wish.as_mut().poll(task)) {
                Some(Poll::Ready(())) => Poll::Ready(Stop::Cancelled),
                _ => timer.as_mut().poll(task).map(|()| Stop::TimedOut(timeout)),
            });
            alarm.await
        }))
    }
}

#[cfg(feature = "runtime")]
impl Cancel for tokio_util::sync::CancellationToken {
    fn is_cancelled(&self) -> bool {
        self.is_cancelled()
    }

    fn cancelled(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.cancelled())
    }
}
