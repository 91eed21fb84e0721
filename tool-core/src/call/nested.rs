//! A tool that calls another: from its body, or from one of its hooks.

use std::fmt::Display;
use std::sync::atomic::Ordering::Relaxed;

use serde::Serialize;

use super::contain::{Cancellation, contain};
use super::cx::Cx;
use super::examine::Examined;
use super::handler::{Loan, handlers};
use super::outcome::Refusal;
use super::permit::{Hiding, Permit, Release};
use super::review::Review;
use super::scope::{Effects, Scope, Surroundings};
use crate::conversation::{CallStatus, ConversationClass};
use crate::gate::audit::{AuditEntry, AuditKind};
use crate::gate::{Access, Denial, Need};
use crate::label::Label;
use crate::tool::{Effect, Extent, Run, ToolError, ToolInfo};

impl<T: Run> Cx<'_, T> {
    /// Runs another registered tool, under the same gate and with the same context as the model's own calls.
    ///
    /// It fails, without running `other`, if the gate withholds it, if `T`'s label does not cover its label,
    /// if `other` serializes to arguments that a model's call could not have, or if the call would be refused or
    /// would wait. The arguments count as holding all that `T` knows.
    ///
    /// A write that `T` lists in `calls(…)` runs under `T`'s own release, if a grant could have released it. Should
    /// `T` then fail, its outcome is unknown.
    pub async fn call<Other: Run + Serialize>(&self, other: Other) -> Result<Other::Output, ToolError> {
        let scope = self.scope();
        let outer = Outer {
            access: scope.access(),
            tool: T::INFO,
            known: scope.known(),
            depth: scope.depth,
            body: Some(scope),
        };
        outer.call(other).await
    }
}

impl<T: Run> Review<'_, T> {
    /// Runs a read that needs no release, as [`Cx::call`] would: for a preview that shows what a write replaces.
    pub async fn call<Other: Run + Serialize>(&self, other: Other) -> Result<Other::Output, ToolError> {
        let known = self.label().join(T::INFO.label());
        Outer { access: self.at.access, tool: T::INFO, known, depth: self.at.depth, body: None }.call(other).await
    }
}

/// The call that makes another.
struct Outer<'a> {
    access: &'a Access,
    tool: &'static ToolInfo,
    /// The label of all that it may put into the arguments.
    known: Label,
    depth: usize,
    /// There is none for a hook.
    body: Option<&'a Scope<'a>>,
}

