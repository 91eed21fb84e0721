use std::fmt;

use crate::gate::{Access, Actor};
use crate::tool::Run;

/// What a tool can see before it runs, in [`Run::needs_approval`] and [`Run::preview`]. Unlike a
/// [`Cx`](crate::Cx), it can call no tool and send no request.
pub struct Review<'a, T: Run> {
    state: &'a T::State,
    pub(crate) access: &'a Access,
}

impl<'a, T: Run> Review<'a, T> {
    pub(super) fn new(state: &'a T::State, access: &'a Access) -> Self {
        Self { state, access }
    }

    /// The state that the tool asked for.
    pub fn state(&self) -> &'a T::State {
        self.state
    }

    /// On whose behalf the tool would run. They may be the approver, so preview only what they may see.
    pub fn actor(&self) -> &'a Actor {
        self.access.actor()
    }
}

impl<T: Run> Clone for Review<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Run> Copy for Review<'_, T> {}

impl<T: Run> fmt::Debug for Review<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Review").field("tool", &T::INFO.name()).finish_non_exhaustive()
    }
}
