//! What a running call and its HTTP client tell each other.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

#[cfg(feature = "http")]
use crate::label::Label;
use crate::tool::ToolError;

/// The call that sends a request.
#[cfg(feature = "http")]
pub(crate) trait Sender: Sync {
    /// The label of all that could be in a request that the call sends now.
    fn seen(&self) -> Label;
}

/// What became of the requests of one call, and of the calls nested in it.
#[derive(Default)]
pub(crate) struct Traffic {
    /// The requests that may have changed something and have not succeeded: failed, dropped or under way.
    pub(super) unanswered: AtomicUsize,
    /// Why a request was first refused for the conversation's label, in words for the model.
    pub(super) refusal: OnceLock<String>,
}

impl Traffic {
    /// Whether a server may have acted on a request that brought no answer.
    pub(crate) fn is_in_doubt(&self) -> bool {
        self.unanswered.load(Ordering::Relaxed) > 0
    }

    /// Adds the refusal, if there was one, to what the model is told of the call's failure. `?` alone would tell
    /// it nothing, and it would try again.
    pub(crate) fn explain(&self, mut error: ToolError) -> ToolError {
        if let Some(refusal) = self.refusal.get() {
            let own_message = error.0.for_model.take().map(|message| message + "\n");
            error.0.for_model = Some(own_message.unwrap_or_default() + refusal);
        }
        error
    }
}