impl Outer<'_> {
    async fn call<Other: Run + Serialize>(&self, other: Other) -> Result<Other::Output, ToolError> {
        let inner = Other::INFO;
        let refusal =
            |why: &dyn Display| ToolError::new(format!("`{}` cannot call `{}`: {why}", self.tool.name(), inner.name()));
        let mut loan = Loan::<Other>(None);
        if let Some((index, _)) = self.access.find(inner.name()) {
            handlers(&self.access.gate).lend(index, &mut loan);
        }
        let arguments = serde_json::to_string(&other).map_err(|error| refusal(&error))?;
        let permit = Box::pin(self.permit(inner, &arguments, loan.0.is_some())).await.map_err(|why| refusal(&why))?;
        let app = loan.0.ok_or_else(|| refusal(&Denial::NotRegistered))?;
        let state = (*app).provide();

        let (no_effects, number) = (Effects::default(), self.body.map(|body| body.nested_calls.fetch_add(1, Relaxed)));
        let effects = self.body.map_or(&no_effects, |body| body.effects);
        let around = Surroundings {
            progress: self.body.map_or(&drop, |body| body.around.progress),
            // A sub-agent's answer would come up to this tool's sink under a label that does not cover it.
            parent: self.body.and_then(Scope::parent).filter(|_| self.tool.sends_to().is_none()),
            // Cancelling the outer call drops this one with it.
            cancellation: self.body.map(|body| body.around.cancellation).unwrap_or_default(),
            idempotency_key: &|| Some(format!("{}-{}", self.body?.idempotency_key(), number?)),
            offloads: false,
            keeps: false,
        };
        let is_write = inner.effect().is_write();
        effects.inner_writes.fetch_add(is_write.into(), Relaxed);
        let scope = &Scope::new(permit, &arguments, around, effects, self.depth + 1);
        let body = Box::pin(async move { other.call(Cx::new(state, scope)).await });
        let timeout = inner.timeout().unwrap_or(self.access.gate.limits().tool_timeout);
        let stopped = if is_write { ToolError::outcome_unknown } else { ToolError::new };
        let mut ended = contain(body, timeout, Cancellation::default()).await.unwrap_or_else(|stop| Err(stopped(stop)));
        let status = match &mut ended {
            Ok(_) => CallStatus::Ok,
            Err(error) if error.0.extent == Extent::Unknown => {
                effects.has_unknown_write.fetch_or(inner.effect() == Effect::NonIdempotentWrite, Relaxed);
                CallStatus::OutcomeUnknown
            }
            Err(error) => {
                // The outer tool may pass this error on after a change of its own, which must not be made again.
                error.0.extent = Extent::Failed;
                effects.inner_writes.fetch_sub(is_write.into(), Relaxed);
                CallStatus::Failed
            }
        };
        if is_write {
            self.access.audit(AuditEntry::about(AuditKind::WriteEnded, inner).detail(status.as_str())).await;
        }
        ended
    }

    /// Judges the inner call, and records its start. `is_registered` is false if another type has its name.
    async fn permit(
        &self,
        inner: &'static ToolInfo,
        arguments: &str,
        is_registered: bool,
    ) -> Result<Permit<'_>, String> {
        let (release, is_observed) = match self.judge(inner, arguments, is_registered).await {
            Ok(judged) => judged,
            Err(refusal) => {
                self.access.audit(AuditEntry::about(AuditKind::Denied, inner).detail(refusal.why())).await;
                return Err(refusal.to_string());
            }
        };
        let entry = |kind| AuditEntry::about(kind, inner);
        let released =
            release.as_ref().and_then(Release::unattended_word).map(|word| entry(AuditKind::Released).detail(word));
        let entries = [released, is_observed.then(|| entry(AuditKind::CallObserved)), Some(entry(AuditKind::Called))];
        let records = entries.into_iter().flatten().filter(|_| self.access.gate.keeps_trail());
        let records: Vec<_> = records.map(|entry| self.access.record_of(entry)).collect();
        if self.access.gate.record(&records).await.is_err() && inner.effect().is_write() {
            return Err("it could not be recorded".to_owned());
        }
        if self.body.is_some_and(|body| body.around.cancellation.is_requested()) {
            return Err("the run was stopped".to_owned());
        }
        let permit = |returned: &mut ConversationClass| {
            Permit::new(self.access, inner, &self.known, release.as_ref(), Hiding::Nothing, returned)
        };
        let permit =
            self.body.map_or_else(|| permit(&mut ConversationClass::new()), |body| permit(&mut body.returned()));
        permit.ok_or_else(|| "it was withdrawn meanwhile".to_owned())
    }

    /// The release that the inner call runs under, and whether it is offered only because the policy observes.
    async fn judge(
        &self,
        inner: &'static ToolInfo,
        arguments: &str,
        is_registered: bool,
    ) -> Result<(Option<Release>, bool), Refusal> {
        let refused = |word, why: &str| Err(Refusal::unreleased(Some(inner), word, Some(why)));
        let denial =
            self.access.current().decide(inner.name()).denial().or((!is_registered).then_some(Denial::NotRegistered));
        if let Some(denial) = denial {
            return Err(Refusal::withheld(self.access, Some(inner), denial));
        } else if inner.class().is_above(self.tool.class()) {
            return refused("aboveCaller", "its class is higher");
        } else if !self.tool.label().covers(inner.label()) {
            return refused(
                "aboveCaller",
                &format!("its label ({}) is not covered by ({})", inner.label(), self.tool.label()),
            );
        } else if self.depth >= self.access.gate.limits().nested_calls {
            return refused("nestedTooDeeply", "tools are nested too deeply");
        }
        let mut examined = Examined::new(self.access, inner.name(), arguments, &self.known, Cancellation::default())?;
        examined.depth = self.depth + 1;
        let is_listed = self.tool.calls().iter().any(|listed| listed.name() == inner.name());
        let release = match examined.need().await? {
            Need::Nothing => None,
            Need::Release { .. } if is_listed && self.body.is_some_and(|body| body.permit.is_released()) => {
                Some(Release::Compound)
            }
            _ => return refused("needsApproval", "it needs approval"),
        };
        Ok((release, examined.is_only_observed()))
    }
}
