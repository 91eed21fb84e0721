//! Aids for your own tests.

mod call;
#[cfg(feature = "runtime")]
mod conformance;
#[cfg(feature = "runtime")]
mod injection;
#[cfg(all(doctest, feature = "cli", feature = "postgres"))]
mod manual;
#[cfg(feature = "runtime")]
mod scripted;
#[cfg(feature = "upstream")]
mod upstream;
#[cfg(feature = "http")]
mod web;

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

pub use self::call::{TestCall, call};
#[cfg(feature = "runtime")]
pub use self::conformance::check_store;
#[cfg(feature = "runtime")]
pub use self::injection::{InjectionReport, InjectionTest, Obeyed, Untested, injections};
#[cfg(feature = "runtime")]
pub use self::scripted::{ScriptedModel, SeenRequest};
#[cfg(feature = "upstream")]
pub use self::upstream::{FakeUpstream, SeenCall};
#[cfg(feature = "http")]
pub use self::web::SimulatedWeb;

/// Runs a future on this thread, for tests and programs that have no executor.
///
/// A tool that uses tokio needs tokio's executor instead. Timeouts are not enforced here.
pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut future = pin!(future.into_future());
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}
