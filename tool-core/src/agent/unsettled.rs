//! A run that may need an operator, as that operator sees it.

use serde::Serialize;

use super::digest;
use super::open::Found;
use super::receipt::CallReceipt;
use super::state::{Metadata, is_started_unrepeatably};
use super::status::RunStatus;
use crate::store::Phase;
use crate::support::Timestamp;
use crate::turn::{Proposal, Slot};

/// A run that may need an operator. [`Agent::settle`](crate::Agent::settle) deals with it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UnsettledRun {
    run: String,
    digest: String,
    phase: Phase,
    status: RunStatus,
    alive: bool,
    owner: Option<String>,
    tenant: Option<String>,
    thread: Option<String>,
    metadata: Metadata,
    saved: Timestamp,
    unknown_writes: Vec<UnknownWrite>,
    released: Vec<CallReceipt>,
}

impl UnsettledRun {
    pub(super) fn of(found: &Found) -> Option<Self> {
        let (row, state, alive) = (found.row(), &found.state, found.is_alive());
        let unknown_writes: Vec<_> = state.unknown_writes().filter_map(Slot::proposal).map(UnknownWrite::of).collect();
        // Every run of a thread is stored, and one that is simply working is nobody's concern.
        let is_left = state.is_midway() && !(alive && state.thread.is_some());
        let released = state
            .open_slots()
            .filter(|slot| state.is_midway() && slot.open_release().is_some() && !is_started_unrepeatably(slot));
        (is_left || !unknown_writes.is_empty()).then(|| Self {
            run: row.id.clone(),
            digest: digest::of_revision(&row.id, row.revision),
            phase: row.phase,
            status: state.status(),
            alive,
            owner: row.owner.clone(),
            tenant: state.owner().tenant().map(str::to_owned),
            thread: state.thread.as_ref().map(|thread| thread.name.clone()),
            metadata: state.metadata.clone(),
            saved: row.saved,
            unknown_writes,
            released: released.filter_map(CallReceipt::of).collect(),
        })
    }

    /// The run's id.
    pub fn run(&self) -> &str {
        &self.run
    }

    /// Stands for the run as it is now. Settling must quote it.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// What the store has it wait for. One in [`Phase::Running`] needs no person if [`work`](crate::Agent::work) runs.
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// How the run stands.
    pub fn status(&self) -> RunStatus {
        self.status
    }

    /// Whether a process showed a sign of life for it within [`Limits::abandoned_after`](crate::Limits::abandoned_after).
    pub fn is_alive(&self) -> bool {
        self.alive
    }

    /// The id of the actor who started it.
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

    /// When its last step was stored.
    pub fn saved(&self) -> Timestamp {
        self.saved
    }

    /// The writes to look into. There may be none, and then settling only continues the run.
    pub fn unknown_writes(&self) -> &[UnknownWrite] {
        &self.unknown_writes
    }

    /// The released calls that have not ended. Settling sets them off, unless it gives the run up.
    pub fn released(&self) -> &[CallReceipt] {
        &self.released
    }
}

/// A write that started and never reported back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, serde::Deserialize)]
pub struct UnknownWrite {
    id: String,
    tool: String,
    arguments: String,
    preview: Option<String>,
}

impl UnknownWrite {
    fn of(proposal: &Proposal) -> Self {
        let Proposal { id, tool, arguments, preview, .. } = proposal.clone();
        Self { id, tool, arguments, preview }
    }

    /// The id by which [`Findings`](crate::approval::Findings) name it.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The JSON that it was given. A model wrote it: escape it before showing it.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }

    /// What the tool had said it would do, if a person was asked.
    pub fn preview(&self) -> Option<&str> {
        self.preview.as_deref()
    }
}
