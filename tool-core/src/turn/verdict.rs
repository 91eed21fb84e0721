//! A person's decision on the waiting calls, and who may take one.

use super::assess::{Assessor, SeenLabel};
use super::calls::Calls;
use super::grant::Grant;
use super::refusal::ApprovalError;
use super::slot::{Fate, Slot, Stage};
use crate::call::{Cancellation, Release, cap};
use crate::conversation::{CallStatus, ToolResult};
use crate::gate::audit::AuditKind;
use crate::gate::{Access, Actor, Reason};
use crate::tool::ToolInfo;

/// The most of a denial's reason that a receipt keeps.
const RECEIPT_REASON_BYTES: usize = 2000;

/// How often one call can be edited. A receipt keeps every edit.
const MOST_EDITS: usize = 32;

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
    pub(crate) grants: Vec<Grant>,
    /// Whether the caller gave it at the other end of their own connection, and so may be anonymous.
    is_in_person: bool,
}

impl Verdict {
    /// `approver` says yes.
    pub fn approve(approver: &Actor) -> Self {
        Self { by: approver.clone(), otherwise: None, denied: Vec::new(), grants: Vec::new(), is_in_person: false }
    }

    /// `approver` says no. The model is told `reason`.
    pub fn deny(approver: &Actor, reason: &str) -> Self {
        Self { otherwise: Some(reason.to_owned()), ..Self::approve(approver) }
    }

    /// Denies the call with this [id](crate::PendingCall::id), and tells the model `reason`. The others are
    /// decided as before.
    #[must_use]
    pub fn denying(mut self, call: &str, reason: &str) -> Self {
        self.denied.push((call.to_owned(), reason.to_owned()));
        self
    }

    /// Also releases later calls, in the approver's name. The grant must cover a call that this verdict approves,
    /// which does not count against it. Show the approver its [`warning`](Grant::warning) first.
    #[must_use]
    pub fn and_grant(mut self, grant: Grant) -> Self {
        self.grants.push(grant);
        self
    }

    #[cfg(feature = "mcp")]
    pub(super) fn in_person(caller: &Actor, answer: Result<(), &str>) -> Self {
        Self { otherwise: answer.err().map(str::to_owned), is_in_person: true, ..Self::approve(caller) }
    }

    fn denial_of(&self, slot: &Slot) -> Option<&str> {
        let own = self.denied.iter().find(|(id, _)| slot.waits_as(id)).map(|(_, reason)| reason);
        own.or(self.otherwise.as_ref()).map(String::as_str)
    }
}

impl Calls {
    /// The waiting calls that `verdict` says yes to.
    pub(crate) fn approved_by<'a>(&'a self, verdict: &'a Verdict) -> impl Iterator<Item = &'a Slot> + Clone {
        self.slots.iter().filter(|slot| slot.waits() && verdict.denial_of(slot).is_none())
    }

    /// Whether this person may take this verdict.
    pub(crate) fn check(&self, verdict: &Verdict, access: &Access) -> Result<(), ApprovalError> {
        if !verdict.is_in_person && !verdict.by.oversees(access.actor().identity()) {
            return Err(ApprovalError::NotPending);
        }
        if let Some((id, _)) = verdict.denied.iter().find(|(id, _)| !self.slots.iter().any(|slot| slot.waits_as(id))) {
            return Err(ApprovalError::UnknownCall { id: id.clone() });
        }
        self.approved_by(verdict).try_for_each(|slot| slot.may_release(&verdict.by, access))
    }

    /// Takes a verdict, and records each approval and denial. An error changes nothing.
    pub(crate) fn decide(&mut self, verdict: &Verdict, access: &Access) -> Result<(), ApprovalError> {
        self.check(verdict, access)?;
        let by = &verdict.by;
        for slot in self.slots.iter_mut().filter(|slot| slot.waits()) {
            if let Some(reason) = verdict.denial_of(slot) {
                self.records.extend(slot.record(access, AuditKind::ApprovalDenied, Some(by), None));
                let fate = Fate::Denied { by: by.clone(), reason: cap(reason.trim().to_owned(), RECEIPT_REASON_BYTES) };
                slot.end(fate, denial(&slot.conceal(reason), by, access));
            } else {
                self.records.extend(slot.record(access, AuditKind::Approved, Some(by), None));
                let is_second = !slot.involves(by, access.actor());
                slot.stage = Stage::Released(Release::Person { by: by.without_rights(), is_second });
            }
        }
        Ok(())
    }

