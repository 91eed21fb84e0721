//! Finds out what one call needs before it may run, and who or what gives that. No body runs here.

use super::grants::Grants;
use super::slot::{Fate, Proposal, Slot, Stage};
use crate::call::{Cancellation, Examined, Refusal, Release};
use crate::conversation::{ConversationClass, Tally, ToolCall};
use crate::gate::audit::{AuditKind, AuditRecord};
use crate::gate::{Access, Actor, Need, Reason};
use crate::label::{Label, Origin};
use crate::tool::ToolInfo;

/// The label of what the model had seen when it wrote a reply's calls. A label is large, so each call borrows it.
pub(super) struct SeenLabel {
    label: Label,
    /// The same, for a call whose handles make it count as tainted.
    tainted: Label,
}

impl SeenLabel {
    pub(super) fn of(class: &ConversationClass) -> Self {
        Self { label: *class.label(), tainted: Label { origin: Origin::ThirdParty, ..*class.label() } }
    }
}

/// All that goes into judging the calls of one reply.
#[derive(Clone, Copy)]
pub(super) struct Assessor<'a> {
    pub(super) access: &'a Access,
    pub(super) seen: &'a Label,
    seen_tainted: &'a Label,
    /// Cuts rules and previews short.
    cancellation: Cancellation<'a>,
}

impl<'a> Assessor<'a> {
    pub(super) fn new(access: &'a Access, seen: &'a SeenLabel, cancellation: Cancellation<'a>) -> Self {
        Self { access, seen: &seen.label, seen_tainted: &seen.tainted, cancellation }
    }

    /// The same for one call, whose handles may make it count as tainted.
    pub(super) fn at(self, slot: &Slot) -> Self {
        if slot.is_tainted_by_handles() { Self { seen: self.seen_tainted, ..self } } else { self }
    }

