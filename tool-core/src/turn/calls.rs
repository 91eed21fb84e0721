//! The calls of one reply: accepting them, asking about them, and ending those that will not run.

use serde::{Deserialize, Serialize};

use super::assess::{Assessor, SeenLabel};
use super::grants::Grants;
use super::own_tools::OwnTool;
use super::pending::PendingCall;
use super::slot::{Fate, Place, Proposal, Slot, Stage};
use crate::call::{Cancellation, Refusal, interrupted, never_started};
use crate::conversation::{Aside, CallStatus, ConversationClass, Reply, ToolResult};
use crate::gate::audit::{AuditEntry, AuditKind, AuditRecord};
use crate::gate::{Access, Actor, Offer, Reason};
use crate::label::DataClass;
use crate::tool::Effect;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Calls {
    /// It owns the calls as the model wrote them. A store keeps it with the transcript.
    #[serde(skip)]
    pub(crate) reply: Reply,
    /// What the model had seen when it wrote the calls. They are judged by this, and not by each other's results.
    pub(crate) seen: ConversationClass,
    /// One for each call of the reply.
    pub(crate) slots: Vec<Slot>,
    /// The audit records of the changes since the last commit, which go with the next.
    #[serde(skip)]
    pub(crate) records: Vec<AuditRecord>,
}

/// What a reply's calls can draw on, beside the tools that were offered.
#[derive(Clone, Copy, Default)]
pub(crate) struct Means<'a> {
    pub(crate) grants: Option<&'a Grants>,
    /// Where handles mean something, what they stand for.
    pub(crate) aside: Option<&'a Aside>,
    pub(crate) own_tools: &'a [OwnTool],
}

impl Calls {
    /// A reply's calls, none of which has been looked at. Their ids must be unique.
    pub(super) fn unassessed(reply: Reply, seen: ConversationClass, round: u32) -> Self {
        let slots = (0..reply.calls.len()).map(|index| Slot::new(Place { round, index }, Stage::Free)).collect();
        Self { reply, seen, slots, records: Vec::new() }
    }

    /// Finds out whether any call of `reply` needs a person, before any of them runs. It spends nothing.
    pub(crate) async fn accept(
        offer: &Offer,
        reply: Reply,
        round: u32,
        means: Means<'_>,
        cancellation: Cancellation<'_>,
    ) -> Self {
        let mut calls = Self::unassessed(reply, offer.seen.clone(), round);
        let seen = SeenLabel::of(&offer.seen);
        let assessor = Assessor::new(&offer.access, &seen, cancellation);
        let most = offer.access.gate.limits().calls_per_turn;
        // The copies count ahead, so that a reply with more calls than rules and grants release asks at once.
        let (mut tally, mut grants) = (offer.seen.unattended.clone(), means.grants.cloned().unwrap_or_default());
        for (slot, call) in calls.slots.iter_mut().zip(&calls.reply.calls) {
            if slot.place.index >= most {
                let text = format!(
                    "Not run: one reply may make {most} calls at most. Make this one again if it is still needed."
                );
                slot.end(Fate::Unreleased, ToolResult::new(CallStatus::NotRun, text));
                continue;
            }
            slot.own_tool = means.own_tools.iter().copied().find(|tool| tool.name(&offer.access.gate) == call.name);
            if slot.own_tool.is_none()
                && means.aside.is_none_or(|aside| slot.expand(call, aside, &offer.access))
                && let Some(examined) = assessor.assess(slot, call, (&tally, &grants), &mut calls.records).await
                && let Stage::Released(release) = &slot.stage
            {
                grants.spend(release, examined.tool().effect(), &mut tally);
            }
        }
        calls
    }

    /// Expands the handles of a stored turn again. A proposal has its values already.
    #[cfg(feature = "runtime")]
    pub(crate) fn expand_again(&mut self, aside: &Aside, access: &Access) {
        for (slot, call) in self.slots.iter_mut().zip(&self.reply.calls) {
            if slot.result().is_none()
                && slot.proposals.is_empty()
                && slot.expansion.as_ref().is_some_and(|it| it.json.is_none())
            {
                slot.expand(call, aside, access);
            }
        }
    }

    /// Gives a call of one of the library's own tools its result, and records the call.
    pub(crate) fn end_own(&mut self, index: usize, result: ToolResult, access: &Access) {
        let (slot, name) = (&mut self.slots[index], self.reply.calls[index].name());
        self.records
            .extend(slot.record_of(access, AuditEntry::new(AuditKind::Called, Some(name), DataClass::PublicContent)));
        slot.end(Fate::Unreleased, result);
    }

    pub(crate) fn waits(&self) -> bool {
        self.slots.iter().any(Slot::waits)
    }