    /// Gives a waiting call other arguments, with which it waits again, whatever they are. An error changes nothing.
    pub(crate) async fn edit(
        &mut self,
        editor: &Actor,
        id: &str,
        arguments: &str,
        access: &Access,
        cancellation: Cancellation<'_>,
    ) -> Result<(), ApprovalError> {
        if !editor.oversees(access.actor().identity()) {
            return Err(ApprovalError::NotPending);
        }
        let slot = self.slots.iter_mut().find(|slot| slot.waits_as(id));
        let slot = slot.ok_or_else(|| ApprovalError::UnknownCall { id: id.to_owned() })?;
        let tool = slot.may_edit(editor, access)?;
        let seen = SeenLabel::of(&self.seen);
        let assessor = Assessor::new(access, &seen, cancellation).at(slot);
        let invalid = |refusal: crate::call::Refusal| ApprovalError::InvalidEdit {
            why: refusal.into_result(&access.current()).text,
        };
        let mut examined = assessor.examine(tool.name(), arguments).map_err(invalid)?;
        examined.can_be_sent().await.map_err(invalid)?;
        let mut proposal =
            assessor.propose(&examined, id, arguments, Some(&editor.without_rights())).map_err(invalid)?;
        let parts = slot.proposals.first().into_iter().flat_map(|first| &first.hidden_parts);
        proposal.hidden_parts =
            parts.filter(|part| proposal.arguments.contains(&part.text_in_json())).cloned().collect();
        slot.needs_second_person |= examined.needs_second_person().await;
        assessor.preview(&mut proposal).await;
        slot.proposals.push(proposal);
        let reason = if slot.needs_second_person { Reason::SecondPerson } else { Reason::Edited };
        slot.stage = Stage::Waiting { reason, near_miss: None, is_asked: true };
        self.records.extend(slot.record(access, AuditKind::Edited, Some(editor), None));
        Ok(())
    }
}

impl Slot {
    fn waits_as(&self, id: &str) -> bool {
        self.waits() && self.proposal().is_some_and(|proposal| proposal.id == id)
    }

    /// Whether `by` may release this call. They must be permitted each write or sink that it sets off.
    pub(crate) fn may_release(&self, by: &Actor, access: &Access) -> Result<(), ApprovalError> {
        let tool = self.tool(access)?;
        let mut acting =
            tool.calls().iter().copied().chain([tool]).filter(|it| it.effect().is_write() || it.sends_to().is_some());
        if let Some(forbidden) = acting.find(|it| !by.may_use(it)) {
            return Err(ApprovalError::NotPermitted { tool: forbidden.name().to_owned() });
        }
        if (self.needs_second_person || access.current().needs_second_person(tool)) && self.involves(by, access.actor())
        {
            return Err(ApprovalError::SecondPersonNeeded { tool: tool.name().to_owned() });
        }
        Ok(())
    }

    /// An editor picks the arguments and is shown their preview, which is a use of any tool.
    pub(crate) fn may_edit(&self, editor: &Actor, access: &Access) -> Result<&'static ToolInfo, ApprovalError> {
        let tool = self.tool(access)?;
        if !editor.may_use(tool) {
            Err(ApprovalError::NotPermitted { tool: tool.name().to_owned() })
        } else if self.doubtful_tries > 0 {
            Err(ApprovalError::InvalidEdit { why: "a try with these arguments may have taken effect".to_owned() })
        } else if self.proposals.len() > MOST_EDITS {
            Err(ApprovalError::InvalidEdit { why: format!("a call can be edited {MOST_EDITS} times at most") })
        } else {
            Ok(tool)
        }
    }

    fn tool(&self, access: &Access) -> Result<&'static ToolInfo, ApprovalError> {
        let name = self.proposal().map_or("", |proposal| &proposal.tool);
        access.find(name).map(|(_, tool)| tool).ok_or_else(|| ApprovalError::ToolChanged { tool: name.to_owned() })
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
