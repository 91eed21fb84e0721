//! The code that is generated for each tool. Everything else about a call is written once.

use std::any::Any;
use std::sync::Arc;

use super::cx::Cx;
use super::encode::Encoder;
use super::review::{Review, Standpoint};
use super::scope::Scope;
use crate::gate::Gate;
use crate::registry::Handlers;
use crate::schema::decode::{ArgumentError, ArgumentLimits};
use crate::schema::{SchemaSource, ToolSchema};
use crate::support::BoxFuture;
use crate::tool::{Hook, Provide, Question, Run, ToolError};

/// Arguments, and how to read them.
struct Input<'a> {
    text: &'a str,
    schema: &'a ToolSchema,
    limits: ArgumentLimits,
}

type Decoding<'a> = Result<Box<dyn AnyCall + 'a>, ArgumentError>;

/// A tool's type, erased. Its fields are private, so holding one runs nothing.
#[doc(hidden)]
pub struct Handler<App> {
    pub(crate) source: SchemaSource,
    decode: for<'a> fn(&'a App, &Input<'_>) -> Decoding<'a>,
    /// Fills a [`Loan`] for this very tool, and ignores any other.
    lend: fn(&Arc<App>, &mut dyn Any),
}

/// The application as the provider of `T`'s state, for a tool that calls `T`.
pub(super) struct Loan<T: Run>(pub(super) Option<Arc<dyn Provide<T::State> + Send + Sync>>);

impl<App: Send + Sync + 'static> Handler<App> {
    pub(crate) fn bind(handlers: Vec<&'static Self>, app: Arc<App>) -> Box<dyn Handlers> {
        Box::new(BoundHandlers(Box::new((app, handlers))))
    }

    pub(crate) const fn of<T: Run>() -> Self
    where
        App: Provide<T::State>,
    {
        Self {
            source: SchemaSource::of::<T, T::Output>(),
            decode: |app, input| {
                let tool: T = input.schema.decode(input.text, input.limits)?;
                Ok(Box::new(DecodedCall { tool, state: app.provide() }))
            },
            lend: |app, loan| {
                if let Some(loan) = loan.downcast_mut::<Loan<T>>() {
                    loan.0 = Some(app.clone());
                }
            },
        }
    }
}

/// The handlers of one registry with its application's state, so that nothing above them is generic.
pub(super) struct BoundHandlers(Box<dyn WithState>);

trait WithState: Send + Sync {
    fn source(&self, index: usize) -> SchemaSource;
    fn decode<'a>(&'a self, index: usize, input: &Input<'_>) -> Decoding<'a>;
    fn lend(&self, index: usize, loan: &mut dyn Any);
}

impl<App: Send + Sync> WithState for (Arc<App>, Vec<&'static Handler<App>>) {
    fn source(&self, index: usize) -> SchemaSource {
        self.1[index].source
    }

    fn decode<'a>(&'a self, index: usize, input: &Input<'_>) -> Decoding<'a> {
        (self.1[index].decode)(&self.0, input)
    }

    fn lend(&self, index: usize, loan: &mut dyn Any) {
        (self.1[index].lend)(&self.0, loan);
    }
}

impl Handlers for BoundHandlers {
    fn source(&self, index: usize) -> SchemaSource {
        self.0.source(index)
    }
}

/// The gate keeps the handlers without knowing how to run one.
pub(super) fn handlers(gate: &Gate) -> &BoundHandlers {
    let handlers: &dyn Any = &*gate.toolbox().handlers;
    handlers.downcast_ref().unwrap_or_else(|| unreachable!("only `Handler::bind` makes handlers"))
}

impl BoundHandlers {
    pub(super) fn decode<'a>(&'a self, index: usize, gate: &Gate, text: &str) -> Decoding<'a> {
        self.0.decode(index, &Input { text, schema: gate.toolbox().schema(index), limits: gate.limits().into() })
    }

    pub(super) fn lend(&self, index: usize, loan: &mut dyn Any) {
        self.0.lend(index, loan);
    }
}

impl<App> Clone for Handler<App> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<App> Copy for Handler<App> {}

struct DecodedCall<'a, T: Run> {
    tool: T,
    state: &'a T::State,
}

/// A [`DecodedCall`] of any tool. Each method runs the author's code, but for `body`, which does so when polled.
pub(super) trait AnyCall: Send {
    /// Whether its body is a plain `fn`.
    #[cfg(feature = "runtime")]
    fn blocks(&self) -> bool;

    fn ask<'s>(&'s self, question: Question, at: Standpoint<'s>) -> Hook<'s>;

    fn body<'s>(self: Box<Self>, scope: &'s Scope<'s>, output: &'s mut Encoder) -> BoxFuture<'s, Result<(), ToolError>>
    where
        Self: 's;
}

impl<T: Run> AnyCall for DecodedCall<'_, T> {
    #[cfg(feature = "runtime")]
    fn blocks(&self) -> bool {
        T::__BLOCKS
    }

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
