//! Finds out what each call needs before it may run, and who or what gives that. No body runs here.

use super::batch::{Batch, Slot, Stage, Unattended};
use super::{Grant, PendingCall};
use crate::conversation::{CallStatus, Tally, ToolCall, ToolResult};
use crate::gate::call::{Admitted, Cancellation, Decoded, Standpoint};
use crate::gate::judge::{Reason, Ruling};
use crate::tool::ToolInfo;

#[derive(Clone, Copy)]
pub(crate) struct Assessor<'a> {
    pub(crate) at: Standpoint<'a>,
    /// Cuts rules and previews short.
    pub(crate) cancellation: Cancellation<'a>,
    /// Whether anyone will be shown the calls that wait.
    pub(crate) previews: bool,
}

/// A call that the gate admits, with valid arguments that may go where its tool sends them.
struct Judged<'a> {
    admitted: Admitted,
    decoded: Decoded<'a>,
    /// Why it needs a release, if it does.
    waits: Option<Reason>,
}

impl<'a> Assessor<'a> {
    /// Assesses the calls of one reply, and takes the grants that they use out of `grants`.
    pub(crate) async fn assess(self, calls: Vec<ToolCall>, tally: &Tally, grants: &mut Vec<Grant>) -> Batch {
        let most = self.at.access.gate.limits().calls_per_turn;
        // Counts ahead, so that a reply with more writes than rules may release asks before any has run.
        let mut tally = tally.clone();
        let mut slots = Vec::with_capacity(calls.len());
        for mut call in calls {
            let stage = if slots.len() < most {
                self.first_stage(&mut call, &mut tally, grants).await.unwrap_or_else(Stage::Done)
            } else {
                let text = format!(
                    "Not run: one reply may make {most} calls at most. Make this one again if it is still needed."
                );
                Stage::Done(ToolResult::new(CallStatus::NotRun, text))
            };
            slots.push(Slot::new(call, stage));
        }
        Batch { slots }
    }

    async fn first_stage(
        self,
        call: &mut ToolCall,
        tally: &mut Tally,
        grants: &mut Vec<Grant>,
    ) -> Result<Stage, ToolResult> {
        let mut judged = self.judge(call).await?;
        let tool = judged.admitted.tool;
        // A sink's call uses up its grant even if it needs none, or injected text could use the grant later.
        let may_use_grant = judged.waits.map_or(tool.sends_to().is_some(), Reason::allows_unattended)
            && grants.iter().any(|grant| grant.tool() == tool.name());
        if judged.waits.is_none() && !may_use_grant {
            return Ok(Stage::Ready);
        }
        self.make_canonical(call, judged.admitted)?;
        if may_use_grant && Grant::take_covering(grants, self.at, judged.admitted, &call.arguments) {
            return Ok(Stage::Unattended(Unattended::Grant));
        }
        Ok(self.by_rule_or_person(call, &mut judged, tally).await)
    }

    /// Whether a call's release must be [confirmed](Self::confirm) just before it starts.
    pub(super) fn must_confirm(self, slot: &Slot) -> bool {
        let access = self.at.access;
        match &slot.stage {
            Stage::Unattended(_) => true,
            // The policy, or the tool's `second_person_if`, may have come to demand a second person since.
            Stage::Approved(approver) => {
                slot.involves(approver, access)
                    && access.find(&slot.call.name).is_some_and(|(_, tool)| access.may_need_second_person(tool))
            }
            _ => false,
        }
    }

    /// Assesses a released call again, and counts its release if that is a rule's.
    pub(super) async fn confirm(self, slot: &mut Slot, tally: &mut Tally, after_unknown: bool) {
        let by_grant = matches!(slot.stage, Stage::Unattended(Unattended::Grant));
        let by_person = matches!(slot.stage, Stage::Approved(_));
        slot.stage = match self.judge(&slot.call).await {
            Err(refusal) => Stage::Done(refusal),
            Ok(judged) if by_person && judged.waits != Some(Reason::SecondPerson) => return,
            Ok(mut judged) if by_grant => match judged.waits {
                Some(reason) if !reason.allows_unattended() => self.wait(&slot.call, &mut judged, reason).await,
                Some(_) if after_unknown => self.wait(&slot.call, &mut judged, Reason::OutcomeUnknown).await,
                _ => return,
            },
            Ok(mut judged) => self.by_rule_or_person(&slot.call, &mut judged, tally).await,
        };
    }

