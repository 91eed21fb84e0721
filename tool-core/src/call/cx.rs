//! What a tool's body is handed.

use std::fmt;
use std::marker::PhantomData;

use super::scope::{Progress, Scope};
#[cfg(feature = "http")]
use crate::egress::Egress;
use crate::gate::Actor;
use crate::tables::{TablePolicy, Tables};
use crate::tool::{Needs, Run, ToolError};

/// What a running tool can reach. Only the gate makes one, and it fits the one tool `T`.
pub struct Cx<'a, T: Run> {
    state: &'a T::State,
    scope: &'a dyn AnyScope,
    brand: PhantomData<fn(T) -> T>,
}

/// A [`Scope`] whose fields the compiler cannot see. It would otherwise walk them all again for each tool, to prove that
/// the tool's future is `Send`.
trait AnyScope: Sync {
    fn get(&self) -> &Scope<'_>;
}

impl AnyScope for Scope<'_> {
    fn get(&self) -> &Scope<'_> {
        self
    }
}

impl<'a, T: Run> Cx<'a, T> {
    pub(super) fn new(state: &'a T::State, scope: &'a Scope<'a>) -> Self {
        Self { state, scope, brand: PhantomData }
    }

    pub(crate) fn scope(&self) -> &'a Scope<'a> {
        self.scope.get()
    }

    /// The state that the tool asked for.
    pub fn state(&self) -> &'a T::State {
        self.state
    }

    /// On whose behalf the tool runs. After an approval, that is still the run's owner.
    pub fn actor(&self) -> &'a Actor {
        self.scope().access().actor()
    }

    /// The value of the caller's context that the tool declared with `needs`.
    pub fn context<Value: 'static>(&self) -> &'a Value
    where
        T: Needs<Value>,
    {
        self.scope().access().needed()
    }

    /// An HTTP client that reaches only what the [`EgressScope`](crate::EgressScope) of this tool's group allows.
    #[cfg(feature = "http")]
    pub fn egress(&self) -> Egress<'a> {
        Egress {
            access: self.scope().access(),
            sender: self.scope(),
            traffic: &self.scope().effects.traffic,
            tool: T::INFO,
        }
    }

    /// The tables that this call may show: those that neither `policy` nor the operator denies, and
    /// that the actor is granted.
    pub fn tables(&self, policy: &'static TablePolicy) -> Tables<'a> {
        Tables::new(policy, self.scope().access())
    }

    /// Tells the application, or an MCP client, how far the work is.
    pub fn progress(&self, progress: Progress) {
        (self.scope().around.progress)(progress);
    }

    /// A key for an API that takes one, such as in an `Idempotency-Key` header. In the loop it is the same each time
    /// that this call is tried, in any process, and no other call has it. Elsewhere a call is tried once, and it is random.
    pub fn idempotency_key(&self) -> &'a str {
        self.scope().idempotency_key()
    }

    /// Adds a PNG, JPEG, GIF or WebP image to the result. Its content tells its type, whatever `media_type` says.
    /// It fails for any other type, and past the [`Limits`](crate::Limits) on images.
    pub fn attach_image(&self, media_type: &str, bytes: &[u8]) -> Result<(), ToolError> {
        self.scope().attach_image(media_type, bytes)
    }
}

impl<T: Run> Clone for Cx<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Run> Copy for Cx<'_, T> {}

impl<T: Run> fmt::Debug for Cx<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cx").field("tool", &T::INFO.name()).finish_non_exhaustive()
    }
}
