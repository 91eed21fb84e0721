//! What the code written by `#[tool]` on a function relies on.

use std::future::{Ready, ready};
use std::marker::PhantomData;

use schemars::Schema;
use schemars::transform::Transform;
use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::ToolError;

#[doc(hidden)]
pub type BodyResult<T> = Result<T, ToolError>;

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

    fn into_outcome(self) -> BodyResult<Self::Output>;
}

#[diagnostic::do_not_recommend]
impl<T> Returned<false> for T {
    type Output = T;

    fn into_outcome(self) -> BodyResult<T> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T, E: Into<ToolError>> Returned<true> for Result<T, E> {
    type Output = T;

    fn into_outcome(self) -> BodyResult<T> {
        self.map_err(Into::into)
    }
}

/// For an `async fn`.
#[doc(hidden)]
pub async fn finish<const IS_RESULT: bool, R: Returned<IS_RESULT>>(
    body: impl Future<Output = R>,
) -> BodyResult<R::Output> {
    body.await.into_outcome()
}

/// For a plain `fn`.
#[doc(hidden)]
pub fn finish_now<const IS_RESULT: bool, R: Returned<IS_RESULT>>(returned: R) -> Ready<BodyResult<R::Output>> {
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

/// A function's arguments with their names, as `("a", &a, ("b", &b, ()))`.
#[doc(hidden)]
pub trait ArgumentList {
    const LENGTH: usize;

    fn write<S: SerializeStruct>(self, fields: S) -> Result<S::Ok, S::Error>;
}

impl ArgumentList for () {
    const LENGTH: usize = 0;

    fn write<S: SerializeStruct>(self, fields: S) -> Result<S::Ok, S::Error> {
        fields.end()
    }
}

impl<First: Serialize, Rest: ArgumentList> ArgumentList for (&'static str, &First, Rest) {
    const LENGTH: usize = Rest::LENGTH + 1;

    fn write<S: SerializeStruct>(self, mut fields: S) -> Result<S::Ok, S::Error> {
        let (name, first, rest) = self;
        fields.serialize_field(name, first)?;
        rest.write(fields)
    }
}

#[doc(hidden)]
pub fn write_arguments<S: Serializer, List: ArgumentList>(
    to: S,
    tool: &'static str,
    list: List,
) -> Result<S::Ok, S::Error> {
    list.write(to.serialize_struct(tool, List::LENGTH)?)
}
