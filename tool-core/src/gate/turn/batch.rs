//! The calls of one reply, and how far each has got. A suspended run stores this.

use serde::{Deserialize, Serialize};

use super::PendingCall;
use crate::conversation::{CallStatus, ToolCall, ToolResult};
use crate::gate::audit::{AuditKind, Entry};
use crate::gate::call::{Cancellation, cap, catch, contain, interrupted, never_started};
use crate::gate::{Access, Actor};
use crate::label::DataClass;
use crate::tool::Effect;

/// Calls are known by position, never by the ids that a model gave them.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Batch {
    pub(crate) slots: Vec<Slot>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Slot {
    /// For a call that needed approval, its arguments are the ones shown.
    pub(crate) call: ToolCall,
    pub(crate) stage: Stage,
}

/// A call only ever moves down this list.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Stage {
    Waiting(PendingCall),
    Approved(Actor),
    /// Needs no approval.
    Ready,
    /// Its approval is spent, and it may have run.
    Started(Effect),
    Done(ToolResult),
}

impl Batch {
    /// Asks the gate about each call and decodes it, running none.
    pub(super) async fn review(access: &Access, calls: Vec<ToolCall>, cancellation: Cancellation<'_>) -> Self {
        let most = access.gate.limits().calls_per_turn;
        let mut slots = Vec::with_capacity(calls.len());
        for mut call in calls {
            let stage = if slots.len() < most {
                review(access, &call, cancellation).await
            } else {
                let text = format!(
                    "Not run: one reply may make {most} calls at most. Make this one again if it is still needed."
                );
                Stage::Done(ToolResult::new(CallStatus::NotRun, text))
            };
            if let Stage::Waiting(pending) = &stage {
                call.arguments.clone_from(&pending.arguments);
            }
            slots.push(Slot { call, stage });
        }
        Self { slots }
    }

    pub(crate) fn waiting(&self) -> impl Iterator<Item = &PendingCall> {
        self.slots.iter().filter_map(|slot| match &slot.stage {
            Stage::Waiting(call) => Some(call),
            _ => None,
        })
    }

    pub(crate) fn release(&mut self, approver: &Actor) {
        for slot in self.slots.iter_mut().filter(|slot| matches!(slot.stage, Stage::Waiting(_))) {
            slot.stage = Stage::Approved(approver.clone());
        }
    }

    pub(crate) fn deny(&mut self, access: &Access, reason: &str) -> Denied {
        let text = match reason.trim() {
            "" => "A person denied this call, so it did not run.".to_owned(),
            reason => format!("A person denied this call, so it did not run. Their reason: {reason}"),
        };
        let result = ToolResult::new(CallStatus::NotApproved, cap(text, access.gate.limits().result_bytes));
        let denied = self.waiting().map(|call| (call.tool.clone(), call.class)).collect();
        for slot in self.slots.iter_mut().filter(|slot| matches!(slot.stage, Stage::Waiting(_))) {
            slot.stage = Stage::Done(result.clone());
        }
        Denied(denied)
    }

    /// One result per call, whatever became of it.
    pub(crate) fn into_results(self) -> Vec<ToolResult> {
        let result = |slot: Slot| match slot.stage {
            Stage::Done(result) => result,
            Stage::Started(effect) => interrupted(effect),
            Stage::Waiting(_) | Stage::Approved(_) | Stage::Ready => never_started(),
        };
        self.slots.into_iter().map(result).collect()
    }
}

/// The calls that a denial hit. They are recorded once the denial is certain to stand.
#[must_use]
pub(crate) struct Denied(Vec<(String, DataClass)>);

impl Denied {
    pub(crate) async fn record(self, access: &Access, approver: &Actor) {
        for (tool, class) in &self.0 {
            access.audit(Entry::new(AuditKind::ApprovalDenied, Some(tool), *class).by(approver)).await;
        }
    }
}

async fn review(access: &Access, call: &ToolCall, cancellation: Cancellation<'_>) -> Stage {
    let admitted = match access.admit(&call.name) {
        Ok(admitted) => admitted,
        Err(denial) => return Stage::Done(access.refuse(&call.name, denial).await),
    };
    let (tool, limits) = (admitted.tool, access.gate.limits());
    let (arguments, preview) = match catch(|| access.gate.toolbox().review(admitted.index, &call.arguments, access)) {
        Ok(Ok(Some(shown))) => shown,
        Ok(Ok(None)) => return Stage::Ready,
        Ok(Err(invalid)) => return Stage::Done(invalid.into()),
        Err(panic) => return Stage::Done(panic.before_body()),
    };
    // A preview is a courtesy: if it fails, the approver still has the arguments.
    let preview = contain(preview, tool.timeout().unwrap_or(limits.tool_timeout), cancellation).await;
    access.audit(Entry::about(AuditKind::ApprovalRequested, tool)).await;
    Stage::Waiting(PendingCall {
        tool: tool.name().to_owned(),
        class: tool.class(),
        effect: tool.effect(),
        arguments,
        preview: preview.ok().flatten().map(|preview| cap(preview, limits.result_bytes)),
    })
}
