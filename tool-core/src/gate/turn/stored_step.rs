//! What only the loop needs of a step, since it stores the batch before and after each.

use super::batch::{Batch, Stage, Unattended};
use super::step::{Job, Release, Step};
use crate::conversation::Tally;
use crate::gate::Access;
use crate::gate::audit::{AuditRecord, Entry};

impl Step {
    pub(crate) fn slots(&self) -> impl Iterator<Item = usize> {
        self.jobs.iter().map(|job| job.slot)
    }

    pub(crate) fn spends_release(&self) -> bool {
        self.jobs.iter().any(|job| job.release.is_some())
    }

    /// The records that go before the released calls of this step.
    pub(crate) fn opening_records(&self, access: &Access) -> Vec<AuditRecord> {
        let mut records = Vec::new();
        for job in self.jobs.iter().filter(|job| job.release.is_some()) {
            records.extend(job.release_record(access));
            let admitted = job.tool.and_then(|tool| access.admit(tool.name()).ok());
            records.extend(admitted.into_iter().flat_map(|admitted| access.start_records(admitted)));
        }
        records
    }

    /// The record of how this step's write ended.
    pub(crate) fn closing_records(&self, batch: &Batch, access: &Access) -> Vec<AuditRecord> {
        let ended = |job: &Job| match (job.tool?, &batch.slots[job.slot].stage) {
            (tool, Stage::Done(result)) if tool.effect().is_write() => Some(Entry::write_ended(tool, result)),
            _ => None,
        };
        self.jobs.iter().filter_map(ended).map(|entry| access.record_of(entry)).collect()
    }

    /// Gives back the releases of a step of which no body has begun.
    pub(crate) fn undo(self, batch: &mut Batch, tally: &mut Tally) {
        let by_rule = |job: &Job| matches!(job.release, Some(Release::Unattended(Unattended::Rule)));
        tally.writes -= u32::from(self.is_write() && self.jobs.iter().any(by_rule));
        for Job { slot, release, .. } in self.jobs {
            batch.slots[slot].stage = match release {
                None => Stage::Ready,
                Some(Release::Person(approver)) => Stage::Approved(approver),
                Some(Release::Unattended(by)) => Stage::Unattended(by),
            };
        }
    }
}
