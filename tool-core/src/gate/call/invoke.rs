//! The way from a name and arguments into a tool's body.

use std::sync::atomic::AtomicUsize;
use std::sync::{Mutex, PoisonError};

use super::contain::{Cancellation, catch, contain};
use super::cx::{Progress, Scope};
use super::encode::Encoder;
use super::outcome;
use crate::conversation::{CallStatus, ConversationClass, ToolResult};
use crate::gate::audit::{AuditKind, Entry};
use crate::gate::{Access, Decision, Denial};
use crate::label::DataClass;
use crate::tool::ToolInfo;

#[derive(Clone, Copy, Default)]
pub(crate) struct Invocation<'a> {
    pub(crate) name: &'a str,
    pub(crate) arguments: &'a str,
    /// Set only for a call that a person released, and only once.
    pub(crate) approved: bool,
    pub(crate) progress: Option<&'a (dyn Fn(Progress) + Sync)>,
    pub(crate) cancellation: Cancellation<'a>,
}

/// A tool that the gate has let through.
#[derive(Clone, Copy)]
pub(crate) struct Admitted {
    pub(crate) index: usize,
    pub(crate) tool: &'static ToolInfo,
    observed: bool,
}

impl Access {
    /// Makes one gated call, and raises `class` to cover its result.
    ///
    /// Nothing that a model sends makes this fail: a refusal is a result too. A call that needs
    /// approval does not run here; [`offer`](Self::offer) is the way to one.
    pub fn call<'a>(
        &'a self,
        name: &'a str,
        arguments: &'a str,
        class: &'a mut ConversationClass,
    ) -> impl Future<Output = ToolResult> + Send + 'a {
        self.invoke(Invocation { name, arguments, ..Invocation::default() }, |tool| {
            class.raise(tool.name(), tool.class())
        })
    }

    /// `starting` is called just before the body begins, and must raise the conversation's class.
    pub(crate) async fn invoke(&self, call: Invocation<'_>, starting: impl FnOnce(&'static ToolInfo)) -> ToolResult {
        let mut encoder = Encoder::new(self.gate.limits().result_bytes);
        let (images, unanswered) = (Mutex::default(), AtomicUsize::new(0));
        // A failure is boxed, so that the usual way out copies no result.
        let failure: Option<Box<ToolResult>> = 'call: {
            let access = &*self.current();
            let admitted @ Admitted { index, tool, .. } = match access.admit(call.name) {
                Ok(admitted) => admitted,
                Err(denial) => break 'call Some(Box::pin(access.refuse(call.name, denial)).await.into()),
            };
            let (toolbox, limits) = (access.gate.toolbox(), access.gate.limits());
            let Invocation { progress, approved, cancellation, .. } = call;
            let scope = Scope { access, images: &images, unanswered: &unanswered, progress, approved, depth: 0 };
            let input = || toolbox.input(index, call.arguments, limits);
            let body = match catch(|| toolbox.handlers.start(index, &input(), &scope, &mut encoder)) {
                Ok(Ok(Some(body))) => body,
                Ok(Ok(None)) => {
                    Box::pin(access.audit(Entry::about(AuditKind::Denied, tool).detail("needsApproval"))).await;
                    break 'call Some(outcome::not_approved().into());
                }
                Ok(Err(invalid)) => break 'call Some(Box::new(invalid.into())),
                Err(panic) => break 'call Some(panic.before_body().into()),
            };
            if access.gate.audit.is_some()
                && let Err(refusal) = Box::pin(access.record_call(admitted, cancellation)).await
            {
                break 'call Some(refusal.into());
            }
            starting(tool);
            let failure = match contain(body, tool.timeout().unwrap_or(limits.tool_timeout), cancellation).await {
                Ok(Ok(())) => None,
                Ok(Err(error)) => Some(Box::new(outcome::failed(
                    error,
                    tool.effect(),
                    unanswered.into_inner() > 0,
                    limits.result_bytes,
                ))),
                Err(stop) => Some(Box::new(stop.in_body(tool.effect()))),
            };
            if tool.effect().is_write() {
                let status = failure.as_deref().map_or(CallStatus::Ok, ToolResult::status);
                Box::pin(access.audit(Entry::about(AuditKind::WriteEnded, tool).detail(status.as_str()))).await;
            }
            failure
        };
        match failure {
            None => encoder.into_result(images.into_inner().unwrap_or_else(PoisonError::into_inner)),
            Some(failure) => *failure,
        }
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

    /// Records a denial, and words it for the model.
    pub(crate) async fn refuse(&self, name: &str, denial: Denial) -> ToolResult {
        let entry = match self.find(name) {
            Some((_, tool)) => Entry::about(AuditKind::Denied, tool),
            None => Entry::new(AuditKind::Denied, None, DataClass::SecretAdjacent),
        };
        self.audit(entry.detail(denial.as_str())).await;
        outcome::unavailable(self, denial)
    }

    /// Records a call that is about to start, which a write must not do unrecorded. That takes time, so
    /// the gate and the cancellation are asked again afterwards.
    pub(super) async fn record_call(
        &self,
        Admitted { tool, observed, .. }: Admitted,
        cancellation: Cancellation<'_>,
    ) -> Result<(), ToolResult> {
        if observed {
            self.audit(Entry::about(AuditKind::CallObserved, tool)).await;
        }
        if let Err(error) = self.try_audit(Entry::about(AuditKind::Called, tool)).await
            && tool.effect().is_write()
        {
            return Err(outcome::unrecorded(error));
        }
        let access = self.current();
        match access.admit(tool.name()) {
            Err(denial) => Err(access.refuse(tool.name(), denial).await),
            Ok(_) if cancellation.is_requested() => Err(outcome::never_started()),
            Ok(_) => Ok(()),
        }
    }
}
