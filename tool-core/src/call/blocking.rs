//! Runs a plain `fn` tool on a thread of its own, so that it holds up no other run, and its timeout can pass.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::body::{self, Attempt};
use super::contain::{Cancellation, Stop, catch, contain};
use super::handler::handlers;
use super::permit::Permit;
use super::scope::Surroundings;

/// Keeps a body that is still queued from starting after its call has ended. One that has begun cannot be stopped.
struct Queued(JoinHandle<Attempt>);

impl Drop for Queued {
    fn drop(&mut self) {
        self.0.abort();
    }
}

pub(super) async fn run(
    runtime: Handle,
    index: usize,
    permit: Permit<'_>,
    arguments: &str,
    around: Surroundings<'_>,
    timeout: Duration,
) -> Attempt {
    let (effect, span) = (permit.tool().effect(), tracing::Span::current());
    let (arguments, key) = (arguments.to_owned(), (around.idempotency_key)());
    let ((reports, mut backlog), keeps) = (mpsc::unbounded_channel(), around.keeps);
    let mut queued = Queued(runtime.spawn_blocking(permit.hand_over(move |permit| {
        let (_entered, gate) = (span.enter(), permit.access().gate.clone());
        // The decoded arguments borrow the application's state, so they are made again on this thread.
        let call = match catch(|| handlers(&gate).decode(index, &gate, &arguments)) {
            Ok(Ok(call)) => call,
            Ok(Err(error)) => return Attempt::Ended(error.into()),
            Err(panic) => return Attempt::Ended(panic.before_body()),
        };
        let around = Surroundings {
            progress: &|progress| drop(reports.send(progress)),
            parent: None,
            cancellation: Cancellation::default(),
            idempotency_key: &|| key.clone(),
            offloads: false,
            keeps,
        };
        // A plain function's future is ready when it is first polled.
        match pin!(body::run(call, permit, &arguments, around, timeout)).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(attempt) => attempt,
            Poll::Pending => Attempt::stopped(Stop::Cancelled, effect),
        }
    })));
    let ended = poll_fn(move |task| {
        let ended = Pin::new(&mut queued.0).poll(task);
        while let Poll::Ready(Some(progress)) = backlog.poll_recv(task) {
            (around.progress)(progress);
        }
        // The task's budget may have run out with reports left.
        while let Some(progress) = ended.is_ready().then(|| backlog.try_recv().ok()).flatten() {
            (around.progress)(progress);
        }
        let _moved_in_whole = &queued;
        ended
    });
    match contain(Box::pin(ended), timeout, around.cancellation).await {
        Ok(Ok(attempt)) => attempt,
        Ok(Err(_)) => Attempt::stopped(Stop::Cancelled, effect),
        Err(stop) => Attempt::stopped(stop, effect),
    }
}
