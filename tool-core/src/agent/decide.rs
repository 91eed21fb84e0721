//! Suspending a run, and what a person can then do: decide, edit or withdraw.

use super::driver::{Driver, Halt};
use super::state::{OpenTurn, Terms};
use super::{Event, Failure, PendingRun, RunStatus, digest};
use crate::conversation::{CallStatus, ToolResult};
use crate::gate::audit::AuditKind;
use crate::gate::call::Standpoint;
use crate::gate::turn::{ApprovalError, Assessor, Stage, Verdict};
use crate::gate::{Access, Actor};
use crate::support::Timestamp;

impl Terms {
    /// Whether an approval given on these terms may be acted on now.
    fn check(&self, access: &Access) -> Result<(), ApprovalError> {
        if Timestamp::now() >= self.expires {
            return Err(ApprovalError::Expired);
        }
        // A tool that is gone cannot be approved, and is refused by the gate if it was approved before.
        let changed =
            |(tool, then): &(&String, &String)| digest::of_definition(access, tool).is_some_and(|now| now != **then);
        match self.definitions.iter().find(changed) {
            Some((tool, _)) => Err(ApprovalError::ToolChanged { tool: tool.clone() }),
            None => Ok(()),
        }
    }
}

impl OpenTurn {
    /// Ends the approved calls that have not started, if their terms no longer hold.
    pub(super) fn drop_lapsed_approvals(&mut self, access: &Access) {
        if self.terms.as_ref().is_some_and(|terms| terms.check(access).is_ok()) {
            return;
        }
        for slot in self.batch.slots.iter_mut().filter(|slot| matches!(slot.stage, Stage::Approved(_))) {
            let text = "The approval of this call lapsed before it could run.";
            slot.stage = Stage::Done(ToolResult::new(CallStatus::NotApproved, text));
        }
    }
}

