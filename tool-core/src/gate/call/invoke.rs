//! The way from a name and arguments into a tool's body.

use std::sync::{Mutex, PoisonError};

use super::contain::Cancellation;
use super::cx::{Parent, Progress, Scope};
use super::decoded::Decoded;
use super::encode::Encoder;
use super::outcome;
use super::review::Standpoint;
use crate::conversation::ToolResult;
use crate::egress::Traffic;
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

/// A registered tool and its index, if a name has one.
type Found = Option<(usize, &'static ToolInfo)>;

/// A call that may start.
struct Checked<'a> {
    admitted: Admitted,
    decoded: Decoded<'a>,
    /// Whether the tool asks for approval of these arguments.
    asks: bool,
}

/// Why a call may not start.
enum Halt<'a> {
    Withheld(Denial),
    Leaks(&'a ToolInfo, Leak<'a>),
    Unreleased(&'a ToolInfo),
    /// Its arguments are invalid, or its tool's code panicked over them.
    Failed(ToolResult),
}

/// A step's `Err` is the result of a call that goes no further.
type Step<T> = Result<T, ToolResult>;

impl Access {
    /// `found` is what [`find`](Self::find) gives for the call's name.
    /// `starting` is called just before the body begins, and must raise the conversation's label.
    pub(crate) async fn invoke(
        &self,
        call: &Invocation<'_>,
        found: Found,
        starting: impl FnOnce(&'static ToolInfo),
    ) -> ToolResult {
        let access = &*self.current();
        // The rare steps are boxed, which keeps this future small enough to move cheaply.
        let Checked { admitted, mut decoded, asks } = match access.check(call, found).await {
            Ok(checked) => checked,
            Err(halt) => return Box::pin(access.report(call.name, halt)).await,
        };
        let records = !call.recorded && access.gate.audit.is_some();
        if records && let Err(refusal) = Box::pin(access.record_start(admitted, call, asks)).await {
            return refusal;
        }
        if call.cancellation.is_requested() {
            return outcome::never_started();
        }
        starting(admitted.tool);
        if !call.recorded && admitted.tool.effect().is_write() {
            return Box::pin(access.run_and_record_end(admitted.tool, &mut decoded, call)).await;
        }
        access.run_body(admitted.tool, &mut decoded, call).await
    }

    /// All that must hold before a call starts.
    async fn check<'a>(&'a self, call: &Invocation<'a>, found: Found) -> Result<Checked<'a>, Halt<'a>> {
        let admitted = self.admit_found(found).map_err(Halt::Withheld)?;
        let mut decoded = self.decode(admitted, call.arguments).map_err(Halt::Failed)?;
        let asks = call.clearance != Clearance::Person
            && decoded
                .needs_approval(Standpoint { access: self, seen: call.seen }, call.cancellation)
                .await
                .map_err(Halt::Failed)?;
        self.check_clearance(admitted.tool, call, asks)?;
        Ok(Checked { admitted, decoded, asks })
    }

    async fn report(&self, name: &str, halt: Halt<'_>) -> ToolResult {
        match halt {
            Halt::Withheld(denial) => self.refuse(name, denial).await,
            Halt::Leaks(tool, leak) => self.refuse_leak(tool, leak).await,
            Halt::Unreleased(tool) => self.refuse_unreleased(tool).await,
            Halt::Failed(result) => result,
        }
    }

    #[inline]
    pub(crate) fn admit(&self, name: &str) -> Result<Admitted, Denial> {
        self.admit_found(self.find(name))
    }

    #[inline]
    fn admit_found(&self, found: Found) -> Result<Admitted, Denial> {
        let (index, tool) = found.ok_or(Denial::NotRegistered)?;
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
        if let (Some((_, tool)), Denial::ChangedUpstream) = (self.find(name), denial) {
            self.look_again(tool);
        }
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
    fn check_clearance<'a>(&self, tool: &'a ToolInfo, call: &Invocation<'a>, asks: bool) -> Result<(), Halt<'a>> {
        match (self.judge(tool, call.seen, asks), call.clearance) {
            (Ruling::Runs, _) | (Ruling::Waits(_), Clearance::Person) => Ok(()),
            (Ruling::Waits(reason), Clearance::Unattended) if reason.allows_unattended() => Ok(()),
            (Ruling::Waits(_), _) => Err(Halt::Unreleased(tool)),
            (Ruling::Leaks(leak), _) => Err(Halt::Leaks(tool, leak)),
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
        match access.check_clearance(admitted.tool, call, asks) {
            Ok(()) => Ok(()),
            Err(halt) => Err(access.report(call.name, halt).await),
        }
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

    async fn run_and_record_end(
        &self,
        tool: &ToolInfo,
        decoded: &mut Decoded<'_>,
        call: &Invocation<'_>,
    ) -> ToolResult {
        let result = self.run_body(tool, decoded, call).await;
        self.audit(Entry::write_ended(tool, &result)).await;
        result
    }

    #[inline]
    async fn run_body(&self, tool: &ToolInfo, decoded: &mut Decoded<'_>, call: &Invocation<'_>) -> ToolResult {
        let limit = self.gate.limits().result_bytes;
        let (mut output, images, traffic) = (Encoder::new(limit), Mutex::default(), Traffic::default());
        let scope = Scope { access: self, call, images: &images, traffic: &traffic, depth: 0 };
        let Some(body) = decoded.start(&scope, &mut output, call.cancellation) else { return outcome::never_started() };
        match body.await {
            Ok(Ok(())) => output.into_result(images.into_inner().unwrap_or_else(PoisonError::into_inner)),
            Ok(Err(error)) if error.is_changed_upstream(tool) => {
                Box::pin(self.current().refuse(tool.name(), Denial::ChangedUpstream)).await
            }
            Ok(Err(error)) => outcome::failed(traffic.explain(error), tool.effect(), traffic.is_in_doubt(), limit),
            Err(stop) => stop.in_body(tool.effect()),
        }
    }
}

impl<'a> Entry<'a> {
    pub(crate) fn write_ended(tool: &ToolInfo, result: &ToolResult) -> Self {
        Self::about(AuditKind::WriteEnded, tool).detail(result.status().as_str())
    }
}
