//! How a run ends.

use std::fmt;

use super::{Metadata, ModelError, PendingRun};
use crate::conversation::{Conversation, Usage};
use crate::gate::Actor;
use crate::gate::turn::{ApprovalError, SendRefused};
use crate::schema::TooManyTools;
use crate::store::StoreError;
use crate::support::named::named;

/// A run that ended or was suspended.
///
/// Its answer and conversation belong to its [`owner`](Self::owner), whoever decided it. Show an approver only
/// its status and what is [`pending`](Self::pending).
#[derive(Debug, Clone)]
#[must_use = "the run may be suspended, or have no answer"]
pub struct Outcome {
    pub(super) run: String,
    pub(super) owner: Actor,
    pub(super) metadata: Metadata,
    pub(super) status: RunStatus,
    pub(super) answer: Option<String>,
    pub(super) usage: Usage,
    pub(super) pending: Option<PendingRun>,
    pub(super) conversation: Conversation,
}

impl Outcome {
    /// The run's id.
    pub fn run(&self) -> &str {
        &self.run
    }

    /// The id of the actor who started it.
    pub fn owner(&self) -> Option<&str> {
        self.owner.id()
    }

    /// The owner's tenant.
    pub fn tenant(&self) -> Option<&str> {
        self.owner.tenant()
    }

    /// Whether `actor` is its owner: the same id in the same tenant.
    pub fn belongs_to(&self, actor: &Actor) -> bool {
        actor.id().is_some() && self.owner.identity() == actor.identity()
    }

    /// What the application noted on the run.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Why it stopped.
    pub fn status(&self) -> RunStatus {
        self.status
    }

    /// The model's last words, if it got to say any.
    pub fn answer(&self) -> Option<&str> {
        self.answer.as_deref()
    }

    /// The tokens of the whole run, those before a suspension included.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// What waits for approval, if the run is suspended.
    pub fn pending(&self) -> Option<&PendingRun> {
        self.pending.as_ref()
    }

    /// The conversation so far, without a turn that still waits.
    pub fn conversation(&self) -> &Conversation {
        &self.conversation
    }

    /// Takes the conversation, to continue it. If the run is suspended, continue the one that
    /// [`Agent::withdraw`](crate::Agent::withdraw) returns instead: until then its calls can still be approved.
    pub fn into_conversation(self) -> Conversation {
        self.conversation
    }
}

/// Why a run stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RunStatus {
    /// The model answered.
    Finished,
    /// Calls wait for approval.
    Suspended,
    /// The round limit was reached, and the model was asked to answer without tools.
    CutShort,
    /// The token limit cut the answer off, or the model's calls kept coming broken.
    Truncated,
    /// The model refused, or a content filter stopped it.
    Filtered,
    /// The application cancelled it.
    Cancelled,
    /// It had ended with a [`RunError`]. Only settling such a run reports this.
    Failed,
    /// Its waiting calls were withdrawn.
    Withdrawn,
    /// It used up [`Limits::run_tokens`](crate::Limits::run_tokens) before the model answered.
    OverBudget,
    /// The model's replies kept coming empty, or missing the answer's type or the tool choice.
    InvalidAnswer,
}

named!(RunStatus as "run status" {
    Finished = "finished",
    Suspended = "suspended",
    CutShort = "cutShort",
    Truncated = "truncated",
    Filtered = "filtered",
    Cancelled = "cancelled",
    Failed = "failed",
    Withdrawn = "withdrawn",
    OverBudget = "overBudget",
    InvalidAnswer = "invalidAnswer",
});

/// A run that could not go on, with the conversation so far.
#[derive(Clone)]
pub struct RunError(Box<Failed>);

#[derive(Clone)]
struct Failed {
    run: String,
    failure: Failure,
    conversation: Option<Conversation>,
}

impl RunError {
    pub(super) fn new(run: String, failure: Failure, conversation: Option<Conversation>) -> Self {
        Self(Box::new(Failed { run, failure, conversation }))
    }

    /// The run's id.
    pub fn run(&self) -> &str {
        &self.0.run
    }

    /// What went wrong.
    pub fn failure(&self) -> &Failure {
        &self.0.failure
    }

    /// Takes the conversation so far. There is none if a stored run could not be resumed at all.
    pub fn into_conversation(self) -> Option<Conversation> {
        self.0.conversation
    }
}

// Errors end up in logs, so the conversation stays out of it.
impl fmt::Debug for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunError").field("run", &self.run()).field("failure", self.failure()).finish_non_exhaustive()
    }
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.failure() {
            Failure::NoConfiguration => f.write_str("a run needs a configuration; use `Caller::with_configuration`"),
            Failure::InvalidSetting(why) => f.write_str(why),
            Failure::SendRefused(error) => error.fmt(f),
            Failure::TooManyTools(error) => error.fmt(f),
            Failure::Model(error) => error.fmt(f),
            Failure::Approval(error) => error.fmt(f),
            Failure::Store(error) => error.fmt(f),
            Failure::TakenOver => {
                f.write_str("the run was settled or purged by someone else while it was running here")
            }
        }
    }
}

impl std::error::Error for RunError {}

/// What went wrong in a [`RunError`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Failure {
    /// The caller names no configuration, so there is no model to ask.
    NoConfiguration,
    /// The gate refused to let the conversation go out.
    SendRefused(SendRefused),
    /// More tools are offered than the provider takes.
    TooManyTools(TooManyTools),
    /// The last provider that was tried failed.
    Model(ModelError),
    /// A decision, an edit, a withdrawal or a settling was refused, and the stored run is as it was.
    Approval(ApprovalError),
    /// The store or the audit log failed. No write was started without its record, and a stored run is still
    /// pending or is unsettled.
    Store(StoreError),
    /// Another process changed the stored run, so this one let go of it.
    TakenOver,
    /// A grant, the metadata or another setting of this run is invalid, so it did not start.
    InvalidSetting(String),
}

impl Failure {
    /// Its kind, for spans and serialized events.
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::NoConfiguration => "noConfiguration",
            Self::SendRefused(_) => "sendRefused",
            Self::TooManyTools(_) => "tooManyTools",
            Self::Model(_) => "model",
            Self::Approval(_) => "approval",
            Self::Store(_) => "store",
            Self::TakenOver => "takenOver",
            Self::InvalidSetting(_) => "invalidSetting",
        }
    }
}

impl From<ApprovalError> for Failure {
    fn from(error: ApprovalError) -> Self {
        Self::Approval(error)
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}
