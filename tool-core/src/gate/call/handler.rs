//! The code that is generated for each tool. Everything else about a call is written once.

use std::any::Any;
use std::sync::Arc;

use super::cx::{Cx, Scope};
use super::encode::Encoder;
use super::review::{Review, Standpoint};
use crate::schema::decode::{ArgumentError, ArgumentLimits};
use crate::schema::{SchemaSource, ToolSchema};
use crate::support::BoxFuture;
use crate::tool::{Hook, Provide, Question, Run, ToolError};

/// Arguments, and how to read them.
pub(super) struct Input<'a> {
    pub(super) text: &'a str,
    pub(super) schema: &'a ToolSchema,
    pub(super) limits: ArgumentLimits,
}

pub(super) type Decoding<'a> = Result<Box<dyn AnyCall + 'a>, ArgumentError>;

/// A tool's type, erased. Its fields are private, so holding one runs nothing.
#[doc(hidden)]
pub struct Handler<App> {
    pub(crate) source: SchemaSource,
    pub(super) decode: for<'a> fn(&'a App, &Input<'_>) -> Decoding<'a>,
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
            decode: |app, input| {
                let tool: T = input.schema.decode(input.text, input.limits)?;
                Ok(Box::new(Call { tool, state: app.provide() }))
            },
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

struct Call<'a, T: Run> {
    tool: T,
    state: &'a T::State,
}

/// A [`Call`] of any tool. Each method runs the author's code, but for `body`, which does so when polled.
pub(super) trait AnyCall: Send {
    fn ask<'s>(&'s self, question: Question, at: Standpoint<'s>) -> Hook<'s>;

    fn body<'s>(self: Box<Self>, scope: &'s Scope<'s>, output: &'s mut Encoder) -> BoxFuture<'s, Result<(), ToolError>>
    where
        Self: 's;
}

impl<T: Run> AnyCall for Call<'_, T> {
    fn ask<'s>(&'s self, question: Question, at: Standpoint<'s>) -> Hook<'s> {
        self.tool.__ask(question, Review::new(self.state, at))
    }

    fn body<'s>(self: Box<Self>, scope: &'s Scope<'s>, output: &'s mut Encoder) -> BoxFuture<'s, Result<(), ToolError>>
    where
        Self: 's,
    {
        let Self { tool, state } = *self;
        Box::pin(async move { output.encode(&tool.call(Cx::new(state, scope)).await?) })
    }
}
