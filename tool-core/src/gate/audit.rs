//! The record of what the gate refused, let through and ran. It holds no arguments and no output.

use std::any::Any;
use std::error::Error;

use serde::{Deserialize, Serialize};

use super::actor::Actor;
use crate::label::{DataClass, TrustZone};
use crate::support::named::named;
use crate::support::{BoxFuture, Timestamp};
use crate::tool::ToolInfo;

/// Keeps audit records. Attach one with [`Gate::with_audit`](crate::Gate::with_audit).
pub trait AuditLog: Send + Sync + 'static {
    /// Stores one record. If this fails for a write and the gate has no store, the write is called off.
    /// Anything else goes on.
    fn record(&self, record: &AuditRecord) -> impl Future<Output = Result<(), Box<dyn Error + Send + Sync>>> + Send;
}

impl<L: AuditLog> AuditLog for std::sync::Arc<L> {
    fn record(&self, record: &AuditRecord) -> impl Future<Output = Result<(), Box<dyn Error + Send + Sync>>> + Send {
        L::record(self, record)
    }
}

pub(crate) type Recorded = Result<(), Box<dyn Error + Send + Sync>>;

/// A store, as far as the gate knows it: it takes records all at once or not at all.
pub(crate) trait Trail: Any + Send + Sync {
    fn record<'a>(&'a self, records: &'a [AuditRecord]) -> BoxFuture<'a, Recorded>;
}

/// [`AuditLog`] as a trait object.
pub(crate) trait AnyAuditLog: Send + Sync {
    fn record<'a>(&'a self, record: &'a AuditRecord) -> BoxFuture<'a, Recorded>;
}

impl<L: AuditLog> AnyAuditLog for L {
    fn record<'a>(&'a self, record: &'a AuditRecord) -> BoxFuture<'a, Recorded> {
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
    /// A call was released without a person. The detail is `rule`, `grant` or `compound`. The actor is whoever
    /// gave the grant, if an approver did.
    Released,
    /// An approver changed a waiting call's arguments.
    Edited,
    /// A waiting call was withdrawn.
    Withdrawn,
    /// A release expired, or its tool changed, before its call began. The call waits again.
    Lapsed,
    /// A released call will never begin. The detail is the gate's reason, or how the actor ended the run.
    CalledOff,
    /// A call that was recorded as `called` did not begin after all, and keeps its release.
    NotBegun,
    /// An approver gave a grant. The detail is how long it lasts.
    Granted,
    /// A grant was revoked.
    Revoked,
    /// A run could not be continued, and waits for an operator. The detail is `crashes` or `cannotResume`.
    GivenUp,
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
    Lapsed = "lapsed",
    CalledOff = "calledOff",
    NotBegun = "notBegun",
    Granted = "granted",
    Revoked = "revoked",
    GivenUp = "givenUp",
});

/// What a record says besides who called from where. It costs nothing until there is a log to write to.
#[derive(Clone, Copy)]
pub(crate) struct AuditEntry<'a> {
    pub(super) kind: AuditKind,
    pub(super) subject: Option<&'a str>,
    pub(super) class: DataClass,
    pub(super) decider: Option<&'a Actor>,
    pub(super) detail: Option<&'a str>,
}

impl<'a> AuditEntry<'a> {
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
