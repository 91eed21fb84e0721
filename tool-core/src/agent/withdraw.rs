//! Ending a run that no process drives: at a person's wish, or because its conversation or thread goes on without it.

use super::controls::Controls;
use super::driver::{Driver, Halt};
use super::journal::Hold;
use super::open::Found;
use super::outcome::{Failure, Outcome};
use super::setup::Agent;
use super::state::State;
use super::status::RunStatus;
use crate::conversation::{Awaited, CallStatus, ToolResult};
use crate::gate::Actor;
use crate::store::StoreError;
use crate::turn::{ApprovalError, Slot, Stage};

const WITHDRAWN: &str = "The request for approval was withdrawn, so this call did not run.";

const MAY_HAVE_RUN: &str = "The calls that were last asked for in this conversation waited for approval, and may have \
    run since. Do not repeat them before you have checked.";

impl Driver<'_> {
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

    /// Ends the run that this one's conversation was taken from, and puts that run's last turn in its place.
    pub(super) async fn withdraw_awaited(&mut self, awaited: Awaited) -> Result<(), Failure> {
        let (agent, owner) = (self.agent, self.state.owner());
        if let Some(found) = find_untouched(agent, &awaited, owner).await? {
            if ended_before_anything_ran(&found.state) {
                self.state.conversation.end_wait(None);
                return Ok(());
            }
            let has_turn = found.state.turn.is_some();
            if found.state.ended.is_none()
                && let Some(opened) = agent.open(found).await?
                && let Some(outcome) = end_unheld(agent, awaited.run, opened, owner).await?
            {
                self.state.conversation.end_wait(has_turn.then(|| outcome.into_conversation()));
                return Ok(());
            }
        }
        self.state.conversation.end_wait_with_notice(MAY_HAVE_RUN);
        Err(ApprovalError::DecidedMeanwhile.into())
    }
}

/// The awaited run, if it is `owner`'s own and has not been taken up since the conversation was taken from it.
async fn find_untouched(agent: &Agent, awaited: &Awaited, owner: &Actor) -> Result<Option<Found>, StoreError> {
    let stored = agent.store.load(&awaited.run).await?;
    let stored = stored.filter(|it| (it.row.tenant.as_deref(), it.row.owner.as_deref()) == owner.identity());
    Ok(stored.map(|stored| agent.read(stored)).transpose()?.filter(|Found { state, .. }| {
        state.owner().identity() == owner.identity() && state.custody.resumptions == awaited.resumptions
    }))
}

/// Whether a run was withdrawn, and no call of its last turn had begun.
fn ended_before_anything_ran(state: &State) -> bool {
    let has_begun = |slot: &Slot| matches!(&slot.stage, Stage::Done { fate, .. } if fate.has_begun());
    matches!(state.ended, Some(RunStatus::Withdrawn | RunStatus::Cancelled))
        && !state.slots().any(|slot| slot.place.round == state.rounds && has_begun(slot))
}

/// Ends a run that no process drives, in the name of `by`. There is no outcome if someone else got to it first.
pub(super) async fn end_unheld(
    agent: &Agent,
    run: String,
    (state, hold): (State, Hold),
    by: &Actor,
) -> Result<Option<Outcome>, Failure> {
    let controls = Controls::default();
    let mut driver = Driver::new(agent, &controls, run, state, hold);
    let halt = driver.withdraw(by);
    match driver.finish(Ok(halt)).await {
        Ok(outcome) => Ok(Some(outcome)),
        Err(error) if matches!(error.failure(), Failure::Approval(_)) => Ok(None),
        Err(error) => Err(error.failure().clone()),
    }
}
