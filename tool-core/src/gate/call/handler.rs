//! The code that is generated for each tool. Everything else about a call is written once.

use std::any::Any;
use std::sync::Arc;

use super::cx::{Cx, Scope};
use super::encode::Encoder;
use crate::gate::Access;
use crate::gate::call::Review;
use crate::schema::decode::{ArgumentError, ArgumentLimits};
use crate::schema::{SchemaSource, ToolSchema};
use crate::support::BoxFuture;
use crate::tool::{Provide, Run, ToolError};

/// A call that has done nothing yet. It is boxed so that one large tool does not inflate every call.
pub(super) type Body<'a> = BoxFuture<'a, Result<(), ToolError>>;
pub(super) type Preview<'a> = BoxFuture<'a, Option<String>>;

/// Arguments, and how to read them.
pub(super) struct Input<'a> {
    pub(super) text: &'a str,
    pub(super) schema: &'a ToolSchema,
    pub(super) limits: ArgumentLimits,
}

/// There is no body if the call needs an approval that the scope lacks.
pub(super) type Started<'a> = Result<Option<Body<'a>>, ArgumentError>;

/// There is a preview if the call needs approval.
pub(super) type Reviewed<'a> = Result<Option<Preview<'a>>, ArgumentError>;

/// A tool's type, erased. Its fields are private, so holding one runs nothing.
#[doc(hidden)]
pub struct Handler<App> {
    pub(crate) source: SchemaSource,
    pub(super) start: for<'a> fn(&'a App, &Input<'_>, &'a Scope<'a>, &'a mut Encoder) -> Started<'a>,
    pub(super) review: for<'a> fn(&'a App, &Input<'_>, &'a Access) -> Reviewed<'a>,
    /// Fills a [`Loan`] for this very tool, and ignores any other.
    pub(super) lend: fn(&Arc<App>, &mut dyn Any),
}

/// The application as the provider of `T`'s state, for a tool that calls `T`.
pub(super) struct Loan<T: Run>(pub(super) Option<Arc<dyn Provide<T::State> + Send + Sync>>);

impl<App: Send + Sync + 'static> Handler<App> {
    pub(crate) const fn of<T: Run>() -> Self
    where
        App: Provide<T::State>,
    {
        Self {
            source: SchemaSource::of::<T, T::Output>(),
            start: |app, input, scope, encoder| start::<T>(app.provide(), input, scope, encoder),
            review: |app, input, access| review::<T>(Review::new(app.provide(), access), input),
            lend: |app, loan| {
                if let Some(loan) = loan.downcast_mut::<Loan<T>>() {
                    loan.0 = Some(app.clone());
                }
            },
        }
    }
}

impl<App> Clone for Handler<App> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<App> Copy for Handler<App> {}

pub(super) fn needs_approval<T: Run>(tool: &T, review: Review<'_, T>) -> bool {
    T::INFO.needs_approval() || tool.needs_approval(review)
}

fn start<'a, T: Run>(
    state: &'a T::State,
    input: &Input<'_>,
    scope: &'a Scope<'a>,
    encoder: &'a mut Encoder,
) -> Started<'a> {
    let tool: T = input.schema.decode(input.text, input.limits)?;
    if !scope.approved && needs_approval(&tool, Review::new(state, scope.access)) {
        return Ok(None);
    }
    Ok(Some(Box::pin(async move { encoder.encode(&tool.call(Cx::new(state, scope)).await?) })))
}

fn review<'a, T: Run>(review: Review<'a, T>, input: &Input<'_>) -> Reviewed<'a> {
    let tool: T = input.schema.decode(input.text, input.limits)?;
    if !needs_approval(&tool, review) {
        return Ok(None);
    }
    Ok(Some(Box::pin(async move { tool.preview(review).await })))
}