    /// The stage of a call with an approver's arguments. It waits, whatever they are, and a second person who was
    /// needed before still is.
    pub(super) async fn edited(self, call: &mut ToolCall, before: &Slot) -> Result<Stage, ToolResult> {
        let mut judged = self.judge(call).await?;
        self.make_canonical(call, judged.admitted)?;
        let second_person = judged.waits == Some(Reason::SecondPerson) || before.needs_second_person(self.at.access);
        let reason = if second_person { Reason::SecondPerson } else { Reason::Edited };
        Ok(self.wait(call, &mut judged, reason).await)
    }

    async fn judge(self, call: &ToolCall) -> Result<Judged<'a>, ToolResult> {
        let Standpoint { access, seen } = self.at;
        let admitted = access.admit_or_refuse(&call.name).await?;
        let mut decoded = access.decode(admitted, &call.arguments)?;
        let ruling = access.judge(admitted.tool, seen, decoded.needs_approval(self.at, self.cancellation).await?);
        let by_arguments = admitted.tool.second_person_if.is_some();
        let waits = match ruling {
            Ruling::Runs => None,
            Ruling::Waits(_) if by_arguments && decoded.needs_second_person(self.at, self.cancellation).await => {
                Some(Reason::SecondPerson)
            }
            Ruling::Waits(reason) => Some(reason),
            Ruling::Leaks(leak) => return Err(access.refuse_leak(admitted.tool, leak).await),
        };
        Ok(Judged { admitted, decoded, waits })
    }

    /// What is released is then exactly what runs.
    fn make_canonical(self, call: &mut ToolCall, admitted: Admitted) -> Result<(), ToolResult> {
        let gate = &self.at.access.gate;
        call.arguments = gate.toolbox().canonical(admitted.index, &call.arguments, gate.limits())?;
        Ok(())
    }

    async fn by_rule_or_person(self, call: &ToolCall, judged: &mut Judged<'_>, tally: &mut Tally) -> Stage {
        let Some(reason) = judged.waits else { return Stage::Ready };
        let tool = judged.admitted.tool;
        if let Some(reason) = self.keeps_rule_out(tool, reason, tally) {
            return self.wait(call, judged, reason).await;
        }
        if !judged.decoded.rule(self.at, self.cancellation).await {
            return self.wait(call, judged, Reason::RuleDeclined).await;
        }
        tally.writes += u32::from(tool.effect().is_write());
        Stage::Unattended(Unattended::Rule)
    }

    /// Why the tool's rule is not even asked about a call that was judged to wait for `reason`.
    fn keeps_rule_out(self, tool: &ToolInfo, reason: Reason, tally: &Tally) -> Option<Reason> {
        let may_leak_unseen = tally.incomplete && tool.sends_to().is_some();
        if tool.rule().is_none() || !reason.allows_unattended() {
            Some(reason)
        } else if may_leak_unseen || (self.at.seen.is_tainted() && !tool.asks_rule_if_tainted()) {
            Some(Reason::Tainted)
        } else if tally.in_doubt.contains(tool.name()) {
            Some(Reason::OutcomeUnknown)
        } else if tool.effect().is_write() && tally.writes >= self.at.access.gate.limits().unattended_writes {
            Some(Reason::TooManyUnattended)
        } else {
            None
        }
    }

    async fn wait(self, call: &ToolCall, judged: &mut Judged<'_>, reason: Reason) -> Stage {
        let preview = if self.previews { judged.decoded.preview(self.at, self.cancellation).await } else { None };
        let tool = judged.admitted.tool;
        Stage::Waiting(Box::new(PendingCall::new(
            call,
            tool,
            self.at.access.policy().recipient_zone(tool),
            reason,
            preview,
        )))
    }
}
