//! Calls that wait while a stateless client asks its user. The client holds only a random handle.

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use tokio::time::Instant;

use super::ServerLimits;
use super::held::Held;
use crate::conversation::ToolCall;
use crate::gate::{Access, Actor, Caller, Denial};
use crate::support::ids;
use crate::turn::{PendingCall, PendingTurn};

#[derive(Default)]
pub(super) struct Approvals(Mutex<Held<HeldCall>>);

struct HeldCall {
    /// With their rights at the time, which the turn would run under.
    actor: Actor,
    turn: PendingTurn,
    /// `None` if the time allowed is beyond the clock.
    deadline: Option<Instant>,
}

impl HeldCall {
    fn is_in_time(&self) -> bool {
        self.deadline.is_none_or(|deadline| Instant::now() <= deadline)
    }
}

impl Approvals {
    /// Keeps `turn`, and returns its handle.
    pub(super) fn keep(
        &self,
        access: &Access,
        turn: PendingTurn,
        limits: &ServerLimits,
    ) -> Result<String, getrandom::Error> {
        let (handle, actor) = (ids::secret()?, access.actor());
        // The request's context ends with the request. The one that brings the answer has its own.
        let turn = turn.under(Access::new(access.gate.clone(), Caller::new(actor.clone())));
        let waiting = HeldCall { actor: actor.clone(), turn, deadline: Instant::now().checked_add(limits.answer_time) };
        self.lock().insert(handle.clone(), actor, waiting, limits.pending_approvals, |_, waiting| waiting.is_in_time());
        Ok(handle)
    }

    /// Gives the turn up, once, and only to the same actor making the same call with the context that it needs.
    pub(super) fn take(&self, handle: &str, access: &Access, call: &ToolCall) -> Option<PendingTurn> {
        let index = access.find(call.name())?.0;
        let shown =
            self.lock().get(handle, access.actor()).filter(|waiting| waiting.is_in_time()).and_then(|waiting| {
                let pending = waiting.turn.calls().next()?;
                (waiting.actor == *access.actor() && pending.tool() == call.name()).then(|| pending.clone())
            })?;
        let repeated = access.gate.toolbox().canonical(index, call.arguments(), access.gate.limits()).ok()?;
        let lacks_context = matches!(access.decide(call.name()).denial(), Some(Denial::MissingContext(_)));
        if lacks_context || !has_arguments(&shown, &repeated) {
            return None;
        }
        self.lock().remove(handle, access.actor()).map(|waiting| waiting.turn.under(access.clone()))
    }

    fn lock(&self) -> MutexGuard<'_, Held<HeldCall>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A client may write the same object with its keys in another order. What runs is always what was shown.
fn has_arguments(shown: &PendingCall, repeated: &str) -> bool {
    let parse = |text| serde_json::from_str::<Value>(text).ok();
    shown.arguments() == repeated || parse(shown.arguments()).is_some_and(|shown| Some(shown) == parse(repeated))
}
