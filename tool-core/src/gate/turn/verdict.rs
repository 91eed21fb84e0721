//! A person's decision on the waiting calls, and who may take one.

use super::assess::Assessor;
use super::batch::{Batch, Slot, Stage};
use super::{ApprovalError, PendingCall};
use crate::conversation::{CallStatus, ToolCall, ToolResult};
use crate::gate::audit::{AuditKind, AuditRecord, Entry};
use crate::gate::call::cap;
use crate::gate::judge::Reason;
use crate::gate::{Access, Actor};
use crate::tool::ToolInfo;

/// One decision on all the calls that wait. It is taken whole or not at all.
///
/// ```
/// use tool_core::{Actor, Verdict};
///
/// let all_but_one = Verdict::approve(&Actor::admin("ops")).denying("call00002", "Refunded already.");
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verdict {
    pub(crate) by: Actor,
    /// The reason for denying the calls that `denied` does not name. Without one they are approved.
    otherwise: Option<String>,
    /// Ids, each with a reason.
    denied: Vec<(String, String)>,
}

impl Verdict {
    /// `approver` says yes.
    pub fn approve(approver: &Actor) -> Self {
        Self { by: approver.clone(), otherwise: None, denied: Vec::new() }
    }

    /// `approver` says no. The model is told `reason`.
    pub fn deny(approver: &Actor, reason: &str) -> Self {
        Self { otherwise: Some(reason.to_owned()), ..Self::approve(approver) }
    }

    /// Denies the call with this [id](PendingCall::id), and tells the model `reason`. The others are
    /// decided as before.
    #[must_use]
    pub fn denying(mut self, call: &str, reason: &str) -> Self {
        self.denied.push((call.to_owned(), reason.to_owned()));
        self
    }

    fn denial_of(&self, call: &PendingCall) -> Option<&str> {
        let own = self.denied.iter().find(|(id, _)| *id == call.id).map(|(_, reason)| reason);
        own.or(self.otherwise.as_ref()).map(String::as_str)
    }
}

impl Batch {
    /// Whether this decider may take this verdict. `Ok` says whether it approves any call.
    pub(crate) fn check(&self, verdict: &Verdict, access: &Access) -> Result<bool, ApprovalError> {
        if !verdict.by.oversees(access.actor().identity()) {
            return Err(ApprovalError::NotPending);
        }
        if let Some((id, _)) = verdict.denied.iter().find(|(id, _)| !self.waiting().any(|call| call.id == *id)) {
            return Err(ApprovalError::UnknownCall { id: id.clone() });
        }
        let (access, mut approves) = (&*access.current(), false);
        for slot in self.slots.iter().filter(|slot| slot.waiting().is_some_and(|it| verdict.denial_of(it).is_none())) {
            slot.check_may_use(&verdict.by, access, |tool| tool.effect().is_write() || tool.sends_to().is_some())?;
            if slot.needs_second_person(access) && slot.involves(&verdict.by, access) {
                return Err(ApprovalError::SecondPersonNeeded { tool: slot.call.name.clone() });
            }
            approves = true;
        }
        Ok(approves)
    }

    /// Takes a verdict, and returns the records of its denials. An approval is recorded when it is spent.
    #[must_use]
    pub(crate) fn apply(&mut self, verdict: &Verdict, access: &Access) -> Vec<AuditRecord> {
        let mut records = Vec::new();
        for slot in &mut self.slots {
            let Some(call) = slot.waiting() else { continue };
            slot.stage = match verdict.denial_of(call) {
                None => Stage::Approved(verdict.by.clone()),
                Some(reason) => {
                    let entry = Entry::new(AuditKind::ApprovalDenied, Some(&call.tool), call.class);
                    records.push(access.record_of(entry.by(&verdict.by)));
                    Stage::Done(denial(reason, &verdict.by, access))
                }
            };
        }
        records
    }

    /// Gives a waiting call other arguments, with which it waits again. An error changes nothing.
    pub(crate) async fn edit(
        &mut self,
        assessor: Assessor<'_>,
        editor: &Actor,
        id: &str,
        arguments: &str,
    ) -> Result<AuditRecord, ApprovalError> {
        let access = assessor.at.access;
        if !editor.oversees(access.actor().identity()) {
            return Err(ApprovalError::NotPending);
        }
        let slot = self.slots.iter_mut().find(|slot| slot.waiting().is_some_and(|call| call.id == id));
        let slot = slot.ok_or_else(|| ApprovalError::UnknownCall { id: id.to_owned() })?;
        // An editor picks the arguments and is shown their preview, which is a use of any tool.
        slot.check_may_use(editor, access, |_| true)?;
        let mut call = ToolCall::new(id, &slot.call.name, arguments);
        let stage = assessor.edited(&mut call, slot).await.map_err(|it| ApprovalError::InvalidEdit { why: it.text })?;
        let class = slot.waiting().map_or(assessor.at.seen.class(), PendingCall::class);
        (slot.call, slot.stage) = (call, stage);
        if !slot.editors.iter().any(|known| known.identity() == editor.identity()) {
            slot.editors.push(editor.clone());
        }
        Ok(access.record_of(Entry::new(AuditKind::Edited, Some(&slot.call.name), class).by(editor)))
    }
}

impl Slot {
    /// Fails if the tool is gone, or is one for which `matters` and that `approver` could not use themselves.
    fn check_may_use(
        &self,
        approver: &Actor,
        access: &Access,
        matters: fn(&ToolInfo) -> bool,
    ) -> Result<(), ApprovalError> {
        let name = || self.call.name.clone();
        let (_, tool) = access.find(&self.call.name).ok_or_else(|| ApprovalError::ToolChanged { tool: name() })?;
        if matters(tool) && !approver.may_use(tool) {
            Err(ApprovalError::NotPermitted { tool: name() })
        } else {
            Ok(())
        }
    }

    /// Whether it needed one when it began to wait, or its tool does now.
    pub(super) fn needs_second_person(&self, access: &Access) -> bool {
        self.waiting().is_some_and(|call| call.reason == Reason::SecondPerson)
            || access.find(&self.call.name).is_some_and(|(_, tool)| access.needs_second_person(tool))
    }
}

/// The model must not take another person's words for its user's.
fn denial(reason: &str, by: &Actor, access: &Access) -> ToolResult {
    let (who, whose) = match by.identity() == access.actor().identity() {
        true => ("A person denied this call, so it did not run.", "Their reason"),
        false => (
            "A person denied this call, so it did not run. That was an approver, not the user.",
            "The approver's reason",
        ),
    };
    let text = match reason.trim() {
        "" => who.to_owned(),
        reason => format!("{who} {whose}: {reason}"),
    };
    ToolResult::new(CallStatus::NotApproved, cap(text, access.gate.limits().result_bytes))
}
