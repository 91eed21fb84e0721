//! What the code written by `#[tool]` on a function relies on.

use std::future::{Ready, ready};
use std::marker::PhantomData;

use schemars::Schema;
use schemars::transform::Transform;

use super::ToolError;

#[doc(hidden)]
pub type Outcome<T> = Result<T, ToolError>;

/// Tells whether `T` is a `Result` under any name: the inherent const shadows [`NoResult`]'s if it is.
#[doc(hidden)]
pub struct Returns<T>(PhantomData<T>);

impl<T, E> Returns<Result<T, E>> {
    pub const IS_RESULT: bool = true;
}

#[doc(hidden)]
pub trait NoResult {
    const IS_RESULT: bool = false;
}

impl<T> NoResult for Returns<T> {}

/// What a function returns: its output, or a `Result` of it.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "the error in `{Self}` cannot become a `ToolError`",
    label = "its error is not printable",
    note = "use `ToolError`, or an error that implements `Display` and `Debug`"
)]
pub trait Returned<const IS_RESULT: bool> {
    type Output;

    fn into_outcome(self) -> Outcome<Self::Output>;
}

#[diagnostic::do_not_recommend]
impl<T> Returned<false> for T {
    type Output = T;

    fn into_outcome(self) -> Outcome<T> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T, E: Into<ToolError>> Returned<true> for Result<T, E> {
    type Output = T;

    fn into_outcome(self) -> Outcome<T> {
        self.map_err(Into::into)
    }
}

/// For an `async fn`.
#[doc(hidden)]
pub async fn finish<const IS_RESULT: bool, R: Returned<IS_RESULT>>(
    body: impl Future<Output = R>,
) -> Outcome<R::Output> {
    body.await.into_outcome()
}

/// For a plain `fn`.
#[doc(hidden)]
pub fn finish_now<const IS_RESULT: bool, R: Returned<IS_RESULT>>(returned: R) -> Ready<Outcome<R::Output>> {
    ready(returned.into_outcome())
}

/// Gives a schema this title, unless it has one. Renaming the struct instead would make schemars take it for an
/// argument's type of that name.
#[doc(hidden)]
pub struct Titled(pub &'static str);

impl Transform for Titled {
    fn transform(&mut self, schema: &mut Schema) {
        schema.ensure_object().entry("title").or_insert_with(|| self.0.into());
    }
}
