use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::pin::Pin;

use crate::call::Handler;
use crate::conversation::{ConversationClass, ToolCall, ToolResult};
use crate::gate::{Actor, Caller, Gate};
use crate::label::TrustZone;
use crate::policy::Policy;
use crate::registry::{Branch, Layout, Member, Registry, SetInfo, slot_count};
use crate::tool::{Provide, Run, ToolInfo};
use crate::turn::Turn;

/// Calls one tool through a real gate, as an admin in the local zone, switched on and approved, for a model
/// that accepts the tool's own tags.
///
/// [`TestCall`] changes who calls, with what context and under which policy. For a tool that calls others, build a
/// [`Gate`] on your registry.
///
/// ```
/// use tool_core::prelude::*;
/// use tool_core::testing;
///
/// /// Greet someone.
/// #[derive(Tool, serde::Deserialize, schemars::JsonSchema)]
/// #[tool(group = groups::Content, effect = ReadOnly)]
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
///
/// # Panics
///
/// If the tool has one of the [`Gate::schema_faults`]. When the call is awaited, if the tool lives on an upstream
/// that the policy lacks: it would be withheld, and a test that expects a refusal would pass for the wrong reason.
#[track_caller]
pub fn call<T: Run>(state: impl Provide<T::State> + Send + Sync + 'static, arguments: impl Display) -> TestCall {
    let registry = Alone::<T, _>::registry_for(&state);
    let gate = Gate::new(registry, state, Policy::new().with_tool_switch(T::INFO.name(), true))
        .unwrap_or_else(|_| unreachable!("the policy names only the one registered tool"));
    let faults = String::from_iter(gate.schema_faults().iter().map(ToString::to_string));
    assert!(faults.is_empty(), "{faults}");
    TestCall {
        gate,
        caller: Caller::new(Actor::admin("test")).with_zone(TrustZone::Local),
        accepts: T::INFO.label().tags().map(str::to_owned).collect(),
        call: ToolCall::new("test", T::INFO.name(), arguments.to_string()),
    }
}

/// A [`call`] that is made when it is awaited.
#[must_use = "a call does nothing until it is awaited"]
pub struct TestCall {
    gate: Gate,
    caller: Caller,
    accepts: Vec<String>,
    call: ToolCall,
}

impl TestCall {
    /// Calls on this actor's behalf. Another admin of their tenant gives the approval.
    pub fn with_actor(mut self, actor: Actor) -> Self {
        self.caller.actor = actor;
        self
    }

    /// Calls for a model in this zone.
    pub fn with_zone(self, zone: TrustZone) -> Self {
        Self { caller: self.caller.with_zone(zone), ..self }
    }

    /// Calls for a model that accepts these tags alone.
    pub fn accepting(self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { accepts: tags.into_iter().map(Into::into).collect(), ..self }
    }

    /// Adds a value to the caller's context, as [`Caller::with_context`] does.
    pub fn with_context(self, value: impl Send + Sync + 'static) -> Self {
        Self { caller: self.caller.with_context(value), ..self }
    }

    /// Calls under this policy, which alone then decides whether the tool is switched on. What it says of other
    /// tools and groups is ignored, so the application's own policy will do.
    ///
    /// # Panics
    ///
    /// If the policy is invalid in any other way.
    #[track_caller]
    #[expect(clippy::panic, reason = "a mistake in a test should fail that test")]
    pub fn with_policy(self, mut policy: Policy) -> Self {
        for tool in self.gate.tools() {
            keep_only(tool, &mut policy);
        }
        match self.gate.replace_policy(policy) {
            Ok(()) => self,
            Err(error) => panic!("the test's policy is invalid:\n{error}"),
        }
    }

    /// Sends an upstream tool's call to this stand-in. The [policy](Self::with_policy) must still have the upstream.
    ///
    /// # Panics
    ///
    /// If the tool does not come from that upstream.
    #[cfg(feature = "upstream")]
    #[track_caller]
    pub fn with_upstream(self, fake: &super::FakeUpstream) -> Self {
        fake.take_place_in(&self.gate);
        self
    }

    async fn make(self) -> Option<ToolResult> {
        let mut class = ConversationClass::new();
        let (caller, approver) = (self.caller.clone().accepting(self.accepts), second_person(self.caller.actor()));
        let ready = match self.gate.access(caller).ok()?.offer(&class).await.ok()?.accept([self.call]).await {
            Turn::Ready(ready) => ready,
            Turn::NeedsApproval(pending) => pending.approve(&approver).ok()?,
        };
        ready.run(&mut class).await.pop()
    }
}

/// An admin of the caller's tenant who is not the caller.
pub(super) fn second_person(caller: &Actor) -> Actor {
    let admin = Actor::admin(format!("approver of {}", caller.id().unwrap_or_default()));
    match caller.tenant() {
        Some(tenant) => admin.in_tenant(tenant),
        None => admin,
    }
}

/// Drops the names that a registry of this one tool would refuse as unknown.
fn keep_only(tool: &ToolInfo, policy: &mut Policy) {
    let (name, group) = (tool.name(), tool.group().name());
    policy.tool_switches.retain(|other, _| other == name);
    policy.always_approved.retain(|other| other == name);
    policy.second_person.retain(|other| other == name);
    policy.group_switches.retain(|other, _| other == group);
    policy.endpoints.retain(|other, _| other == group);
    for configuration in policy.configurations.values_mut() {
        configuration.allowed_groups.iter_mut().for_each(|allowed| allowed.retain(|other| other == group));
        configuration.deferred_groups.clear();
    }
}

impl IntoFuture for TestCall {
    type Output = ToolResult;
    type IntoFuture = Pin<Box<dyn Future<Output = ToolResult> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        for name in self.gate.tools().iter().filter_map(|tool| tool.upstream()) {
            assert!(self.gate.policy().upstreams.contains_key(name), "the test's policy has no `[upstreams.{name}]`");
        }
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
    const HANDLERS: &'static [Option<Handler<App>>] = &Branch::flatten::<1>(&[Branch::tool::<T>()]);
    const REGISTRY: &'static Registry<App> = &Self::LAYOUT.registry(Self::HANDLERS);

    fn registry_for(_: &App) -> &'static Registry<App> {
        Self::REGISTRY
    }
}
