//! How the rule that `unattended_if` names is asked.

use crate::support::BoxFuture;

/// A rule's answer to come, if the tool has a rule.
#[doc(hidden)]
pub type Ruling<'a> = Option<BoxFuture<'a, bool>>;

/// What a plain or an async rule returns. `Kind` only keeps the two impls apart.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a rule answers with `bool`",
    label = "not a rule",
    note = "write `async fn rule(call: &YourTool, review: Review<'_, YourTool>) -> bool`, or a plain `fn`"
)]
pub trait Answer<Kind> {
    fn get(self) -> impl Future<Output = bool> + Send;
}

#[diagnostic::do_not_recommend]
impl Answer<bool> for bool {
    fn get(self) -> impl Future<Output = bool> + Send {
        std::future::ready(self)
    }
}

#[diagnostic::do_not_recommend]
impl<F: Future<Output = bool> + Send> Answer<()> for F {
    fn get(self) -> impl Future<Output = bool> + Send {
        self
    }
}

/// Runs none of the author's code before the first poll, where the gate contains a panic.
#[doc(hidden)]
pub fn ask<'a, Kind, A: Answer<Kind>>(rule: impl FnOnce() -> A + Send + 'a) -> Ruling<'a> {
    Some(Box::pin(async move {
        let answer = rule().get();
        answer.await
    }))
}
