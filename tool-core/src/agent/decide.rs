//! Suspending a run, and what a person can then do: decide, edit or withdraw.

use super::digest;
use super::driver::{Driver, Halt, Possession};
use super::event::Event;
use super::outcome::Failure;
use super::pending::PendingRun;
use super::status::RunStatus;
use super::terms::{Terms, expiry};
use crate::conversation::{CallStatus, ToolResult};
use crate::gate::Actor;
use crate::gate::audit::{AuditEntry, AuditKind};
use crate::turn::{ApprovalError, Grant, Lasts, Slot, Verdict};

const WITHDRAWN: &str = "The request for approval was withdrawn, so this call did not run.";

impl Driver<'_> {
    /// Stores the run as waiting and, if the agent has an approver, takes its verdict.
    pub(super) async fn seek_decision(&mut self) -> Result<Option<Halt>, Failure> {
        let (is_sub_agent, is_unattended) = (self.state.is_sub_agent(), self.state.settings.unattended);
        let turn = self.state.turn.as_mut().ok_or(ApprovalError::NotPending)?;
        if is_sub_agent || is_unattended {
            let first = turn.waiting().next();
            turn.refuse_waiting(&self.access, "needsApproval", None);
            return first.filter(|_| !is_sub_agent).map_or(Ok(None), |call| Err(Failure::NeedsPerson(Box::new(call))));
        }
        turn.ask(&self.access, self.controls.cancellation()).await;
        // A stop may have cut the previews short.
        if self.controls.cancellation.calls_off() {
            return Ok(Some(Halt::Ended(RunStatus::Cancelled, None)));
        }
        let pending = self.suspend().await?;
        let Some(approver) = &self.agent.approver else { return Ok(Some(Halt::Suspended(pending.into()))) };
        self.possession = Possession::Contested { was_resumed: self.was_resumed() };
        let verdict = self.agent.crew.leaving.run_until_cancelled(approver(pending.clone()));
        match self.controls.cancellation.run_until_cancelled(verdict).await {
            Some(Some(verdict)) => self.decide(pending.digest(), &verdict).map(|()| None),
            None if self.controls.cancellation.calls_off() => Ok(Some(Halt::Ended(RunStatus::Cancelled, None))),
            // The run is stored, so it can be decided after this process has gone.
            Some(None) | None => Ok(Some(Halt::Suspended(pending.into()))),
        }
    }

    async fn suspend(&mut self) -> Result<PendingRun, Failure> {
        // However the policy changes during the pause, the run is never offered more than it was for this turn.
        if let Some(offered) = self.offered.take() {
            self.state.caller = self.state.caller.clone().with_tools(offered.offered().map(|tool| tool.name()));
            self.renew_access();
        }
        let turn = self.state.turn.as_ref().ok_or(ApprovalError::NotPending)?;
        self.state.terms.iter_mut().for_each(|earlier| earlier.changes += 1);
        self.state.terms.get_or_insert_with(|| Terms::new(&self.access)).cover(turn, &self.access);
        self.save_waiting().await
    }

    pub(super) async fn save_waiting(&mut self) -> Result<PendingRun, Failure> {
        self.state.mark_waiting(&self.access);
        self.save().await?;
        let pending = PendingRun::of(&self.id, &self.state).ok_or(ApprovalError::NotPending)?;
        self.controls.emit(|| Event::Waiting { pending: Box::new(pending.clone()) });
        Ok(pending)
    }

    /// Fails unless `actor` may decide this run, and `digest` stands for the calls that wait now.
    pub(super) fn check_digest(&self, digest: &str, actor: &Actor) -> Result<(), ApprovalError> {
        let current = self.state.turn.as_ref().zip(self.state.terms.as_ref());
        let current =
            current.and_then(|(turn, terms)| digest::of_approval(&self.id, turn, terms.expires, terms.changes));
        match current.filter(|_| actor.oversees(self.state.owner().identity())) {
            None => Err(ApprovalError::NotPending),
            Some(current) if current != digest => Err(ApprovalError::WrongDigest),
            Some(_) => Ok(()),
        }
    }

    /// Applies a valid verdict. It stands from the next commit on, which comes before anything runs.
    pub(super) fn decide(&mut self, digest: &str, verdict: &Verdict) -> Result<(), Failure> {
        self.check_digest(digest, &verdict.by)?;
        let (Some(turn), Some(terms)) = (&self.state.turn, &self.state.terms) else {
            return Err(ApprovalError::NotPending.into());
        };
        turn.check(verdict, &self.access)?;
        for slot in turn.approved_by(verdict) {
            terms.check(slot, &self.access)?;
            self.can_go_on()?;
        }
        let grants = verdict.grants.iter().map(|grant| self.check_given(grant, turn.approved_by(verdict)));
        let grants = grants.collect::<Result<_, _>>().map_err(|why| ApprovalError::InvalidGrant { why })?;
        self.hold_grants(grants, Some(&verdict.by)).map_err(|why| ApprovalError::InvalidGrant { why })?;
        if let (Some(turn), Some(terms)) = (&mut self.state.turn, &mut self.state.terms) {
            turn.decide(verdict, &self.access)?;
            terms.lapse(turn, &self.access);
        }
        self.state.custody.resumptions += 1;
        Ok(())
    }

    /// An approver's grant must cover a call that they are approving, which shows that they may release its tool.
    fn check_given<'s>(&self, grant: &Grant, approved: impl Iterator<Item = &'s Slot>) -> Result<Grant, String> {
        let (grant, seen) = (self.check_grant(grant.clone())?, self.state.turn.as_ref().map(|turn| turn.seen.label()));
        let mut why = "none is a call of its tool".to_owned();
        for proposal in approved.filter_map(Slot::proposal).filter(|proposal| proposal.tool == grant.tool()) {
            let arguments = serde_json::from_str(&proposal.arguments).unwrap_or_default();
            match seen.map(|seen| grant.covers(&arguments, &self.access, seen)) {
                Some(Ok(())) => return Ok(grant),
                Some(Err(near_miss)) => why = near_miss,
                None => {}
            }
        }
        Err(format!("the grant for `{}` must cover a call that is being approved, but {why}", grant.tool()))
    }

    pub(super) fn check_grant(&self, grant: Grant) -> Result<Grant, String> {
        let grant = grant.checked(&self.access)?;
        if grant.lasts == Lasts::Thread && self.state.thread.is_none() {
            return Err(format!("the grant for `{}` lasts for a thread, and this run is in none", grant.tool()));
        }
        Ok(grant)
    }

    /// Adds checked grants. Those that an approver gives are recorded.
    pub(super) fn hold_grants(&mut self, grants: Vec<Grant>, given_by: Option<&Actor>) -> Result<(), String> {
        let access = &self.access;
        let tools: Vec<_> =
            grants.iter().filter_map(|grant| Some((access.find(grant.tool())?.1, grant.lasts))).collect();
        let fingerprinted = grants.into_iter().map(|grant| (digest::of_definition(access, grant.tool()), grant));
        self.state.grants.add(
            fingerprinted.map(|(fingerprint, grant)| (grant, fingerprint)).collect(),
            given_by,
            expiry(access),
        )?;
        for (by, (tool, lasts)) in given_by.into_iter().cycle().zip(tools) {
            self.hold
                .records
                .push(access.record_of(AuditEntry::about(AuditKind::Granted, tool).by(by).detail(lasts.as_str())));
        }
        Ok(())
    }

    pub(super) async fn edit(&mut self, editor: &Actor, call: &str, arguments: &str) -> Result<Halt, Failure> {
        self.can_go_on()?;
        let (Some(turn), Some(terms)) = (&mut self.state.turn, &mut self.state.terms) else {
            return Err(ApprovalError::NotPending.into());
        };
        turn.slots.iter().filter(|slot| slot.waits()).try_for_each(|slot| terms.check(slot, &self.access))?;
        turn.edit(editor, call, arguments, &self.access, self.controls.cancellation()).await?;
        terms.changes += 1;
        Ok(Halt::Suspended(self.save_waiting().await?.into()))
    }

    /// Ends a run that no process drives, without running any more of its calls.
    pub(super) fn withdraw(&mut self, actor: &Actor) -> Halt {
        self.acting = actor.clone();
        if !self.state.waits() {
            return Halt::Ended(RunStatus::Cancelled, None);
        }
        self.call_off(actor, "withdrawn", &ToolResult::new(CallStatus::NotApproved, WITHDRAWN));
        Halt::Ended(RunStatus::Withdrawn, None)
    }

    /// Ends the open turn's calls that have no result.
    pub(super) fn call_off(&mut self, by: &Actor, why: &str, result: &ToolResult) {
        let Some(turn) = &mut self.state.turn else { return };
        turn.call_off(&self.access, by, why, result);
    }

    /// A release is not spent on a run that could not go on: for want of its configuration, or of context.
    pub(super) fn can_go_on(&self) -> Result<(), ApprovalError> {
        if self.possession == Possession::Began {
            return Ok(());
        }
        if let Some(unknown) = self.access.current().unknown_configuration() {
            return Err(ApprovalError::UnknownConfiguration(unknown));
        }
        if let Some(why) = &self.look_up_error {
            return Err(ApprovalError::MissingContext { why: why.clone() });
        }
        let open = self
            .state
            .open_slots()
            .filter(|slot| slot.result().is_none() && !super::state::is_started_unrepeatably(slot));
        let mut tools = open.filter_map(|slot| self.access.find(&slot.proposal()?.tool)).map(|(_, tool)| tool);
        match tools.find_map(|tool| Some((tool.name(), self.access.missing_context(tool)?))) {
            Some((tool, need)) => {
                let why = format!("`{tool}` needs a `{need}`; supply it with `Agent::on_resume`");
                Err(ApprovalError::MissingContext { why })
            }
            None => Ok(()),
        }
    }
}
