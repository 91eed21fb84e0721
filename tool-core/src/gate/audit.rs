//! The record of what the gate refused, let through and ran. It holds no arguments and no output.

use std::error::Error;

use serde::{Deserialize, Serialize};

use super::{Access, Actor, Gate, host};
use crate::label::{DataClass, TrustZone};
use crate::support::named::named;
use crate::support::{BoxFuture, Timestamp};
use crate::tool::ToolInfo;

/// Keeps audit records. Attach one with [`Gate::with_audit`](crate::Gate::with_audit).
pub trait AuditLog: Send + Sync + 'static {
    /// Stores one record. If this fails for a write, the write does not run; anything else goes on. The loop
    /// tries a write's records again, and then leaves the run for an operator to settle.
    fn record(&self, record: &AuditRecord) -> impl Future<Output = Result<(), Box<dyn Error + Send + Sync>>> + Send;
}

impl<L: AuditLog> AuditLog for std::sync::Arc<L> {
    fn record(&self, record: &AuditRecord) -> impl Future<Output = Result<(), Box<dyn Error + Send + Sync>>> + Send {
        L::record(self, record)
    }
}

/// [`AuditLog`] as a trait object.
pub(crate) trait AnyAuditLog: Send + Sync {
    fn record<'a>(&'a self, record: &'a AuditRecord) -> BoxFuture<'a, Result<(), Box<dyn Error + Send + Sync>>>;
}

impl<L: AuditLog> AnyAuditLog for L {
    fn record<'a>(&'a self, record: &'a AuditRecord) -> BoxFuture<'a, Result<(), Box<dyn Error + Send + Sync>>> {
        Box::pin(AuditLog::record(self, record))
    }
}

/// One line of the audit trail.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AuditRecord {
    /// When it happened.
    pub time: Timestamp,
    /// What happened.
    pub kind: AuditKind,
    /// The run, if it happened in the loop.
    pub run: Option<String>,
    /// Who decided, for a decision; else who called. `None` is the anonymous actor.
    pub actor: Option<String>,
    /// The caller's configuration.
    pub configuration: Option<String>,
    /// The tool or, for a send, the source of the conversation's class. A name that is not
    /// registered is the model's text, and is left out.
    pub tool: Option<String>,
    /// The tool's class or, for a send, the conversation's.
    pub class: DataClass,
    /// The least trusted zone that the caller could reach.
    pub zone: TrustZone,
    /// One word that depends on the [`kind`](Self::kind).
    pub detail: Option<String>,
    /// The tenant of the run or of the caller, whoever decided.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    /// The call's place in its run, such as `3.1`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
}

/// What an [`AuditRecord`] reports.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AuditKind {
    /// The gate refused a call. The detail is the reason.
    Denied,
    /// A tool above the ceiling was offered to a run, because the policy only observes.
    OfferObserved,
    /// A tool above the ceiling is about to run, because the policy only observes.
    CallObserved,
    /// A conversation above the ceiling was not sent.
    SendBlocked,
    /// A conversation above the ceiling was sent, because the policy only observes.
    SendObserved,
    /// A call waits for approval.
    ApprovalRequested,
    /// A person approved a call.
    Approved,
    /// A call was denied its approval.
    ApprovalDenied,
    /// A tool is about to run.
    Called,
    /// A write ended. The detail is its [`CallStatus`](crate::CallStatus).
    WriteEnded,
    /// An operator settled a write whose outcome was unknown. The detail is the finding.
    Settled,
    /// A tool's request, or a redirect of it, was not sent because the policy does not allow its URL.
    EgressDenied,
    /// A call was released without a person. The detail is `rule` or `grant`.
    Released,
    /// An approver changed a waiting call's arguments.
    Edited,
    /// A waiting call was withdrawn.
    Withdrawn,
}

named!(AuditKind as "audit kind" {
    Denied = "denied",
    OfferObserved = "offerObserved",
    CallObserved = "callObserved",
    SendBlocked = "sendBlocked",
    SendObserved = "sendObserved",
    ApprovalRequested = "approvalRequested",
    Approved = "approved",
    ApprovalDenied = "approvalDenied",
    Called = "called",
    WriteEnded = "writeEnded",
    Settled = "settled",
    EgressDenied = "egressDenied",
    Released = "released",
    Edited = "edited",
    Withdrawn = "withdrawn",
});

/// What a record says besides who called from where. It costs nothing until there is a log to write to.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    kind: AuditKind,
    subject: Option<&'a str>,
    class: DataClass,
    decider: Option<&'a Actor>,
    detail: Option<&'a str>,
}

impl<'a> Entry<'a> {
    pub(crate) fn new(kind: AuditKind, subject: Option<&'a str>, class: DataClass) -> Self {
        Self { kind, subject, class, decider: None, detail: None }
    }

    pub(crate) fn about(kind: AuditKind, tool: &ToolInfo) -> Self {
        Self::new(kind, Some(tool.name()), tool.class())
    }

    pub(crate) fn by(self, decider: &'a Actor) -> Self {
        Self { decider: Some(decider), ..self }
    }

    pub(crate) fn detail(self, detail: &'a str) -> Self {
        Self { detail: Some(detail), ..self }
    }
}

impl Access {
    pub(crate) fn record_of(&self, entry: Entry<'_>) -> AuditRecord {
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
    pub(crate) async fn audit(&self, entry: Entry<'_>) {
        if self.gate.audit.is_some() {
            let _logged = Box::pin(self.gate.record(&self.record_of(entry))).await;
        }
    }
}

impl Gate {
    /// Hands a record to the log, if there is one.
    pub(crate) async fn record(&self, record: &AuditRecord) -> Result<(), Box<dyn Error + Send + Sync>> {
        let Some(log) = &self.audit else { return Ok(()) };
        log.record(record).await.inspect_err(|error| host::report_lost_record(record, &**error))
    }

    /// Stores records that nothing depends on.
    pub(crate) async fn record_all(&self, records: &[AuditRecord]) {
        for record in records {
            let _logged = self.record(record).await;
        }
    }
}
