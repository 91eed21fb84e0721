//! What an approver sees, and who may be one.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Batch, ReadyTurn};
use crate::gate::{Access, Actor};
use crate::label::DataClass;
use crate::support::UnknownName;
use crate::tool::Effect;

/// A call that waits for approval. Its arguments have been decoded, and are valid.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PendingCall {
    pub(crate) tool: String,
    pub(crate) class: DataClass,
    pub(crate) effect: Effect,
    pub(crate) arguments: String,
    pub(crate) preview: Option<String>,
}

impl PendingCall {
    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The class of what the tool returns.
    pub fn class(&self) -> DataClass {
        self.class
    }

    /// What the tool changes.
    pub fn effect(&self) -> Effect {
        self.effect
    }

    /// The JSON that the tool will be given. A model wrote it: escape it before showing it.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }

    /// What the tool says it would do.
    pub fn preview(&self) -> Option<&str> {
        self.preview.as_deref()
    }
}

/// Calls that wait for one decision, in this process. Dropping it runs nothing.
#[derive(Debug)]
#[must_use]
pub struct PendingTurn {
    pub(crate) undecided: ReadyTurn,
    pub(super) class: DataClass,
}

impl PendingTurn {
    /// The calls that need approval.
    pub fn calls(&self) -> impl Iterator<Item = &PendingCall> {
        self.undecided.batch.waiting()
    }

    /// The conversation's class. The model may have copied anything that it has seen into the arguments.
    pub fn conversation_class(&self) -> DataClass {
        self.class
    }

    /// Releases the calls. The approver must be the caller, an admin or a holder of
    /// [`Actor::APPROVER`], and must be permitted to use each write.
    pub fn approve(mut self, approver: &Actor) -> Result<ReadyTurn, ApprovalRefused> {
        let ReadyTurn { access, batch } = &mut self.undecided;
        match batch.check_approver(access, approver) {
            Ok(()) => batch.release(approver),
            Err(reason) => return Err(ApprovalRefused { reason, pending: Box::new(self) }),
        }
        Ok(self.undecided)
    }

    /// Refuses the calls that need approval, and tells the model why. The turn's other calls may run.
    pub async fn deny(mut self, approver: &Actor, reason: &str) -> Result<ReadyTurn, ApprovalRefused> {
        let ReadyTurn { access, batch } = &mut self.undecided;
        if !approver.oversees(access.actor().identity()) {
            return Err(ApprovalRefused { reason: ApprovalError::NotPending, pending: Box::new(self) });
        }
        let denied = batch.deny(access, reason);
        denied.record(access, approver).await;
        Ok(self.undecided)
    }

    /// Takes the answer of the caller in person, who is at the other end of a terminal or an MCP
    /// connection and so need not be identified. `Err` holds their reason for saying no.
    #[cfg(feature = "mcp")]
    pub(crate) async fn answer_in_person(mut self, answer: Result<(), &str>) -> ReadyTurn {
        let ReadyTurn { access, batch } = &mut self.undecided;
        match answer {
            Ok(()) => batch.release(access.actor()),
            Err(reason) => batch.deny(access, reason).record(access, access.actor()).await,
        }
        self.undecided
    }
}

impl Batch {
    pub(crate) fn check_approver(&self, access: &Access, approver: &Actor) -> Result<(), ApprovalError> {
        if !approver.oversees(access.actor().identity()) {
            return Err(ApprovalError::NotPending);
        }
        // A tool that is no longer registered will be refused by the gate.
        let tools = self.waiting().filter_map(|call| access.find(&call.tool)).map(|(_, tool)| tool);
        match tools.filter(|tool| tool.effect().is_write()).find(|tool| !approver.may_use(tool)) {
            Some(tool) => Err(ApprovalError::NotPermitted { tool: tool.name().to_owned() }),
            None => Ok(()),
        }
    }
}

/// Why an approval, a denial or a settling was not taken. Whatever was pending still is.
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
    /// A tool's definition changed after the calls were shown.
    #[non_exhaustive]
    ToolChanged {
        /// Its name.
        tool: String,
    },
    /// The actor given as the run's owner is someone else.
    NotTheOwner,
    /// The policy no longer has the run's configuration, so the run could not go on.
    UnknownConfiguration(UnknownName),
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
        }
    }
}

impl std::error::Error for ApprovalError {}

/// An approval or a denial that was not taken, with the turn that is therefore still pending.
pub struct ApprovalRefused {
    reason: ApprovalError,
    pending: Box<PendingTurn>,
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
