//! How a run ends.

use std::fmt;

use super::model::ModelError;
use super::pending::PendingRun;
use super::receipt::Receipt;
use super::state::Metadata;
use super::status::RunStatus;
use crate::conversation::{Conversation, Usage};
use crate::gate::{Actor, SendRefused};
use crate::schema::TooManyTools;
use crate::store::StoreError;
use crate::turn::{ApprovalError, PendingCall};

/// A run that ended or was suspended.
///
/// Its answer and conversation belong to its [`owner`](Self::owner), whoever decided it. Show an approver only
/// its status, its [`receipt`](Self::receipt) and what is [`pending`](Self::pending).
#[derive(Debug, Clone)]
#[must_use = "the run may be suspended, or have no answer"]
pub struct Outcome {
    pub(super) receipt: Receipt,
    pub(super) rights_lapsed: bool,
    pub(super) answer: Option<String>,
    pub(super) usage: Usage,
    pub(super) pending: Option<PendingRun>,
    pub(super) conversation: Conversation,
}

impl Outcome {
    /// The run's id.
    pub fn run(&self) -> &str {
        &self.receipt.run
    }

    /// The id of the actor who started it.
    pub fn owner(&self) -> Option<&str> {
        self.receipt.owner.id()
    }

    /// The owner's tenant.
    pub fn tenant(&self) -> Option<&str> {
        self.receipt.owner.tenant()
    }

    /// Whether `actor` is its owner: the same id in the same tenant.
    pub fn belongs_to(&self, actor: &Actor) -> bool {
        actor.id().is_some() && self.receipt.owner.identity() == actor.identity()
    }

    /// What the application noted on the run.
    pub fn metadata(&self) -> &Metadata {
        &self.receipt.metadata
    }

    /// Why it stopped.
    pub fn status(&self) -> RunStatus {
        self.receipt.status
    }

    /// The model's last words, if it got to say any. To give them to another run, use
    /// [`Conversation::push_answer`], which keeps their label.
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

    /// Each call that needed a release, with who decided it and how it ended.
    pub fn receipt(&self) -> &Receipt {
        &self.receipt
    }

    /// Whether the run went on without its owner's rights, since they could not be had or were too old to believe.
    /// [`Agent::on_resume`](crate::Agent::on_resume) supplies them.
    pub fn rights_lapsed(&self) -> bool {
        self.rights_lapsed
    }

    /// The conversation so far, without a turn that still waits.
    pub fn conversation(&self) -> &Conversation {
        &self.conversation
    }

    /// Takes the conversation, to continue it. If the run still waits, continuing withdraws it first.
    pub fn into_conversation(self) -> Conversation {
        self.conversation
    }
}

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

    /// Whether the run was under way here when it failed.
    pub(super) fn was_taken_up(&self) -> bool {
        self.0.conversation.is_some()
    }

    /// Takes the conversation so far. There is none if a stored run could not be resumed at all.
    pub fn into_conversation(self) -> Option<Conversation> {
        self.0.conversation
    }
}

// Errors end up in logs, so the conversation and a call's arguments stay out of it.
impl fmt::Debug for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let failure: &dyn fmt::Debug = match self.failure() {
            Failure::NeedsPerson(_) => &self.to_string(),
            failure => failure,
        };
        f.debug_struct("RunError").field("run", &self.run()).field("failure", failure).finish_non_exhaustive()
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
            Failure::NeedsPerson(call) => {
                write!(
                    f,
                    "the run is unattended, and its call of `{}` needs a person: {}",
                    call.tool(),
                    call.reason()
                )?;
                call.near_miss().map_or(Ok(()), |why| write!(f, "; {why}"))
            }
            Failure::KeyReused => f.write_str("the thread has had another message with this key, so nothing was sent"),
            Failure::TakenOver => {
                f.write_str("the run was taken over, settled or purged by someone else while it was running here")
            }
        }
    }
}

impl std::error::Error for RunError {}

/// What went wrong in a [`RunError`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Failure {
    /// The caller names no configuration and the policy has several, so there is no model to ask.
    NoConfiguration,
    /// The gate refused to let the conversation go out.
    SendRefused(SendRefused),
    /// More tools are offered than the provider takes.
    TooManyTools(TooManyTools),
    /// The last provider that was tried failed.
    Model(ModelError),
    /// A decision, an edit, a withdrawal or a settling was refused, and the stored run is as it was.
    Approval(ApprovalError),
    /// The store failed. No write was started without its record. A stored run still waits, or is left to
    /// [`Agent::work`](crate::Agent::work).
    Store(StoreError),
    /// Another process changed the stored run, so this one let go of it.
    TakenOver,
    /// A grant, the metadata or another setting of this run is invalid, so it did not start.
    InvalidSetting(String),
    /// The run is [unattended](crate::RunBuilder::unattended), and this call needs a person.
    NeedsPerson(Box<PendingCall>),
    /// The thread has had other text with this message's [key](crate::RunBuilder::with_key).
    KeyReused,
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
            Self::NeedsPerson(_) => "needsPerson",
            Self::KeyReused => "keyReused",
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
