//! Storing a run, with the audit records that belong to that step.

use std::mem::take;
use std::time::Duration;

use super::driver::Driver;
use super::{Failure, listing};
use crate::gate::audit::{AuditKind, AuditRecord};
use crate::gate::turn::{ApprovalError, Stage};
use crate::store::{Commit, Phase, RunChange, RunRow, StoreError, StoredRun};
use crate::support::Timestamp;
use crate::support::version::Version;

/// The waits before a write's record is offered to the audit log again.
const RECORD_RETRIES: [Duration; 3] =
    [Duration::from_millis(50), Duration::from_millis(250), Duration::from_millis(1000)];

/// A driver's hold on its stored run.
#[derive(Default)]
pub(super) struct Hold {
    /// 0 while the run has never needed storing.
    pub(super) revision: u64,
    /// Whether a decision has been applied and not yet saved. Others may be deciding too, and the first save wins.
    pub(super) unclaimed: bool,
    pub(super) has_saved: bool,
    /// Whether the audit log refused a write's record, while the store itself works.
    pub(super) log_failed: bool,
    /// The calls of the open turn that have no result in the store.
    pub(super) open_slots: Vec<usize>,
    /// The records that go with the next save.
    pub(super) records: Vec<AuditRecord>,
}

impl Hold {
    pub(super) fn of(stored: &StoredRun) -> Self {
        Self { revision: stored.row.revision, unclaimed: true, ..Self::default() }
    }
}

impl Driver<'_> {
    /// Stores the state as the next revision, and then the records unless they went with it.
    pub(super) async fn save(&mut self) -> Result<(), Failure> {
        self.commit(self.state.phase()).await?;
        self.flush_records(false).await
    }

    /// Whoever else holds an older revision can no longer save after this, and so can no longer start a write.
    pub(super) async fn commit(&mut self, phase: Phase) -> Result<(), Failure> {
        let (mut records, takes_records) = (Vec::new(), self.agent.store_takes_records());
        if takes_records {
            records.extend(self.state.unlogged.drain(..).chain(self.hold.records.iter().cloned()));
        }
        self.state.version = Version::newest_if(self.state.needs_version_2());
        let (row, head) = (self.next_row(phase), serde_json::to_string(&self.state).map_err(StoreError::new)?);
        let revision = row.revision;
        let commit = Commit { run: Some(RunChange { row, head, keep: 0, append: Vec::new() }), thread: None, records };
        let won = self.agent.store.commit(&commit).await;
        let mut records = take(&mut self.hold.records);
        // After an error, they may be stored too.
        if takes_records && !matches!(won, Ok(false)) {
            records.clear();
        }
        if !matches!(won, Ok(true)) {
            // A write has ended as it has, whoever holds the run now.
            records.retain(|record| record.kind == AuditKind::WriteEnded);
            self.access.gate.record_all(&records).await;
            won?;
            return Err(if self.hold.unclaimed { ApprovalError::NotPending.into() } else { Failure::TakenOver });
        }
        let slots = self.state.turn.iter().flat_map(|turn| &turn.batch.slots).enumerate();
        let open_slots =
            slots.filter(|(_, slot)| !matches!(slot.stage, Stage::Done(_))).map(|(index, _)| index).collect();
        self.hold = Hold { revision, has_saved: true, open_slots, records, ..Hold::default() };
        Ok(())
    }

    fn next_row(&self, phase: Phase) -> RunRow {
        let owner = &self.state.caller.actor;
        RunRow {
            id: self.id.clone(),
            revision: self.hold.revision.saturating_add(1),
            phase,
            owner: owner.id().map(str::to_owned),
            tenant: owner.tenant().map(str::to_owned),
            saved: Timestamp::now(),
            due: None,
            keys: listing::keys_of(&self.state),
            summary: String::new(),
        }
    }

    /// Hands the records to an audit log that is not the store. It fails only over a write's: those before
    /// one if `write_follows`, and that of its end, which then stays in the state.
    pub(super) async fn flush_records(&mut self, write_follows: bool) -> Result<(), Failure> {
        let mut failure = None;
        for record in take(&mut self.state.unlogged).into_iter().chain(take(&mut self.hold.records)) {
            let ends_write = record.kind == AuditKind::WriteEnded;
            if failure.is_none() && (ends_write || write_follows) {
                failure = self.record_with_retries(&record).await.err();
            } else if failure.is_none() {
                self.access.gate.record_all(std::slice::from_ref(&record)).await;
            }
            if failure.is_some() && ends_write {
                self.state.unlogged.push(record);
            }
        }
        self.hold.log_failed = failure.is_some();
        failure.map_or(Ok(()), |error| Err(Failure::Store(error)))
    }

    async fn record_with_retries(&self, record: &AuditRecord) -> Result<(), StoreError> {
        for delay in RECORD_RETRIES {
            if self.access.gate.record(record).await.is_ok() {
                return Ok(());
            }
            tokio::time::sleep(delay).await;
        }
        self.access.gate.record(record).await.map_err(StoreError::new)
    }
}
