//! Starting the body of a call that a model made.

use std::pin::pin;

use super::body::{self, Attempt};
use super::examine::Examined;
use super::outcome::never_started;
use super::permit::Permit;
use super::scope::Surroundings;
use crate::gate::host;

impl Examined<'_> {
    /// `arguments` are those that were examined, and `permit` is for this tool.
    pub(crate) async fn run(mut self, permit: Permit<'_>, arguments: &str, around: Surroundings<'_>) -> Attempt {
        let (tool, timeout) = (self.tool(), self.timeout());
        let run = pin!(async {
            #[cfg(feature = "runtime")]
            if around.offloads
                && self.call.as_ref().is_some_and(|call| call.blocks())
                && let Ok(runtime) = tokio::runtime::Handle::try_current()
            {
                return Box::pin(super::blocking::run(runtime, self.index, permit, arguments, around, timeout)).await;
            }
            let Some(call) = self.call.take() else { return Attempt::Ended(never_started()) };
            body::run(call, permit, arguments, around, timeout).await
        });
        host::in_call_span(tool, run, |attempt: &Attempt| attempt.result().map(|result| result.status())).await
    }
}
