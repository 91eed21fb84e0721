//! The way from a name and arguments into a tool's body.

use std::sync::atomic::AtomicUsize;
use std::sync::{Mutex, PoisonError};

use super::contain::Cancellation;
use super::cx::{Parent, Progress, Scope};
use super::decoded::Decoded;
use super::encode::Encoder;
use super::outcome;
use super::review::Standpoint;
use crate::conversation::ToolResult;
use crate::gate::audit::{AuditKind, AuditRecord, Entry};
use crate::gate::judge::{Leak, Ruling};
use crate::gate::{Access, Decision, Denial};
use crate::label::{DataClass, Label};
use crate::tool::ToolInfo;

#[derive(Clone, Copy)]
pub(crate) struct Invocation<'a> {
    pub(crate) name: &'a str,
    pub(crate) arguments: &'a str,
    /// The label of what the model had seen when it wrote the call.
    pub(crate) seen: &'a Label,
    pub(crate) clearance: Clearance,
    /// Whether the caller has recorded the start of the call, and will record its end.
    pub(crate) recorded: bool,
    pub(crate) progress: Option<&'a (dyn Fn(Progress) + Sync)>,
    pub(crate) parent: Option<&'a dyn Parent>,
    pub(crate) cancellation: Cancellation<'a>,
}

/// The release that a call comes with. Whoever sets one has spent it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Clearance {
    None,
    /// By a rule or a grant.
    Unattended,
    Person,
}

/// A tool that the gate has let through.
#[derive(Clone, Copy)]
pub(crate) struct Admitted {
    pub(crate) index: usize,
    pub(crate) tool: &'static ToolInfo,
    observed: bool,
}

/// A step's `Err` is the result of a call that goes no further.
type Step<T> = Result<T, ToolResult>;

impl Access {
    /// `starting` is called just before the body begins, and must raise the conversation's label.
    pub(crate) async fn invoke(&self, call: Invocation<'_>, starting: impl FnOnce(&'static ToolInfo)) -> ToolResult {
        let access = &*self.current();
        let steps = async {
            let admitted = access.admit_or_refuse(call.name).await?;
            let decoded = access.decode(admitted, call.arguments)?;
            let asks = call.clearance != Clearance::Person
                && decoded.needs_approval(Standpoint { access, seen: call.seen })?;
            access.check_clearance(admitted.tool, &call, asks).await?;
            if !call.recorded && access.gate.audit.is_some() {
                Box::pin(access.record_start(admitted, &call, asks)).await?;
            }
            if call.cancellation.is_requested() {
                return Err(outcome::never_started());
            }
            starting(admitted.tool);
            let result = access.run_body(admitted.tool, decoded, &call).await;
            if !call.recorded && admitted.tool.effect().is_write() {
                access.audit(Entry::write_ended(admitted.tool, &result)).await;
            }
            Ok(result)
        };
        steps.await.unwrap_or_else(|refusal| refusal)
    }

    #[inline]
    pub(crate) fn admit(&self, name: &str) -> Result<Admitted, Denial> {
        let (index, tool) = self.find(name).ok_or(Denial::NotRegistered)?;
        match self.decide_registered(index, tool) {
            Decision::Offered => Ok(Admitted { index, tool, observed: false }),
            Decision::Observed(_) => Ok(Admitted { index, tool, observed: true }),
            Decision::Denied(denial) => Err(denial),
        }
    }

    #[inline]
    pub(crate) async fn admit_or_refuse(&self, name: &str) -> Step<Admitted> {
        match self.admit(name) {
            Ok(admitted) => Ok(admitted),
            Err(denial) => Err(Box::pin(self.refuse(name, denial)).await),
        }
    }

    /// Records a denial, and words it for the model.
    pub(crate) async fn refuse(&self, name: &str, denial: Denial) -> ToolResult {
        let entry = match self.find(name) {
            Some((_, tool)) => Entry::about(AuditKind::Denied, tool),
            None => Entry::new(AuditKind::Denied, None, DataClass::SecretAdjacent),
        };
        self.audit(entry.detail(denial.as_str())).await;
        outcome::unavailable(self, denial)
    }

    pub(crate) async fn refuse_leak(&self, tool: &ToolInfo, leak: Leak<'_>) -> ToolResult {
        self.audit(Entry::about(AuditKind::Denied, tool).detail(leak.as_str())).await;
        outcome::would_leak(leak)
    }

    pub(crate) async fn refuse_unreleased(&self, tool: &ToolInfo) -> ToolResult {
        self.audit(Entry::about(AuditKind::Denied, tool).detail("needsApproval")).await;
        outcome::not_approved()
    }

    #[inline]
    async fn check_clearance(&self, tool: &ToolInfo, call: &Invocation<'_>, asks: bool) -> Step<()> {
        match (self.judge(tool, call.seen, asks), call.clearance) {
            (Ruling::Runs, _) | (Ruling::Waits(_), Clearance::Person) => Ok(()),
            (Ruling::Waits(reason), Clearance::Unattended) if reason.allows_unattended() => Ok(()),
            (Ruling::Waits(_), _) => Err(Box::pin(self.refuse_unreleased(tool)).await),
            (Ruling::Leaks(leak), _) => Err(Box::pin(self.refuse_leak(tool, leak)).await),
        }
    }

    /// What the trail says of a call that is about to start.
    pub(crate) fn start_records(&self, Admitted { tool, observed, .. }: Admitted) -> Vec<AuditRecord> {
        let kinds = observed.then_some(AuditKind::CallObserved).into_iter().chain([AuditKind::Called]);
        kinds.map(|kind| self.record_of(Entry::about(kind, tool))).collect()
    }

    /// Recording takes time, so the gate is asked again afterwards.
    pub(super) async fn record_start(&self, admitted: Admitted, call: &Invocation<'_>, asks: bool) -> Step<()> {
        self.record_before(admitted.tool.effect().is_write(), &self.start_records(admitted)).await?;
        let access = self.current();
        access.admit_or_refuse(call.name).await?;
        access.check_clearance(admitted.tool, call, asks).await
    }

    /// Stores records that precede a call. A write must not start without them.
    pub(crate) async fn record_before(&self, is_write: bool, records: &[AuditRecord]) -> Step<()> {
        for record in records {
            if let Err(error) = self.gate.record(record).await
                && is_write
            {
                return Err(outcome::unrecorded(error));
            }
        }
        Ok(())
    }

    #[inline]
    async fn run_body(&self, tool: &ToolInfo, decoded: Decoded<'_>, call: &Invocation<'_>) -> ToolResult {
        let limit = self.gate.limits().result_bytes;
        let (mut output, images, unanswered) = (Encoder::new(limit), Mutex::default(), AtomicUsize::new(0));
        let scope = Scope { access: self, call, images: &images, unanswered: &unanswered, depth: 0 };
        match decoded.run(&scope, &mut output, call.cancellation).await {
            Ok(Ok(())) => output.into_result(images.into_inner().unwrap_or_else(PoisonError::into_inner)),
            Ok(Err(error)) => outcome::failed(error, tool.effect(), unanswered.into_inner() > 0, limit),
            Err(stop) => stop.in_body(tool.effect()),
        }
    }
}

impl<'a> Entry<'a> {
    pub(crate) fn write_ended(tool: &ToolInfo, result: &ToolResult) -> Self {
        Self::about(AuditKind::WriteEnded, tool).detail(result.status().as_str())
    }
}
