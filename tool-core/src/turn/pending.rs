//! What an approver sees of one call.

use serde::{Deserialize, Serialize};

use super::handles::HiddenPart;
use super::mark::Mark;
use super::slot::{Proposal, Slot, Stage};
use crate::gate::Reason;
use crate::label::{DataClass, Label, TrustZone};
use crate::tool::Effect;

/// A call that waits for approval. Its arguments have been decoded, and are valid.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PendingCall {
    id: String,
    tool: String,
    #[serde(flatten)]
    label: Label,
    effect: Effect,
    arguments: String,
    preview: Option<String>,
    reason: Reason,
    sends_to: Option<TrustZone>,
    #[serde(default)]
    reviewed_send: bool,
    #[serde(default)]
    calls: Vec<String>,
    near_miss: Option<String>,
    #[serde(default)]
    hidden_parts: Vec<HiddenPart>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    marks: Vec<Mark>,
}

impl PendingCall {
    /// There is one if the slot waits.
    pub(crate) fn of(slot: &Slot) -> Option<Self> {
        let Stage::Waiting { reason, near_miss, .. } = slot.stage.clone() else { return None };
        let Proposal {
            id,
            tool,
            label,
            effect,
            arguments,
            preview,
            sends_to,
            is_reviewed_send: reviewed_send,
            calls,
            hidden_parts,
            marks,
            ..
        } = slot.proposal()?.clone();
        Some(Self {
            id,
            tool,
            label,
            effect,
            arguments,
            preview,
            reason,
            sends_to,
            reviewed_send,
            calls,
            near_miss,
            hidden_parts,
            marks,
        })
    }

    /// The id by which a decision or an edit names it. No other call of its reply has it. A model may have written it.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The JSON that the tool will be given. A model wrote it: escape it before showing it.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }

    /// What the tool says it would do.
    pub fn preview(&self) -> Option<&str> {
        self.preview.as_deref()
    }

    /// What the tool changes.
    pub fn effect(&self) -> Effect {
        self.effect
    }

    /// Why it waits.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// Why a grant for its tool did not release it, if there is such a grant.
    pub fn near_miss(&self) -> Option<&str> {
        self.near_miss.as_deref()
    }

    /// The zone of the outside party that its arguments will reach.
    pub fn sends_to(&self) -> Option<TrustZone> {
        self.sends_to
    }

    /// Whether the conversation holds more than that party may get, so that only a person who has read the
    /// arguments can send them. Tell the approver what the conversation holds.
    pub fn is_reviewed_send(&self) -> bool {
        self.reviewed_send
    }

    /// The parts of its arguments that a third party wrote, and that the model passed on as handles.
    pub fn hidden_parts(&self) -> &[HiddenPart] {
        &self.hidden_parts
    }

    /// The other writes that the tool may make under the same release.
    pub fn calls(&self) -> &[String] {
        &self.calls
    }

    /// Where each argument's value appears in the conversation. Only a run has marks: your own client and MCP show
    /// the gate no messages.
    pub fn marks(&self) -> &[Mark] {
        &self.marks
    }

    /// The label of what the tool returns, and so of its preview.
    pub fn label(&self) -> Label {
        self.label
    }

    /// The class of that label.
    pub fn class(&self) -> DataClass {
        self.label.class()
    }
}