    /// Brings the stage of a call that has not begun up to date. It gives the decoded call if that may start now.
    ///
    /// Only a person's release stands from one assessment to the next. A rule or a grant is asked each time.
    pub(super) async fn assess(
        self,
        slot: &mut Slot,
        call: &ToolCall,
        (tally, grants): (&Tally, &Grants),
        records: &mut Vec<AuditRecord>,
    ) -> Option<Examined<'a>> {
        match self.at(slot).advance(slot, call, tally, grants).await {
            Ok(examined) => {
                if let Stage::Waiting { reason: reason @ Reason::Tainted, .. } = &mut slot.stage
                    && slot.expansion.is_some()
                    && !self.seen.is_tainted()
                {
                    *reason = Reason::HiddenText;
                }
                (!slot.waits()).then_some(examined)
            }
            // The decoder quotes what it refuses, so the model gets its complaint about the arguments as they were written.
            Err(refusal) if refusal.quotes_arguments() && slot.expansion.is_some() => {
                let as_written = self.examine(&call.name, call.arguments()).err().filter(Refusal::quotes_arguments);
                let refusal =
                    as_written.map_or(refusal, |it| Refusal::invalid_arguments(it.into_result(self.access).text));
                self.refuse(slot, refusal, records);
                None
            }
            Err(refusal) => {
                self.refuse(slot, refusal, records);
                None
            }
        }
    }

    async fn advance(
        self,
        slot: &mut Slot,
        call: &ToolCall,
        tally: &Tally,
        grants: &Grants,
    ) -> Result<Examined<'a>, Refusal> {
        let mut examined = self.examine(&call.name, slot.arguments(call))?;
        // A hook that a stop cuts short has given no answer, so it takes no release away.
        let is_released = matches!(slot.stage, Stage::Released(_));
        let is_stopped = || is_released && self.cancellation.is_requested();
        if let Stage::Released(Release::Person { is_second, .. }) = slot.stage {
            // The policy, or the tool's `second_person_if`, may have come to demand a second person since.
            if !is_second && examined.needs_second_person().await && !is_stopped() {
                slot.wait_for(Reason::SecondPerson, None);
            }
            return Ok(examined);
        }
        let need = examined.need().await;
        if is_stopped() {
            return Ok(examined);
        }
        let (tool, need) = (examined.tool(), need?);
        let is_in_doubt = tool.calls().iter().chain([&tool]).any(|write| tally.in_doubt.contains(write.name()));
        // A sink's call uses up its grant even if it needs none, or injected text could use the grant later.
        let takes_grant = tool.sends_to().is_some() && grants.has_any_for(tool);
        if matches!(need, Need::Nothing) && !takes_grant {
            slot.stage = Stage::Free;
            return Ok(examined);
        }
        if slot.proposals.is_empty() {
            let hidden_parts = slot.expansion.as_ref().map_or(&[][..], |expansion| &expansion.parts).to_vec();
            slot.proposals
                .push(Proposal { hidden_parts, ..self.propose(&examined, call.id(), slot.arguments(call), None)? });
        }
        let covering = || grants.covering(tool, slot.arguments(call), self.access, self.seen);
        match need {
            Need::Nothing => slot.stage = covering().map_or(Stage::Free, Stage::Released),
            Need::Release { .. } if is_in_doubt => slot.wait_for(Reason::OutcomeUnknown, None),
            Need::Release { reason, rule } => match covering() {
                Ok(grant) => slot.stage = Stage::Released(grant),
                Err(near_miss) if !rule => slot.wait_for(reason, near_miss),
                Err(near_miss) => match self.ask_rule(&mut examined, tally).await {
                    Ok(()) => slot.stage = Stage::Released(Release::Rule),
                    Err(_) if is_stopped() => {}
                    Err(reason) => slot.wait_for(reason, near_miss),
                },
            },
            Need::Person(reason) => slot.wait_for(reason, None),
            Need::SecondPerson => slot.wait_for(Reason::SecondPerson, None),
            Need::Refused(excess) => return Err(Refusal::leak(tool, excess)),
        }
        Ok(examined)
    }

    async fn ask_rule(self, examined: &mut Examined<'_>, tally: &Tally) -> Result<(), Reason> {
        let tool = examined.tool();
        if tally.incomplete && tool.sends_to().is_some() {
            Err(Reason::Tainted)
        } else if tool.effect().is_write() && tally.writes >= self.access.gate.limits().unattended_writes {
            Err(Reason::TooManyUnattended)
        } else if examined.rule().await {
            Ok(())
        } else {
            Err(Reason::RuleDeclined)
        }
    }

    /// Ends a call that the gate refuses. If it had been released for good, it is called off, and the trail says why.
    pub(super) fn refuse(self, slot: &mut Slot, refusal: Refusal, records: &mut Vec<AuditRecord>) {
        records.extend(refusal.entry().and_then(|entry| slot.record_of(self.access, entry)));
        let fate = match slot.last_release().cloned() {
            Some(release @ Release::Person { .. }) if slot.doubtful_tries == 0 => {
                records.extend(slot.record(self.access, AuditKind::CalledOff, None, Some(refusal.why())));
                Fate::CalledOff { release, by: None, why: refusal.why().to_owned() }
            }
            _ => Fate::Unreleased,
        };
        slot.end(fate, refusal.into_result(&self.access.current()));
    }

    pub(super) fn examine(self, name: &str, arguments: &str) -> Result<Examined<'a>, Refusal> {
        Examined::new(self.access, name, arguments, self.seen, self.cancellation)
    }

    /// The proposal holds the arguments as the tool will read them, so that what is released is what runs.
    pub(super) fn propose(
        self,
        examined: &Examined<'_>,
        id: &str,
        arguments: &str,
        editor: Option<&Actor>,
    ) -> Result<Proposal, Refusal> {
        let tool: &ToolInfo = examined.tool();
        Ok(Proposal {
            id: id.to_owned(),
            tool: tool.name().to_owned(),
            label: *tool.label(),
            effect: tool.effect(),
            arguments: examined.canonical(arguments)?,
            preview: None,
            sends_to: self.access.current().policy().recipient_zone(tool),
            is_reviewed_send: Access::needs_review(tool, self.seen),
            calls: tool.calls().iter().map(|inner| inner.name().to_owned()).collect(),
            hidden_parts: Vec::new(),
            marks: Vec::new(),
            editor: editor.cloned(),
            is_stored: false,
        })
    }

    /// Has the tool say what a proposal would do. A preview that fails is left out, since the arguments are shown.
    pub(super) async fn preview(self, proposal: &mut Proposal) {
        let preview = match self.examine(&proposal.tool, &proposal.arguments) {
            Ok(mut examined) => examined.preview().await,
            Err(_) => None,
        };
        proposal.is_stored &= proposal.preview == preview;
        proposal.preview = preview;
    }
}
