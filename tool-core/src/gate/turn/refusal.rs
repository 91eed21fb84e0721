//! Why a decision was not taken.

use std::fmt;

use super::PendingTurn;
use crate::support::{UnknownName, escape};

/// Why a decision on a run was not taken. Whatever was pending still is.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ApprovalError {
    /// There is no such run, it has been decided already, or this actor may not see it.
    NotPending,
    /// The approver may not use a write themselves.
    #[non_exhaustive]
    NotPermitted {
        /// The write.
        tool: String,
    },
    /// The digest is not that of the calls that wait now.
    WrongDigest,
    /// The time for an approval has passed.
    Expired,
    /// A tool's definition changed, or the tool was removed, after the calls were shown.
    #[non_exhaustive]
    ToolChanged {
        /// Its name.
        tool: String,
    },
    /// The actor given as the run's owner is someone else.
    NotTheOwner,
    /// The policy no longer has the run's configuration, so the run could not go on.
    UnknownConfiguration(UnknownName),
    /// The actor owns the run or edited the call, and its tool needs a second person.
    #[non_exhaustive]
    SecondPersonNeeded {
        /// The tool.
        tool: String,
    },
    /// No call with this id waits.
    #[non_exhaustive]
    UnknownCall {
        /// The id that was given.
        id: String,
    },
    /// The edited call would be refused.
    #[non_exhaustive]
    InvalidEdit {
        /// What a model would be told. It may quote the arguments.
        why: String,
    },
    /// The owner's context could not be had, so the calls could not run.
    #[non_exhaustive]
    MissingContext {
        /// What is missing, or the error of the agent's `with_context_for` callback.
        why: String,
    },
}

impl fmt::Display for ApprovalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotPending => f.write_str(
                "no such run awaits this actor's decision; a run is decided once, and only by its owner, \
                 an admin, or an approver with the permission `runs.approve`",
            ),
            Self::NotPermitted { tool } => write!(f, "the approver may not use `{tool}`, and so cannot release it"),
            Self::WrongDigest => f.write_str("the digest does not match the run as it is now; list it again"),
            Self::Expired => f.write_str("the request for approval has expired; deny it, and let the model ask again"),
            Self::ToolChanged { tool } => {
                write!(f, "`{tool}` has changed since it was called; deny the run, and let the model ask again")
            }
            Self::NotTheOwner => f.write_str("the actor given as the owner did not start this run"),
            Self::UnknownConfiguration(unknown) => write!(f, "the run is left as it was: {unknown}"),
            Self::SecondPersonNeeded { tool } => {
                write!(f, "`{tool}` needs a second person: someone who neither started the run nor edited the call")
            }
            Self::UnknownCall { id } => write!(f, "no call with the id `{}` waits in this run", escape::line(id)),
            Self::InvalidEdit { why } => write!(f, "the edit was not taken: {why}"),
            Self::MissingContext { why } => {
                write!(f, "the run is left as it was, for want of its owner's context: {why}")
            }
        }
    }
}

impl std::error::Error for ApprovalError {}

/// An approval or a denial that was not taken, with the turn that is therefore still pending.
pub struct ApprovalRefused {
    pub(super) reason: ApprovalError,
    pub(super) pending: Box<PendingTurn>,
}

impl ApprovalRefused {
    /// Why.
    pub fn reason(&self) -> &ApprovalError {
        &self.reason
    }

    /// The turn, for someone else to decide.
    pub fn into_pending(self) -> PendingTurn {
        *self.pending
    }
}

// Errors end up in logs, so the calls stay out of it.
impl fmt::Debug for ApprovalRefused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ApprovalRefused").field("reason", &self.reason).finish_non_exhaustive()
    }
}

impl fmt::Display for ApprovalRefused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reason.fmt(f)
    }
}

impl std::error::Error for ApprovalRefused {}
