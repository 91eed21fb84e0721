//! The author's functions that the gate asks about a call before it runs. Each may be plain or async.

use super::ToolError;
use crate::support::BoxFuture;

/// What the gate can ask a tool about one call.
#[doc(hidden)]
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Question {
    /// `needs_approval`
    NeedsApproval,
    /// `second_person_if`
    NeedsSecondPerson,
    /// `unattended_if`
    MayRunUnattended,
    /// `preview`
    Preview,
    /// Whether a brought server would be sent this call. Only `upstream!` answers it.
    CanBeSent,
}

/// The answer to come of the function that a tool names for a [`Question`].
#[doc(hidden)]
pub enum Hook<'a> {
    /// It names none.
    Absent,
    Decides(BoxFuture<'a, bool>),
    Describes(BoxFuture<'a, Option<String>>),
    Checks(BoxFuture<'a, Result<(), ToolError>>),
}

impl<'a> Hook<'a> {
    pub fn decides<const IS_LATER: bool>(answer: impl Answer<bool, IS_LATER> + 'a) -> Self {
        Self::Decides(Box::pin(answer.get()))
    }

    pub fn describes<const IS_LATER: bool>(answer: impl Answer<Option<String>, IS_LATER> + 'a) -> Self {
        Self::Describes(Box::pin(answer.get()))
    }

    pub fn checks(answer: impl Future<Output = Result<(), ToolError>> + Send + 'a) -> Self {
        Self::Checks(Box::pin(answer))
    }

    pub(crate) fn decision(self) -> Option<BoxFuture<'a, bool>> {
        if let Self::Decides(answer) = self { Some(answer) } else { None }
    }

    pub(crate) fn description(self) -> Option<BoxFuture<'a, Option<String>>> {
        if let Self::Describes(answer) = self { Some(answer) } else { None }
    }
}

/// A `T`, now or later. `IS_LATER` is inferred, and only keeps the two impls apart.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "this function must return `{T}`",
    label = "returns something else",
    note = "write `async fn name(call: &YourTool, review: Review<'_, YourTool>) -> {T}`, or a plain `fn`"
)]
pub trait Answer<T, const IS_LATER: bool> {
    fn get(self) -> impl Future<Output = T> + Send;
}

#[diagnostic::do_not_recommend]
impl<T, Now: Into<T> + Send> Answer<T, false> for Now {
    async fn get(self) -> T {
        self.into()
    }
}

#[diagnostic::do_not_recommend]
impl<T, Later: Future<Output: Into<T>> + Send> Answer<T, true> for Later {
    async fn get(self) -> T {
        self.await.into()
    }
}
