//! Suspending a run, and what a person can then do: decide or edit.

use super::digest;
use super::driver::{Driver, Halt, Possession};
use super::event::Event;
use super::outcome::Failure;
use super::pending::PendingRun;
use super::status::RunStatus;
use super::terms::Terms;
use crate::gate::Actor;
use crate::turn::{ApprovalError, Verdict};

impl Driver<'_> {
    /// Stores the run as waiting and, if the agent has an approver, takes its verdict. `None` means that the run goes on.
    pub(super) async fn seek_decision(&mut self) -> Result<Option<Halt>, Failure> {
        let is_sub_agent = self.state.is_sub_agent();
        let turn = self.state.turn.as_mut().ok_or(ApprovalError::NotPending)?;
        if is_sub_agent || self.state.settings.unattended {
            let first = turn.waiting().next();
            turn.refuse_waiting(&self.access, "needsApproval", None);
            // A sub-agent's model is told, and goes on without the call.
            return match first {
                Some(call) if !is_sub_agent => Err(Failure::NeedsPerson(Box::new(call))),
                _ => Ok(None),
            };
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
        let grants: Result<_, _> = verdict.grants.iter().map(|grant| self.check_given(grant, turn, verdict)).collect();
        let held = grants.and_then(|grants| self.hold_grants(grants, Some(&verdict.by)));
        held.map_err(|why| ApprovalError::InvalidGrant { why })?;
        if let (Some(turn), Some(terms)) = (&mut self.state.turn, &mut self.state.terms) {
            turn.decide(verdict, &self.access)?;
            terms.lapse(turn, &self.access);
        }
        self.state.custody.resumptions += 1;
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
}
