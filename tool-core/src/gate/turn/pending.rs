//! What an approver sees.

use serde::{Deserialize, Serialize};

use super::assess::Assessor;
use super::{ApprovalRefused, ReadyTurn, Verdict};
use crate::conversation::ToolCall;
use crate::gate::Actor;
use crate::gate::audit::AuditKind;
use crate::gate::call::{Cancellation, Standpoint};
use crate::gate::judge::Reason;
use crate::label::{DataClass, Label, Origin, Tags, TrustZone};
use crate::support::is_default;
use crate::tool::{Effect, ToolInfo};

/// A call that waits for approval. Its arguments have been decoded, and are valid.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PendingCall {
    #[serde(default)]
    pub(crate) id: String,
    pub(crate) tool: String,
    pub(crate) class: DataClass,
    pub(crate) effect: Effect,
    pub(crate) arguments: String,
    pub(crate) preview: Option<String>,
    #[serde(default = "reason_in_version_1")]
    pub(crate) reason: Reason,
    #[serde(default, skip_serializing_if = "is_default")]
    sends_to: Option<TrustZone>,
    #[serde(default, skip_serializing_if = "is_default")]
    origin: Origin,
    #[serde(default, skip_serializing_if = "is_default")]
    tags: Tags,
}

fn reason_in_version_1() -> Reason {
    Reason::Declared
}

impl PendingCall {
    pub(super) fn new(
        call: &ToolCall,
        tool: &ToolInfo,
        sends_to: Option<TrustZone>,
        reason: Reason,
        preview: Option<String>,
    ) -> Self {
        let Label { class, origin, tags } = *tool.label();
        Self {
            id: call.id.clone(),
            tool: tool.name().to_owned(),
            class,
            effect: tool.effect(),
            arguments: call.arguments.clone(),
            preview,
            reason,
            sends_to,
            origin,
            tags,
        }
    }

    /// The id by which a decision or an edit names it. A model may have written it.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Why it waits.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The zone of the outside party that its arguments will reach.
    pub fn sends_to(&self) -> Option<TrustZone> {
        self.sends_to
    }

    /// The label of what the tool returns, and so of its preview.
    pub fn label(&self) -> Label {
        Label { class: self.class, origin: self.origin, tags: self.tags }
    }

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
    pub(super) undecided: ReadyTurn,
}

impl PendingTurn {
    pub(super) async fn ask(undecided: ReadyTurn) -> Self {
        let ReadyTurn { access, batch, .. } = &undecided;
        access.gate.record_all(&batch.waiting_records(AuditKind::ApprovalRequested, access, access.actor())).await;
        Self { undecided }
    }

    /// The calls that need approval.
    pub fn calls(&self) -> impl Iterator<Item = &PendingCall> {
        self.undecided.batch.waiting()
    }

    /// The conversation's class. The model may have copied anything that it has seen into the arguments.
    pub fn conversation_class(&self) -> DataClass {
        self.label().class()
    }

    /// The conversation's whole label.
    pub fn label(&self) -> &Label {
        self.undecided.seen.label()
    }

    /// The tool or source that first brought a third party's text into the conversation.
    pub fn tainted_by(&self) -> Option<&str> {
        self.undecided.seen.tainted_by()
    }

    /// Releases the calls. The approver must be the caller or, in the caller's tenant, an admin or a holder
    /// of [`Actor::APPROVER`], and must be permitted to use each write.
    pub fn approve(mut self, approver: &Actor) -> Result<ReadyTurn, ApprovalRefused> {
        let (ReadyTurn { access, batch, .. }, verdict) = (&mut self.undecided, Verdict::approve(approver));
        match batch.check(&verdict, access) {
            Ok(_) => drop(batch.apply(&verdict, access)),
            Err(reason) => return Err(ApprovalRefused { reason, pending: Box::new(self) }),
        }
        Ok(self.undecided)
    }

    /// Refuses the calls that need approval, and tells the model why. The turn's other calls may run.
    pub async fn deny(self, approver: &Actor, reason: &str) -> Result<ReadyTurn, ApprovalRefused> {
        self.decide(Verdict::deny(approver, reason)).await
    }

    /// Approves some calls and denies others.
    pub async fn decide(self, verdict: Verdict) -> Result<ReadyTurn, ApprovalRefused> {
        match self.undecided.batch.check(&verdict, &self.undecided.access) {
            Ok(_) => Ok(self.take(&verdict).await),
            Err(reason) => Err(ApprovalRefused { reason, pending: Box::new(self) }),
        }
    }

    /// Gives the call with this [id](PendingCall::id) other arguments. It gets a new preview, and waits again.
    pub async fn edit(mut self, editor: &Actor, call: &str, arguments: &str) -> Result<Self, ApprovalRefused> {
        let ReadyTurn { access, batch, seen } = &mut self.undecided;
        let access = &access.current().into_owned();
        let at = Standpoint { access, seen: seen.label() };
        let assessor = Assessor { at, cancellation: Cancellation::default(), previews: true };
        match batch.edit(assessor, editor, call, arguments).await {
            Ok(record) => access.gate.record_all(&[record]).await,
            Err(reason) => return Err(ApprovalRefused { reason, pending: Box::new(self) }),
        }
        Ok(self)
    }

    pub(super) async fn take(mut self, verdict: &Verdict) -> ReadyTurn {
        let ReadyTurn { access, batch, .. } = &mut self.undecided;
        access.gate.record_all(&batch.apply(verdict, access)).await;
        self.undecided
    }
}
