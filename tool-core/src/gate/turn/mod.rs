//! One exchange with a model, without any I/O: check and offer, take the calls, release them, run them.
//! The loop, the MCP server and a user's own client all take these steps.

mod assess;
mod batch;
mod grant;
#[cfg(feature = "mcp")]
mod in_person;
mod offer;
mod pending;
mod ready;
mod refusal;
mod step;
#[cfg(feature = "runtime")]
mod stored_step;
mod together;
mod verdict;

pub use self::grant::Grant;
pub use self::offer::{Offer, SendRefused};
pub use self::pending::{PendingCall, PendingTurn};
pub use self::ready::ReadyTurn;
pub use self::refusal::{ApprovalError, ApprovalRefused};
pub use self::verdict::Verdict;
#[cfg(feature = "runtime")]
pub(crate) use self::{
    assess::Assessor,
    batch::{Batch, Slot, Stage},
    step::{Next, Step, Watch},
};

/// The calls of one reply, decoded and not yet run. [`Offer::accept`] makes one.
///
/// It is exhaustive on purpose: no default arm should decide whether calls run.
#[derive(Debug)]
#[must_use]
pub enum Turn {
    /// No call needs a person.
    Ready(ReadyTurn),
    /// Some call does, and until that is decided none runs.
    NeedsApproval(PendingTurn),
}
