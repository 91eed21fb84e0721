use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::pin::Pin;

use crate::conversation::{ConversationClass, ToolCall, ToolResult};
use crate::gate::call::Handler;
use crate::gate::turn::Turn;
use crate::gate::{Actor, Caller, Gate};
use crate::label::TrustZone;
use crate::policy::Policy;
use crate::registry::{Branch, Layout, Member, Registry, SetInfo, mask_words, slot_count};
use crate::tool::{Provide, Run};

/// Calls one tool through a real gate, as an admin in the local zone, switched on and approved.
///
/// [`TestCall`] changes who calls and under which policy. For a tool that calls others, build a
/// [`Gate`] on your registry.
///
/// ```
/// use tool_core::prelude::*;
/// use tool_core::testing;
///
/// /// Greet someone.
/// #[derive(Tool, serde::Deserialize, schemars::JsonSchema)]
/// #[tool(group = groups::Content)]
/// #[data_class(PublicContent)]
/// struct Greet { name: String }
///
/// impl Run for Greet {
///     type State = String;
///     type Output = String;
///     async fn call(self, cx: Cx<'_, Self>) -> Result<String, ToolError> {
///         Ok(format!("{}, {}!", cx.state(), self.name))
///     }
/// }
///
/// let call = testing::call::<Greet>("Hello".to_owned(), r#"{"name": "world"}"#);
/// assert_eq!(testing::block_on(call).text(), "Hello, world!");
/// ```
pub fn call<T: Run>(state: impl Provide<T::State> + Send + Sync + 'static, arguments: impl Display) -> TestCall {
    let registry = Alone::<T, _>::registry_for(&state);
    TestCall {
        gate: Gate::new(registry, state, Policy::new().with_tool_switch(T::INFO.name(), true))
            .unwrap_or_else(|_| unreachable!("the policy names only the one registered tool")),
        caller: Caller::new(Actor::admin("test")).with_zone(TrustZone::Local),
        call: ToolCall::new("test", T::INFO.name(), arguments.to_string()),
    }
}

/// A [`call`] that is made when it is awaited.
#[must_use = "a call does nothing until it is awaited"]
pub struct TestCall {
    gate: Gate,
    caller: Caller,
    call: ToolCall,
}

impl TestCall {
    /// Calls on this actor's behalf. An admin still gives the approval.
    pub fn with_actor(mut self, actor: Actor) -> Self {
        self.caller.actor = actor;
        self
    }

    /// Calls for a model in this zone.
    pub fn with_zone(self, zone: TrustZone) -> Self {
        Self { caller: self.caller.with_zone(zone), ..self }
    }

    /// Calls under this policy, which alone then decides whether the tool is switched on.
    ///
    /// # Panics
    ///
    /// If the policy is invalid for a registry of this one tool.
    #[track_caller]
    #[expect(clippy::panic, reason = "a mistake in a test should fail that test")]
    pub fn with_policy(self, policy: Policy) -> Self {
        match self.gate.replace_policy(policy) {
            Ok(()) => self,
            Err(error) => panic!("the test's policy is invalid:\n{error}"),
        }
    }

    async fn make(self) -> Option<ToolResult> {
        let mut class = ConversationClass::new();
        let ready = match self.gate.access(self.caller).ok()?.offer(&class).await.ok()?.accept([self.call]).await {
            Turn::Ready(ready) => ready,
            Turn::NeedsApproval(pending) => pending.approve(&Actor::admin("test")).ok()?,
        };
        ready.run(&mut class).await.pop()
    }
}

impl IntoFuture for TestCall {
    type Output = ToolResult;
    type IntoFuture = Pin<Box<dyn Future<Output = ToolResult> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.make().await.unwrap_or_else(|| unreachable!("an empty conversation may go anywhere")) })
    }
}

impl fmt::Debug for TestCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TestCall").field("call", &self.call).finish_non_exhaustive()
    }
}

/// A registry of the one tool `T`.
struct Alone<T, App>(PhantomData<(T, App)>);

impl<T: Run, App: Provide<T::State> + Send + Sync + 'static> Alone<T, App> {
    const SET: &'static SetInfo = &SetInfo::new("", &[Member::tool::<T>()]);
    const LAYOUT: &'static Layout<1, { slot_count(1) }, 1> = &Layout::new(Self::SET, TrustZone::Local);
    const MASKS: &'static [u64] = &Self::LAYOUT.masks::<{ mask_words(1, 1) }>();
    const HANDLERS: &'static [Option<Handler<App>>] = &Branch::flatten::<1>(&[Branch::tool::<T>()]);
    const REGISTRY: &'static Registry<App> = &Self::LAYOUT.registry(Self::MASKS, Self::HANDLERS);

    fn registry_for(_: &App) -> &'static Registry<App> {
        Self::REGISTRY
    }
}
