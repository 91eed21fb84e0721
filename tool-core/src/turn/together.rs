//! Runs futures side by side. The crate that does this would add four to the default build.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::Poll;

/// The outputs in order. The futures start in order too, with at most `at_once` under way.
pub(crate) async fn together<F: Future>(futures: Vec<Pin<Box<F>>>, at_once: usize) -> Vec<F::Output> {
    let mut unfinished: Vec<_> = futures.into_iter().enumerate().collect();
    let mut outputs: Vec<_> = unfinished.iter().map(|_| None).collect();
    poll_fn(|task| {
        let mut under_way = 0;
        unfinished.retain_mut(|(index, future)| {
            if under_way < at_once.max(1) {
                match future.as_mut().poll(task) {
                    Poll::Ready(output) => outputs[*index] = Some(output),
                    Poll::Pending => under_way += 1,
                }
            }
            outputs[*index].is_none()
        });
        if unfinished.is_empty() { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
    outputs.into_iter().flatten().collect()
}
