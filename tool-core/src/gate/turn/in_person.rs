//! Asking the caller in person, who is at the other end of a terminal or an MCP connection and so need not be identified.

use super::{PendingTurn, ReadyTurn, Verdict};
use crate::gate::Access;

impl PendingTurn {
    /// The same turn for a later request of the same actor, which brings its own context.
    pub(crate) fn under(self, access: Access) -> Self {
        Self { undecided: ReadyTurn { access, ..self.undecided } }
    }

    /// Whether asking them is pointless.
    pub(crate) fn needs_second_person(&self) -> bool {
        let ReadyTurn { access, batch, .. } = &self.undecided;
        batch.slots.iter().any(|slot| slot.waiting().is_some() && slot.needs_second_person(&access.current()))
    }

    /// `Err` holds their reason for saying no. A yes does not release a call that needs a second person.
    pub(crate) async fn answer_in_person(mut self, answer: Result<(), &str>) -> ReadyTurn {
        if self.needs_second_person() {
            self.undecided.batch.refuse_waiting(&self.undecided.access).await;
        }
        let caller = self.undecided.access.actor();
        let verdict = answer.map_or_else(|reason| Verdict::deny(caller, reason), |()| Verdict::approve(caller));
        self.take(&verdict).await
    }
}
