//! One exchange with a model, without any I/O: check and offer, take the calls, approve, run.
//! The loop, the MCP server and a user's own client all take these steps.

mod approval;
mod batch;
mod offer;
mod record;
mod step;

pub use self::approval::{ApprovalError, ApprovalRefused, PendingCall, PendingTurn};
pub(crate) use self::batch::Batch;
pub use self::offer::{Offer, SendRefused};
pub(crate) use self::step::Watch;
#[cfg(feature = "runtime")]
pub(crate) use self::{
    batch::{Slot, Stage},
    step::Step,
};
use crate::conversation::{ConversationClass, ToolResult};
use crate::gate::Access;

/// The calls of one reply, decoded and not yet run. [`Offer::accept`] makes one.
///
/// It is exhaustive on purpose: no default arm should decide whether calls run.
#[derive(Debug)]
#[must_use]
pub enum Turn {
    /// No call needs approval.
    Ready(ReadyTurn),
    /// Some call does, and until that is decided none runs.
    NeedsApproval(PendingTurn),
}

/// Calls that may run. Running consumes it, so an approval is used once.
#[derive(Debug)]
#[must_use]
pub struct ReadyTurn {
    access: Access,
    pub(crate) batch: Batch,
}

impl ReadyTurn {
    /// Runs the calls, each through the gate again: neighbouring reads together, writes in order.
    /// Returns one result per call, in the calls' order, and raises `class` to cover them.
    pub async fn run(self, class: &mut ConversationClass) -> Vec<ToolResult> {
        self.run_watched(class, Watch::default()).await
    }

    pub(crate) async fn run_watched(mut self, class: &mut ConversationClass, watch: Watch<'_>) -> Vec<ToolResult> {
        while let Some(step) = self.batch.begin_step(&self.access) {
            self.batch.run_step(step, &self.access, class, watch).await;
        }
        self.batch.into_results()
    }
}
