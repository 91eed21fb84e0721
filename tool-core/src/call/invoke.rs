//! The way from a name and arguments into a tool's body.

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, PoisonError};

use super::contain::{Cancellation, catch, contain};
use super::cx::{Progress, Scope};
use super::outcome;
use crate::audit::Entry;
use crate::{Access, AuditKind, ConversationClass, DataClass, Decision, Denial, Effect, ToolInfo, ToolResult};

#[derive(Clone, Copy, Default)]
pub(crate) struct Invocation<'a> {
    pub(crate) name: &'a str,
    pub(crate) arguments: &'a str,
    /// Set only for a call that a person released, and only once.
    pub(crate) approved: bool,
    /// Called just before the body begins.
    pub(crate) starting: Option<&'a (dyn Fn() + Sync)>,
    pub(crate) progress: Option<&'a (dyn Fn(Progress) + Sync)>,
    pub(crate) cancellation: Cancellation<'a>,
}

/// A result that can only be had by raising a conversation's class.
pub(crate) struct Invoked {
    result: ToolResult,
    /// The tool, if its body began.
    ran: Option<&'static ToolInfo>,
}

impl Invoked {
    #[inline]
    pub(crate) fn collect(self, class: &mut ConversationClass) -> ToolResult {
        if let Some(tool) = self.ran {
            class.raise(tool.name(), tool.class());
        }
        self.result
    }
}

impl From<ToolResult> for Invoked {
    fn from(refusal: ToolResult) -> Self {
        Self { result: refusal, ran: None }
    }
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
    pub async fn call(&self, name: &str, arguments: &str, class: &mut ConversationClass) -> ToolResult {
        self.invoke(Invocation { name, arguments, ..Invocation::default() }).await.collect(class)
    }

    pub(crate) async fn invoke(&self, call: Invocation<'_>) -> Invoked {
        let access = &*self.current();
        let admitted @ Admitted { index, tool, .. } = match access.admit(call.name) {
            Ok(admitted) => admitted,
            Err(denial) => return Box::pin(access.refuse(call.name, denial)).await.into(),
        };
        let (toolbox, limits) = (access.gate.toolbox(), access.gate.limits());
        let (images, in_doubt) = (Mutex::default(), AtomicBool::new(false));
        let scope = Scope {
            access,
            images: &images,
            in_doubt: &in_doubt,
            progress: call.progress,
            approved: call.approved,
            depth: 0,
        };
        let body = match catch(|| toolbox.handlers.start(index, toolbox.input(index, call.arguments, limits), &scope)) {
            Ok(Ok(Some(body))) => body,
            Ok(Ok(None)) => {
                Box::pin(access.audit(Entry::about(AuditKind::Denied, tool).detail("needsApproval"))).await;
                return outcome::not_approved().into();
            }
            Ok(Err(invalid)) => return ToolResult::from(invalid).into(),
            Err(panic) => return panic.before_body().into(),
        };
        if access.gate.audit.is_some()
            && let Err(refusal) = Box::pin(access.record_call(admitted, call.cancellation)).await
        {
            return refusal.into();
        }
        if let Some(starting) = call.starting {
            starting();
        }
        let result = match contain(body, tool.timeout().unwrap_or(limits.tool_timeout), call.cancellation).await {
            Ok(Ok(result)) => {
                ToolResult { images: images.into_inner().unwrap_or_else(PoisonError::into_inner), ..result }
            }
            Ok(Err(error))
                if tool.effect() == Effect::NonIdempotentWrite && (error.in_doubt || in_doubt.into_inner()) =>
            {
                ToolResult { cause: error.cause.map(Into::into), ..outcome::unknown() }
            }
            Ok(Err(error)) => outcome::failed(error, limits.result_bytes),
            Err(stop) => stop.in_body(tool.effect()),
        };
        if tool.effect().is_write() {
            Box::pin(access.audit(Entry::about(AuditKind::WriteEnded, tool).detail(result.status.as_str()))).await;
        }
        Invoked { result, ran: Some(tool) }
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
