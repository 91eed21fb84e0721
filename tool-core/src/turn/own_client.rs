//! A turn that lives in this process: for a user's own client, the MCP server and the `call` command.

use std::fmt;

use super::calls::{Calls, Means};
use super::own_tools::OwnTool;
use super::pending::PendingCall;
use super::ready::ReadyTurn;
use super::refusal::ApprovalError;
use super::verdict::Verdict;
use crate::call::Cancellation;
use crate::conversation::{Conversation, ConversationClass, Reply, ToolCall};
use crate::gate::audit::AuditKind;
use crate::gate::{Actor, Offer};
use crate::label::Label;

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

impl Offer {
    /// Takes the calls of the model's reply, and finds out whether any needs approval. None runs yet.
    ///
    /// A call must name a tool that was in this offer and that the gate still allows. The calls of a reply
    /// that the token limit cut off must not run: [`ReadyTurn::run_into`] sees to that, and with
    /// [`ReadyTurn::run`] it is up to you.
    pub async fn accept(&self, calls: impl IntoIterator<Item = ToolCall>) -> Turn {
        let own_tools: &[_] = if self.access.may_defer() { &[OwnTool::LoadTools] } else { &[] };
        self.accept_with(calls.into_iter().collect(), Means { own_tools, ..Means::default() }, Cancellation::default())
            .await
    }

    /// A cancellation cuts the rules and previews short.
    #[cfg(feature = "mcp")]
    pub(crate) async fn accept_unless(&self, calls: Vec<ToolCall>, cancellation: Cancellation<'_>) -> Turn {
        self.accept_with(calls, Means::default(), cancellation).await
    }

    async fn accept_with(&self, calls: Vec<ToolCall>, means: Means<'_>, cancellation: Cancellation<'_>) -> Turn {
        let given_ids = calls.iter().map(|call| call.id.clone()).collect();
        let mut reply = Reply { calls, ..Reply::default() };
        // A decision or an edit names a call by its id, and some providers send none.
        Conversation::new().make_ids_unique(&mut reply);
        let mut calls = Calls::accept(self, reply, 0, means, cancellation).await;
        if calls.waits() {
            calls.ask(&self.access, cancellation).await;
        }
        let mut turn = ReadyTurn { access: self.access.clone(), calls, given_ids };
        turn.record().await;
        if turn.calls.waits() { Turn::NeedsApproval(PendingTurn::new(turn)) } else { Turn::Ready(turn) }
    }
}

impl ReadyTurn {
    /// Hands the trail what has happened so far. An approval that it does not take is kept for the first
    /// commit, since no write may run without it.
    async fn record(&mut self) {
        let records = &mut self.calls.records;
        let is_recorded = self.access.gate.record(records).await.is_ok();
        records.retain(|record| !is_recorded && record.kind == AuditKind::Approved);
    }
}

/// Calls that wait for one decision, in this process. Dropping it runs nothing.
#[derive(Debug)]
#[must_use]
pub struct PendingTurn {
    undecided: ReadyTurn,
    waiting: Vec<PendingCall>,
}

impl PendingTurn {
    fn new(undecided: ReadyTurn) -> Self {
        Self { waiting: undecided.calls.waiting().collect(), undecided }
    }

    /// The calls that need approval.
    pub fn calls(&self) -> impl Iterator<Item = &PendingCall> {
        self.waiting.iter()
    }

    /// The conversation's label. The model may have copied anything that it has seen into the arguments.
    pub fn label(&self) -> &Label {
        self.seen().label()
    }

    /// The conversation's label, with the sources that it came from.
    pub fn seen(&self) -> &ConversationClass {
        &self.undecided.calls.seen
    }

    /// The tool or source that last brought a third party's text into the conversation.
    pub fn tainted_by(&self) -> Option<&str> {
        self.seen().tainted_by()
    }

    /// Releases the calls. The approver must be the caller or, in the caller's tenant, an admin or a holder
    /// of [`Actor::APPROVER`], and must be permitted to use each write.
    pub fn approve(self, approver: &Actor) -> Result<ReadyTurn, ApprovalRefused> {
        self.take(&Verdict::approve(approver))
    }

    /// Refuses the calls that need approval, and tells the model why. The turn's other calls may run.
    pub async fn deny(self, approver: &Actor, reason: &str) -> Result<ReadyTurn, ApprovalRefused> {
        self.decide(Verdict::deny(approver, reason)).await
    }

    /// Approves some calls and denies others.
    pub async fn decide(self, verdict: Verdict) -> Result<ReadyTurn, ApprovalRefused> {
        let mut ready = self.take(&verdict)?;
        ready.record().await;
        Ok(ready)
    }

    /// Gives the call with this [id](PendingCall::id) other arguments. It gets a new preview, and waits again.
    pub async fn edit(mut self, editor: &Actor, call: &str, arguments: &str) -> Result<Self, ApprovalRefused> {
        let ReadyTurn { access, calls, .. } = &mut self.undecided;
        if let Err(reason) = calls.edit(editor, call, arguments, access, Cancellation::default()).await {
            return Err(ApprovalRefused { reason, pending: Box::new(self) });
        }
        self.undecided.record().await;
        Ok(Self::new(self.undecided))
    }

    fn take(mut self, verdict: &Verdict) -> Result<ReadyTurn, ApprovalRefused> {
        let ReadyTurn { access, calls, .. } = &mut self.undecided;
        let decided = match verdict.grants.is_empty() {
            true => calls.decide(verdict, access),
            false => {
                Err(ApprovalError::InvalidGrant { why: "a grant lives only in a stored run or a thread".to_owned() })
            }
        };
        match decided {
            Ok(()) => Ok(self.undecided),
            Err(reason) => Err(ApprovalRefused { reason, pending: Box::new(self) }),
        }
    }
}

/// For a caller who is at the other end of a terminal or an MCP connection, and so need not be identified.
#[cfg(feature = "mcp")]
impl PendingTurn {
    /// The same turn for a later request of the same actor, which brings its own context.
    pub(crate) fn under(mut self, access: crate::gate::Access) -> Self {
        self.undecided.access = access;
        self
    }

    /// Whether asking the caller is pointless.
    pub(crate) fn needs_second_person(&self) -> bool {
        let ReadyTurn { access, calls, .. } = &self.undecided;
        let caller = access.actor();
        let objections = calls.slots.iter().filter(|slot| slot.waits()).map(|slot| slot.may_release(caller, access));
        objections.into_iter().any(|it| matches!(it, Err(ApprovalError::SecondPersonNeeded { .. })))
    }

    /// `Err` holds their reason for saying no. A yes does not release a call that needs a second person.
    pub(crate) async fn answer_in_person(self, answer: Result<(), &str>) -> ReadyTurn {
        let verdict = Verdict::in_person(self.undecided.access.actor(), answer);
        match self.decide(verdict).await {
            Ok(ready) => ready,
            Err(refused) => refused.into_pending().give_up("needsApproval", None).await,
        }
    }

    /// Ends the waiting calls unasked. `why` is for the trail, and `text` for the model.
    pub(crate) async fn give_up(mut self, why: &'static str, text: Option<&str>) -> ReadyTurn {
        self.undecided.calls.refuse_waiting(&self.undecided.access, why, text);
        self.undecided.record().await;
        self.undecided
    }
}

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
