//! One run, from one read, with what its viewer may do to it.

use super::excerpts::Excerpts;
use super::rows::stamp_of;
use crate::agent::controls::Controls;
use crate::agent::driver::Driver;
use crate::agent::journal::Hold;
use crate::agent::pending::PendingRun;
use crate::agent::receipt::{CallState, Receipt};
use crate::agent::setup::Agent;
use crate::agent::unsettled::UnsettledRun;
use crate::gate::{Actor, Denial};
use crate::store::StoreError;
use crate::tool::Effect;
use crate::turn::{ApprovalError, HeldGrant, Slot};

pub(crate) struct RunReview {
    pub(crate) receipt: Receipt,
    pub(crate) pending: Option<PendingRun>,
    /// `None` while a process works on the run, since it cannot be settled then.
    pub(crate) unsettled: Option<UnsettledRun>,
    pub(crate) is_working: bool,
    /// Changes whenever the run does, or its process goes away. It is empty once the run is over.
    pub(crate) stamp: String,
    pub(crate) grants: Vec<HeldGrant>,
    /// One for each waiting call.
    pub(crate) rights: Vec<CallRights>,
    /// What keeps the viewer from settling the run, and what keeps anyone from continuing it.
    pub(crate) settling: Option<Obstacle>,
    pub(crate) continuing: Option<Obstacle>,
    pub(crate) excerpts: Option<Excerpts>,
}

/// What keeps the viewer from approving a waiting call, and from editing it.
pub(crate) struct CallRights {
    pub(crate) approving: Option<Obstacle>,
    pub(crate) editing: Option<Obstacle>,
}

/// Why a button would not work, as far as that shows without asking the application about the owner.
#[derive(Clone)]
pub(crate) enum Obstacle {
    Refused(ApprovalError),
    /// The approval would be taken, and the gate would then call it off.
    Withheld,
}

impl Agent {
    /// Someone who is not the owner gets excerpts of the conversation only if `shares_excerpts`.
    pub(crate) async fn review(
        &self,
        run: &str,
        viewer: &Actor,
        shares_excerpts: bool,
    ) -> Result<Option<RunReview>, StoreError> {
        let Some(found) = self.find(run, viewer).await? else { return Ok(None) };
        let (is_working, stamp) = (found.is_alive(), stamp_of(found.row()));
        let (mut receipt, pending) = (Receipt::of(run, &found.state), PendingRun::of(run, &found.state));
        let abandoned = receipt.calls.iter_mut().filter(|call| call.state == CallState::Running && !is_working);
        for call in abandoned.filter(|call| call.effect == Effect::NonIdempotentWrite) {
            call.state = CallState::Unknown;
        }
        let (unsettled, grants) = (UnsettledRun::of(&found).filter(|_| !is_working), self.grants_of(&found).await?);

        let may_read = shares_excerpts || viewer.identity() == found.state.owner().identity();
        let conversation = if may_read && pending.is_some() { self.messages_of(&found).await? } else { None };
        let hold = Hold::of(&found.stored, &found.state);
        let controls = Controls::default();
        let driver = Driver::new(self, &controls, run.to_owned(), found.state, hold);
        let continuing = driver.obstacle_to_continuing();
        let waiting = driver.state.open_slots().filter(|slot| slot.waits());
        Ok(Some(RunReview {
            rights: waiting.map(|slot| driver.rights_to(slot, viewer, continuing.as_ref())).collect(),
            settling: driver.state.may_settle(viewer, &driver.access).err().map(Obstacle::Refused),
            excerpts: conversation.map(|conversation| Excerpts::of(&conversation, &driver.state, &driver.access)),
            receipt,
            pending,
            unsettled,
            is_working,
            stamp,
            grants,
            continuing,
        }))
    }
}

impl Driver<'_> {
    fn obstacle_to_continuing(&self) -> Option<Obstacle> {
        match self.can_go_on().err()? {
            // Only resuming the run asks the application for its context.
            ApprovalError::MissingContext { .. } if self.agent.on_resume.is_some() => None,
            refusal => Some(Obstacle::Refused(refusal)),
        }
    }

    fn rights_to(&self, slot: &Slot, viewer: &Actor, continuing: Option<&Obstacle>) -> CallRights {
        let check_terms = |slot: &Slot| self.state.terms.iter().try_for_each(|terms| terms.check(slot, &self.access));
        let approving = check_terms(slot).and_then(|()| slot.may_release(viewer, &self.access));
        let editing = self.state.open_slots().filter(|slot| slot.waits()).try_for_each(check_terms);
        let editing = editing.and_then(|()| slot.may_edit(viewer, &self.access).map(drop));
        // The other denials depend on rights, context or upstreams, which are looked up anew when the run resumes.
        let is_withheld = matches!(
            slot.proposal().and_then(|proposal| self.access.decide(&proposal.tool).denial()),
            Some(Denial::Disabled | Denial::OutsideConfiguration | Denial::AboveCeiling(_) | Denial::NotAccepted(_))
        );
        let shared = continuing.cloned().or(is_withheld.then_some(Obstacle::Withheld));
        let obstacle = |check: Result<(), ApprovalError>| check.err().map(Obstacle::Refused).or(shared.clone());
        CallRights { approving: obstacle(approving), editing: obstacle(editing) }
    }
}
