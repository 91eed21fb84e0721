//! Aids for your own tests.

#[cfg(feature = "runtime")]
mod conformance;
#[cfg(feature = "runtime")]
mod scripted;

use std::fmt::Display;
use std::marker::PhantomData;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

#[cfg(feature = "runtime")]
pub use self::conformance::check_store;
#[cfg(feature = "runtime")]
pub use self::scripted::{ScriptedModel, SeenRequest};
use crate::registry::{Branch, Layout, Member, SetInfo, slot_count};
use crate::{
    Actor, Caller, ConversationClass, Gate, Policy, Provide, Registry, Run, ToolCall, ToolResult, TrustZone, Turn,
};

/// Calls one tool through a real gate, as an admin in the local zone, switched on and approved.
///
/// To test who is refused, or a tool that calls others, build a [`Gate`] yourself.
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
pub async fn call<T: Run>(
    state: impl Provide<T::State> + Send + Sync + 'static,
    arguments: impl Display,
) -> ToolResult {
    let call = ToolCall::new("test", T::INFO.name(), arguments.to_string());
    let gate =
        Gate::new(Alone::<T, _>::registry_for(&state), state, Policy::new().with_tool_switch(T::INFO.name(), true));
    let result = async {
        let (admin, mut class) = (Actor::admin("test"), ConversationClass::new());
        let access = gate.ok()?.access(Caller::new(admin.clone()).with_zone(TrustZone::Local)).ok()?;
        let ready = match access.offer(&class).await.ok()?.accept([call]).await {
            Turn::Ready(ready) => ready,
            Turn::NeedsApproval(pending) => pending.approve(&admin).ok()?,
        };
        ready.run(&mut class).await.pop()
    };
    result.await.unwrap_or_else(|| unreachable!("a local admin is refused nothing"))
}

/// A registry of the one tool `T`.
struct Alone<T, App>(PhantomData<(T, App)>);

impl<T: Run, App: Provide<T::State> + Send + Sync + 'static> Alone<T, App> {
    const SET: &'static SetInfo = &SetInfo::new("", &[Member::tool::<T>()]);
    const LAYOUT: &'static Layout<1, { slot_count(1) }, 1> = &Layout::new(Self::SET, TrustZone::Local);
    const MASKS: &'static [u64] = &Self::LAYOUT.masks::<{ crate::registry::mask_words(1, 1) }>();
    const HANDLERS: &'static [Option<crate::call::Handler<App>>] = &Branch::flatten::<1>(&[Branch::tool::<T>()]);
    const REGISTRY: &'static Registry<App> = &Self::LAYOUT.registry(Self::MASKS, Self::HANDLERS);

    fn registry_for(_: &App) -> &'static Registry<App> {
        Self::REGISTRY
    }
}

/// Runs a future on this thread, for tests and programs that have no executor.
///
/// A tool that uses tokio needs tokio's executor instead. Timeouts are not enforced here.
pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut future = pin!(future.into_future());
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}
