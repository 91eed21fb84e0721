//! A tool that calls another.

use std::fmt::Display;

use serde::Serialize;

use super::contain::{Cancellation, catch, contain};
use super::cx::{Cx, Scope};
use super::handler::Loan;
use super::invoke::{Clearance, Invocation};
use super::review::{Review, Standpoint};
use crate::gate::audit::{AuditKind, Entry};
use crate::gate::judge::Ruling;
use crate::gate::{Access, Denial};
use crate::label::Label;
use crate::tool::{Question, Run, ToolError, ToolInfo};

impl<T: Run> Cx<'_, T> {
    /// Runs another registered tool, under the same gate and with the same context as the model's own calls.
    ///
    /// It fails, without running `other`, if the gate withholds it, if `T`'s label does not cover its label,
    /// if `other` serializes to arguments that a model's call could not have, or if the call would be refused or
    /// would wait. The arguments count as holding all that `T` knows.
    pub async fn call<Other: Run + Serialize>(&self, other: Other) -> Result<Other::Output, ToolError> {
        let (outer, inner) = (T::INFO, Other::INFO);
        let refusal =
            |why: &dyn Display| ToolError::new(format!("`{}` cannot call `{}`: {why}", outer.name(), inner.name()));
        let access = &*self.scope.access.current();
        let admitted = match access.admit(inner.name()) {
            Ok(admitted) => admitted,
            Err(denial) => {
                access.refuse(inner.name(), denial).await;
                return Err(refusal(&denial));
            }
        };
        let mut loan = Loan::<Other>(None);
        access.gate.toolbox().handlers.lend(admitted.index, &mut loan);
        // Another type may be registered under the same name.
        let app = loan.0.ok_or_else(|| refusal(&Denial::NotRegistered))?;
        let state = (*app).provide();

        let arguments = serde_json::to_string(&other).map_err(|error| refusal(&error))?;
        if let Err(error) = access.gate.toolbox().canonical(admitted.index, &arguments, access.gate.limits()) {
            access.audit(Entry::about(AuditKind::Denied, inner).detail("invalidArguments")).await;
            return Err(refusal(&error));
        }

        let seen = &self.scope.known_to(outer.label());
        let timeout = inner.timeout().unwrap_or(access.gate.limits().tool_timeout);
        let review = Review::new(state, Standpoint { access, seen });
        let answer = catch(|| other.__ask(Question::NeedsApproval, review).decision()).map_err(ToolError::new)?;
        let asks = match answer.map(|answer| contain(answer, timeout, Cancellation::default())) {
            Some(answer) => answer.await.map_err(ToolError::new)?,
            None => false,
        };
        if let Some((detail, why)) = access.objection_to_nested(outer, inner, seen, asks, self.scope.depth) {
            access.audit(Entry::about(AuditKind::Denied, inner).detail(detail)).await;
            return Err(refusal(&why));
        }
        // A sub-agent's answer would come up to this tool's sink under a label that does not cover it.
        let parent = self.scope.call.parent.filter(|_| outer.sends_to().is_none());
        let call = &Invocation { name: inner.name(), seen, clearance: Clearance::None, parent, ..*self.scope.call };
        access.record_start(admitted, call, asks).await.map_err(|_| refusal(&"it was withdrawn meanwhile"))?;
        if call.cancellation.is_requested() {
            return Err(refusal(&"the run was stopped"));
        }

        let scope = &Scope { access, call, depth: self.scope.depth + 1, ..*self.scope };
        let body = Box::pin(async move { other.call(Cx::new(state, scope)).await });
        // Cancelling the outer call drops this one with it.
        contain(body, timeout, Cancellation::default()).await.map_err(ToolError::new)?
    }
}

impl Access {
    /// The word for the audit trail, and the reason for the application.
    fn objection_to_nested(
        &self,
        outer: &ToolInfo,
        inner: &ToolInfo,
        seen: &Label,
        asks: bool,
        depth: usize,
    ) -> Option<(&'static str, String)> {
        Some(match self.judge(inner, seen, asks) {
            _ if inner.class().is_above(outer.class()) => ("aboveCaller", "its class is higher".to_owned()),
            _ if !outer.label().covers(inner.label()) => {
                ("aboveCaller", format!("its label ({}) is not covered by ({})", inner.label(), outer.label()))
            }
            Ruling::Leaks(leak) => (leak.as_str(), leak.to_string()),
            Ruling::Waits(_) => ("needsApproval", "it needs approval".to_owned()),
            Ruling::Runs if depth >= self.gate.limits().nested_calls => {
                ("nestedTooDeeply", "tools are nested too deeply".to_owned())
            }
            Ruling::Runs => return None,
        })
    }
}