impl Driver<'_> {
    /// Stores the run as waiting and, if the agent has an approver, takes its verdict.
    pub(super) async fn seek_decision(&mut self) -> Result<Option<Halt>, Failure> {
        if let (true, Some(turn)) = (self.state.is_sub_agent(), &mut self.state.turn) {
            turn.batch.refuse_waiting(&self.access).await;
            return Ok(None);
        }
        let pending = self.suspend().await?;
        let Some(approver) = &self.agent.approver else { return Ok(Some(Halt::Suspended(pending.into()))) };
        let digest = pending.digest().to_owned();
        match self.controls.cancellation.run_until_cancelled(approver(pending)).await {
            Some(verdict) => self.decide(&digest, &verdict).await.map(|()| None),
            None => Ok(Some(Halt::Ended(RunStatus::Cancelled, None))),
        }
    }

    async fn suspend(&mut self) -> Result<PendingRun, Failure> {
        // However the policy changes during the pause, the run is never offered more than it was for this turn.
        if let Some(offered) = self.offered.take() {
            self.state.caller = self.state.caller.clone().with_tools(offered.offered().map(|tool| tool.name()));
            self.renew_access();
        }
        let access = &self.access;
        let OpenTurn { batch, terms, .. } = self.state.turn.as_mut().ok_or(ApprovalError::NotPending)?;
        terms.iter_mut().for_each(|earlier| earlier.changes += 1);
        let expires = Timestamp::now().plus(access.gate.limits().approval_lifetime);
        let terms = terms.get_or_insert_with(|| Terms { expires, definitions: Default::default(), changes: 0 });
        for call in batch.waiting() {
            if !terms.definitions.contains_key(&call.tool) {
                terms.definitions.extend(digest::of_definition(access, &call.tool).map(|it| (call.tool.clone(), it)));
            }
        }
        self.hold.records.extend(batch.waiting_records(AuditKind::ApprovalRequested, access, access.actor()));
        self.save_waiting().await
    }

    async fn save_waiting(&mut self) -> Result<PendingRun, Failure> {
        self.save().await?;
        let pending = PendingRun::of(&self.id, &self.state).ok_or(ApprovalError::NotPending)?;
        self.controls.emit(|| Event::Waiting { pending: Box::new(pending.clone()) });
        Ok(pending)
    }

    /// Fails unless `actor` may decide this run, and `digest` stands for the calls that wait now.
    pub(super) fn check_digest(&self, digest: &str, actor: &Actor) -> Result<(), ApprovalError> {
        let current = digest::of_approval(&self.id, &self.state);
        match current.filter(|_| actor.oversees(self.access.actor().identity())) {
            None => Err(ApprovalError::NotPending),
            Some(current) if current != digest => Err(ApprovalError::WrongDigest),
            Some(_) => Ok(()),
        }
    }

    /// Applies a valid verdict. It stands once it is saved, which happens before anything runs.
    pub(super) async fn decide(&mut self, digest: &str, verdict: &Verdict) -> Result<(), Failure> {
        self.check_digest(digest, &verdict.by)?;
        let can_go_on = self.can_go_on();
        let turn = self.state.turn.as_mut().ok_or(ApprovalError::NotPending)?;
        if turn.batch.check(verdict, &self.access)? {
            turn.terms.as_ref().ok_or(ApprovalError::NotPending)?.check(&self.access)?;
            can_go_on?;
        }
        turn.drop_lapsed_approvals(&self.access);
        self.hold.records.extend(turn.batch.apply(verdict, &self.access));
        self.hold.unclaimed = true;
        // The store takes the decision and the start of its first call in one commit.
        Ok(())
    }

    pub(super) async fn edit(&mut self, editor: &Actor, call: &str, arguments: &str) -> Result<Halt, Failure> {
        self.can_go_on()?;
        let Some(OpenTurn { batch, terms: Some(terms), seen, .. }) = &mut self.state.turn else {
            return Err(ApprovalError::NotPending.into());
        };
        terms.check(&self.access)?;
        let at = Standpoint { access: &self.access, seen: seen.label() };
        let assessor = Assessor { at, cancellation: self.controls.cancellation(), previews: true };
        self.hold.records.push(batch.edit(assessor, editor, call, arguments).await?);
        terms.changes += 1;
        Ok(Halt::Suspended(self.save_waiting().await?.into()))
    }

    /// Ends a suspended run without running any more of its calls.
    pub(super) fn withdraw(&mut self, actor: &Actor) -> Result<Halt, Failure> {
        let turn = self.state.turn.as_mut().filter(|turn| turn.batch.waits()).ok_or(ApprovalError::NotPending)?;
        self.hold.records.extend(turn.batch.waiting_records(AuditKind::Withdrawn, &self.access, actor));
        for slot in turn.batch.slots.iter_mut().filter(|slot| !matches!(slot.stage, Stage::Done(_))) {
            let text = "The request for approval was withdrawn, so this call did not run.";
            slot.stage = Stage::Done(ToolResult::new(CallStatus::NotApproved, text));
        }
        Ok(Halt::Ended(RunStatus::Withdrawn, None))
    }

    /// An approval is not spent on a run that could not go on: for want of its configuration, or of context.
    pub(super) fn can_go_on(&self) -> Result<(), ApprovalError> {
        if let Some(unknown) = self.access.current().unknown_configuration() {
            return Err(ApprovalError::UnknownConfiguration(unknown));
        }
        if let Some(why) = &self.context_error {
            return Err(ApprovalError::MissingContext { why: why.clone() });
        }
        let slots = self.state.turn.iter().flat_map(|turn| &turn.batch.slots);
        let unstarted = slots.filter(|slot| !matches!(slot.stage, Stage::Started(_) | Stage::Done(_) | Stage::Ready));
        let mut tools = unstarted.filter_map(|slot| self.access.find(&slot.call.name)).map(|(_, tool)| tool);
        match tools.find_map(|tool| Some((tool.name(), self.state.caller.context.lacks(tool)?))) {
            Some((tool, need)) => {
                let why = format!("`{tool}` needs a `{need}`; supply it with `Agent::with_context_for`");
                Err(ApprovalError::MissingContext { why })
            }
            None => Ok(()),
        }
    }
}
