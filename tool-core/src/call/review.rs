//! What a tool's hooks are handed.

use std::fmt;

use crate::gate::{Access, Actor};
use crate::label::Label;
use crate::tables::{TablePolicy, Tables};
use crate::tool::{Needs, Run};

/// What a tool can see before it runs, in a rule, `needs_approval`, `second_person_if` and `preview`. Unlike
/// a [`Cx`](crate::Cx), it can [call](Self::call) only reads, and can send no request.
pub struct Review<'a, T: Run> {
    state: &'a T::State,
    pub(super) at: Standpoint<'a>,
}

/// Who makes a call, and the label of what the model had seen when it wrote it.
#[derive(Clone, Copy)]
pub(crate) struct Standpoint<'a> {
    pub(crate) access: &'a Access,
    pub(crate) seen: &'a Label,
    /// How many tools stand between this one and the model.
    pub(crate) depth: usize,
}

impl<'a, T: Run> Review<'a, T> {
    pub(super) fn new(state: &'a T::State, at: Standpoint<'a>) -> Self {
        Self { state, at }
    }

    #[cfg(feature = "upstream")]
    pub(crate) fn access(&self) -> &'a Access {
        self.at.access
    }

    /// The state that the tool asked for.
    pub fn state(&self) -> &'a T::State {
        self.state
    }

    /// On whose behalf the tool would run. They may be the approver, so preview only what they may see.
    pub fn actor(&self) -> &'a Actor {
        self.at.access.actor()
    }

    /// The value of the caller's context that the tool declared with `needs`.
    pub fn context<Value: 'static>(&self) -> &'a Value
    where
        T: Needs<Value>,
    {
        self.at.access.needed()
    }

    /// The tables that a preview may show, as [`Cx::tables`](crate::Cx::tables) gives them.
    pub fn tables(&self, policy: &'static TablePolicy) -> Tables<'a> {
        Tables::new(policy, self.at.access)
    }

    /// The label of all that the model had seen when it wrote the call.
    pub fn label(&self) -> &'a Label {
        self.at.seen
    }
}

/// A rule for `unattended_if`: release the call if no third party's text is in the conversation.
pub async fn untainted<T: Run>(_call: &T, review: Review<'_, T>) -> bool {
    !review.label().is_tainted()
}

/// A rule for `unattended_if`: release the call if the conversation is `PublicContent` and holds no tag.
pub async fn only_public<T: Run>(_call: &T, review: Review<'_, T>) -> bool {
    review.label().is_public()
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
