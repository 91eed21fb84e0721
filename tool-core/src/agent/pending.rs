//! A suspended run, as its approver sees it.

use serde::Serialize;

use super::state::{Labelled, State};
use super::{Metadata, digest};
use crate::gate::turn::PendingCall;
use crate::label::{DataClass, Label};
use crate::support::Timestamp;

/// A suspended run, as its approver sees it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PendingRun {
    run: String,
    digest: String,
    calls: Vec<PendingCall>,
    owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tenant: Option<String>,
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    metadata: Metadata,
    configuration: String,
    conversation_class: DataClass,
    label: Box<Label>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tainted_by: Option<String>,
    expires: Timestamp,
}

impl PendingRun {
    /// There is one if the state has calls that wait.
    pub(super) fn of<History: Labelled>(run: &str, state: &State<History>) -> Option<Self> {
        let (turn, class, owner) = (state.turn.as_ref()?, state.conversation.class(), &state.caller.actor);
        Some(Self {
            run: run.to_owned(),
            digest: digest::of_approval(run, state)?,
            calls: turn.batch.waiting().cloned().collect(),
            owner: owner.id().map(str::to_owned),
            tenant: owner.tenant().map(str::to_owned),
            metadata: state.metadata.clone(),
            configuration: state.caller.configuration().unwrap_or_default().to_owned(),
            conversation_class: class.get(),
            label: Box::new(*class.label()),
            tainted_by: class.tainted_by().map(str::to_owned),
            expires: turn.terms.as_ref()?.expires,
        })
    }

    /// The run's id.
    pub fn run(&self) -> &str {
        &self.run
    }

    /// Stands for exactly these calls, of this turn of this run. A decision must quote it.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// The calls that need approval. One decision covers them all.
    pub fn calls(&self) -> &[PendingCall] {
        &self.calls
    }

    /// The id of the actor whom the calls would run as.
    pub fn owner(&self) -> Option<&str> {
        self.owner.as_deref()
    }

    /// The owner's tenant.
    pub fn tenant(&self) -> Option<&str> {
        self.tenant.as_deref()
    }

    /// What the application noted on the run.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// The configuration that the run continues with.
    pub fn configuration(&self) -> &str {
        &self.configuration
    }

    /// The conversation's class. The model may have copied anything that it has seen into the arguments.
    pub fn conversation_class(&self) -> DataClass {
        self.conversation_class
    }

    /// The conversation's whole label.
    pub fn label(&self) -> &Label {
        &self.label
    }

    /// The tool or source that first brought a third party's text into the conversation.
    pub fn tainted_by(&self) -> Option<&str> {
        self.tainted_by.as_deref()
    }

    /// From when it can only be denied or withdrawn.
    pub fn expires(&self) -> Timestamp {
        self.expires
    }
}
