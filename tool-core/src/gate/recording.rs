//! Making audit records, and handing them to the store or the log.

use std::error::Error;

use super::access::Access;
use super::audit::{AuditEntry, AuditKind, AuditRecord, Recorded};
use super::handle::Gate;
use super::host;
use crate::support::Timestamp;

impl Access {
    pub(crate) fn record_of(&self, entry: AuditEntry<'_>) -> AuditRecord {
        AuditRecord {
            time: Timestamp::now(),
            kind: entry.kind,
            run: self.run.as_deref().map(str::to_owned),
            actor: entry.decider.unwrap_or(self.actor()).id().map(str::to_owned),
            configuration: self.caller().configuration().map(str::to_owned),
            tool: entry.subject.map(str::to_owned),
            class: entry.class,
            zone: self.zone(),
            detail: entry.detail.map(str::to_owned),
            tenant: self.actor().tenant().map(str::to_owned),
            call: None,
        }
    }

    /// Stores a record that nothing depends on.
    pub(crate) async fn audit(&self, entry: AuditEntry<'_>) {
        if self.gate.keeps_trail() {
            let _logged = Box::pin(self.gate.record(&[self.record_of(entry)])).await;
        }
    }
}

impl Gate {
    pub(crate) fn keeps_trail(&self) -> bool {
        self.store.is_some() || self.log.is_some()
    }

    /// Adds records to the trail: to the store if there is one, and else to the log.
    pub(crate) async fn record(&self, records: &[AuditRecord]) -> Recorded {
        if let Some(store) = self.store.as_ref().filter(|_| !records.is_empty()) {
            let report = |error: &dyn Error| records.iter().for_each(|record| host::report_lost_record(record, error));
            store.record(records).await.inspect_err(|error| report(&**error))?;
        }
        self.record_committed(records).await
    }

    /// Hands the log the records of a commit. Its failure counts only if it is the whole trail.
    pub(crate) async fn record_committed(&self, records: &[AuditRecord]) -> Recorded {
        let Some(log) = &self.log else { return Ok(()) };
        let mut recorded = Ok(());
        for record in records {
            // After a failure no write starts, so the trail must not say that one did.
            let is_void = recorded.is_err() && self.store.is_none() && record.kind == AuditKind::Called;
            if !is_void {
                let logged = log.record(record).await;
                recorded = recorded.and(logged.inspect_err(|error| host::report_lost_record(record, &**error)));
            }
        }
        recorded.or_else(|error| if self.store.is_some() { Ok(()) } else { Err(error) })
    }
}
