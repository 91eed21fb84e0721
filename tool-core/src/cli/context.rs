//! The application's way to get an actor's context.

use std::error::Error;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use crate::agent::Metadata;
use crate::gate::{Actor, Context};
use crate::support::BoxFuture;

pub(super) type Fetched = Result<Context, Box<dyn Error + Send + Sync>>;
type Fetch = dyn Fn(Actor, Metadata) -> BoxFuture<'static, Fetched> + Send + Sync;

/// The assertion keeps `Commands` unwind safe.
#[derive(Clone)]
pub(super) struct ContextFor(Arc<AssertUnwindSafe<Box<Fetch>>>);

impl ContextFor {
    pub(super) fn new<F>(fetch: impl Fn(Actor, Metadata) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Fetched> + Send + 'static,
    {
        Self(Arc::new(AssertUnwindSafe(Box::new(move |actor, metadata| Box::pin(fetch(actor, metadata))))))
    }

    pub(super) fn fetch(&self, actor: Actor, metadata: Metadata) -> BoxFuture<'static, Fetched> {
        (self.0.0)(actor, metadata)
    }
}

impl Default for ContextFor {
    fn default() -> Self {
        Self::new(|_, _| async { Ok(Context::new()) })
    }
}

impl fmt::Debug for ContextFor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ContextFor").finish_non_exhaustive()
    }
}
