//! Why a decision was not taken.

use std::fmt;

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
    /// [`on_resume`](crate::Agent::on_resume) gave another actor than the run's owner.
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
        /// What is missing, or the error of the agent's `on_resume` callback.
        why: String,
    },
    /// A grant that came with the verdict does not fit its tool, or covers no call that the verdict approves.
    #[non_exhaustive]
    InvalidGrant {
        /// What is wrong with it. It quotes no argument's value.
        why: String,
    },
    /// The conversation was taken from a run that waited, and that run has been decided since, is another owner's,
    /// or is not in this agent's store. Its calls may have run.
    DecidedMeanwhile,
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
            Self::NotTheOwner => f.write_str("`on_resume` gave an actor who did not start this run"),
            Self::UnknownConfiguration(unknown) => write!(f, "the run is left as it was: {unknown}"),
            Self::SecondPersonNeeded { tool } => {
                write!(f, "`{tool}` needs a second person: someone who neither started the run nor edited the call")
            }
            Self::UnknownCall { id } => write!(f, "no call with the id `{}` waits in this run", escape::line(id)),
            Self::InvalidEdit { why } => write!(f, "the edit was not taken: {why}"),
            Self::MissingContext { why } => {
                write!(f, "the run is left as it was, for want of its owner's context: {why}")
            }
            Self::InvalidGrant { why } => write!(f, "the decision was not taken: {why}"),
            Self::DecidedMeanwhile => f.write_str(
                "nothing was sent: this conversation's last run waited for approval, and has been decided since, is \
                 someone else's or is not in this store; continue the conversation that its decision returned, or use \
                 a thread",
            ),
        }
    }
}

impl std::error::Error for ApprovalError {}