    /// The calls that wait, as an approver sees them.
    pub(crate) fn waiting(&self) -> impl Iterator<Item = PendingCall> {
        self.slots.iter().filter_map(PendingCall::of)
    }

    /// Prepares the question for a person: records each new request, and gets the previews of all that a
    /// decision would set off.
    pub(crate) async fn ask(&mut self, access: &Access, cancellation: Cancellation<'_>) {
        let seen = SeenLabel::of(&self.seen);
        let assessor = Assessor::new(access, &seen, cancellation);
        for slot in &mut self.slots {
            let is_new_request = match &mut slot.stage {
                Stage::Waiting { is_asked, .. } => !std::mem::replace(is_asked, true),
                Stage::Released(_) => false,
                Stage::Free | Stage::Started { .. } | Stage::Done { .. } => continue,
            };
            let is_unseen = !slot.waits() && slot.proposal().is_some_and(|it| it.preview.is_none() && !it.is_stored);
            let assessor = assessor.at(slot);
            if let Some(proposal) = slot.proposals.last_mut().filter(|_| is_new_request || is_unseen) {
                assessor.preview(proposal).await;
            }
            if is_new_request {
                self.records.extend(slot.record(access, AuditKind::ApprovalRequested, None, None));
            }
        }
    }

    /// Has the call at `index` wait again, because its release no longer holds. `why` is for the trail.
    #[cfg_attr(not(feature = "runtime"), expect(dead_code))]
    pub(crate) fn lapse(&mut self, index: usize, why: &str, access: &Access) {
        let seen = SeenLabel::of(&self.seen);
        let assessor = Assessor::new(access, &seen, Cancellation::default());
        let slot = &mut self.slots[index];
        let Some(old) = slot.proposals.last() else { return };
        // The tool may have changed, so the approver is shown what today's tool makes of the arguments.
        let examined = assessor.examine(&old.tool, &old.arguments);
        match examined.and_then(|it| assessor.propose(&it, &old.id, &old.arguments, old.editor.as_ref())) {
            Ok(proposal) => {
                if !slot.waits() {
                    self.records.extend(slot.record(access, AuditKind::Lapsed, None, Some(why)));
                }
                let hidden_parts = slot.proposals.pop().map(|old| old.hidden_parts).unwrap_or_default();
                slot.proposals.push(Proposal { hidden_parts, ..proposal });
                slot.wait_for(Reason::Lapsed, None);
            }
            Err(refusal) => assessor.refuse(slot, refusal, &mut self.records),
        }
    }

    /// Ends the waiting calls, where there is nobody to ask. `why` is for the trail, and `text` for the model.
    pub(crate) fn refuse_waiting(&mut self, access: &Access, why: &'static str, text: Option<&str>) {
        let seen = SeenLabel::of(&self.seen);
        let assessor = Assessor::new(access, &seen, Cancellation::default());
        for (slot, call) in self.slots.iter_mut().zip(&self.reply.calls).filter(|(slot, _)| slot.waits()) {
            let tool = access.find(&call.name).map(|(_, tool)| tool);
            assessor.refuse(slot, Refusal::unreleased(tool, why, text), &mut self.records);
        }
    }

    /// Ends every call that has no result, in the name of `by`. `why` is for the trail, and `result` is what a
    /// call that never began gets.
    pub(crate) fn call_off(&mut self, access: &Access, by: &Actor, why: &str, result: &ToolResult) {
        for slot in self.slots.iter_mut().filter(|slot| slot.result().is_none()) {
            let effect = slot.proposal().map_or(Effect::ReadOnly, |proposal| proposal.effect);
            let may_have_run = slot.doubtful_tries > 0 || matches!(slot.stage, Stage::Started { .. });
            match slot.open_release().cloned() {
                Some(release) if may_have_run && effect.is_write() => {
                    slot.end(Fate::Unknown { release }, interrupted(Effect::NonIdempotentWrite))
                }
                Some(release) => {
                    self.records.extend(slot.record(access, AuditKind::CalledOff, Some(by), Some(why)));
                    slot.end(Fate::CalledOff { release, by: Some(by.clone()), why: why.to_owned() }, result.clone());
                }
                None if slot.waits() => {
                    self.records.extend(slot.record(access, AuditKind::Withdrawn, Some(by), None));
                    slot.end(Fate::Withdrawn { by: by.clone() }, result.clone());
                }
                None => slot.end(Fate::Unreleased, result.clone()),
            }
        }
    }

    /// One result per call, in the calls' order.
    pub(crate) fn take_results(&mut self) -> Vec<ToolResult> {
        let take = |slot: &mut Slot| match &mut slot.stage {
            Stage::Done { result, .. } => std::mem::replace(result, ToolResult::new(result.status(), "")),
            _ => never_started(),
        };
        self.slots.iter_mut().map(take).collect()
    }
}
