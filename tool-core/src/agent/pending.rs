//! A suspended run, as its approver sees it.

use serde::Serialize;

use super::digest;
use super::receipt::CallReceipt;
use super::state::{Metadata, State};
use crate::conversation::Source;
use crate::label::Label;
use crate::support::Timestamp;
use crate::turn::PendingCall;

/// A suspended run, as its approver sees it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PendingRun {
    run: String,
    digest: String,
    calls: Vec<PendingCall>,
    released: Vec<CallReceipt>,
    owner: Option<String>,
    tenant: Option<String>,
    thread: Option<String>,
    metadata: Metadata,
    configuration: String,
    label: Box<Label>,
    sources: Vec<Source>,
    tainted_by: Option<String>,
    expires: Timestamp,
}

impl PendingRun {
    /// There is one if the state has calls that wait.
    pub(super) fn of(run: &str, state: &State) -> Option<Self> {
        let (turn, terms, owner) = (state.turn.as_ref()?, state.terms.as_ref()?, state.owner());
        let released = turn.slots.iter().filter(|slot| slot.open_release().is_some());
        Some(Self {
            run: run.to_owned(),
            digest: digest::of_approval(run, turn, terms.expires, terms.changes)?,
            calls: turn.waiting().collect(),
            released: released.filter_map(CallReceipt::of).collect(),
            owner: owner.id().map(str::to_owned),
            tenant: owner.tenant().map(str::to_owned),
            thread: state.thread.as_ref().map(|thread| thread.name.clone()),
            metadata: state.metadata.clone(),
            configuration: state.caller.configuration().unwrap_or_default().to_owned(),
            label: Box::new(*turn.seen.label()),
            sources: turn.seen.sources().to_vec(),
            tainted_by: turn.seen.tainted_by().map(str::to_owned),
            expires: terms.expires,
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

    /// The reply's other calls that are released already. Any decision sets them off, a denial too, so show them.
    pub fn released(&self) -> &[CallReceipt] {
        &self.released
    }

    /// The id of the actor whom the calls would run as.
    pub fn owner(&self) -> Option<&str> {
        self.owner.as_deref()
    }

    /// The owner's tenant.
    pub fn tenant(&self) -> Option<&str> {
        self.tenant.as_deref()
    }

    /// The name of the run's thread.
    pub fn thread(&self) -> Option<&str> {
        self.thread.as_deref()
    }

    /// What the application noted on the run.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// The configuration that the run continues with.
    pub fn configuration(&self) -> &str {
        &self.configuration
    }

    /// The label of all that the model had seen, any of which it may have copied into the arguments.
    pub fn label(&self) -> &Label {
        &self.label
    }

    /// Where that label came from, the latest first.
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// The tool or source that last brought a third party's text into the conversation.
    pub fn tainted_by(&self) -> Option<&str> {
        self.tainted_by.as_deref()
    }

    /// From when it can only be denied or withdrawn.
    pub fn expires(&self) -> Timestamp {
        self.expires
    }
}
