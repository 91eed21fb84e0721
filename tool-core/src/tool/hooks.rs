//! Calls the functions that `unattended_if`, `second_person_if` and `preview` name, which may be plain or async.

use crate::support::BoxFuture;

/// A rule's answer to come, if the tool has a rule.
#[doc(hidden)]
pub type Ruling<'a> = Option<BoxFuture<'a, bool>>;

#[doc(hidden)]
pub type Preview = Option<String>;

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

/// Runs none of the author's code before the first poll, where the gate contains a panic.
#[doc(hidden)]
pub fn ask<'a, const IS_LATER: bool, A: Answer<bool, IS_LATER>>(rule: impl FnOnce() -> A + Send + 'a) -> Ruling<'a> {
    Some(Box::pin(async move {
        let answer = rule().get();
        answer.await
    }))
}

#[doc(hidden)]
pub fn preview<const IS_LATER: bool, A: Answer<Preview, IS_LATER>>(
    preview: impl FnOnce() -> A,
) -> impl Future<Output = Preview> + Send {
    preview().get()
}
