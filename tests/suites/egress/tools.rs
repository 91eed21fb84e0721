//! Tools that hand their client to a test, one for each scope.

use std::pin::Pin;
use std::sync::Mutex;

use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;
use tool_core::{Actor, Caller, ConversationClass, Egress, Gate, Limits, Policy, TrustZone};

type Body = Box<dyn for<'a> FnOnce(Egress<'a>) -> Pin<Box<dyn Future<Output = ()> + Send + 'a>> + Send>;

/// What the next tool call does.
#[derive(Default)]
pub struct Next(Mutex<Option<Body>>);

#[derive(Group)]
#[group(egress = ConfiguredEndpoint)]
struct Billing;

#[derive(Group)]
#[group(egress = OpenWeb)]
struct Web;

macro_rules! tools {
    ($($name:ident in $group:path $(=> $zone:ident)?),*) => {
        $(
            /// Run the test's body.
            #[derive(Tool, Deserialize, JsonSchema)]
            #[tool(group = $group, effect = ReadOnly $(, sends_to = $zone)?)]
            #[data_class(PublicContent)]
            struct $name;

            impl Run for $name {
                type State = Next;
                type Output = ();

                async fn call(self, cx: Cx<'_, Self>) -> Result<(), ToolError> {
                    let body = cx.state().0.lock()?.take().ok_or("no body")?;
                    body(cx.egress()).await;
                    Ok(())
                }
            }
        )*
        registry! { pub TOOLS for Next: [$($name,)* change, search_plainly, read_key, search_after_reading] }
    };
}

tools!(Read in groups::Content, Probe in groups::System, Search in groups::Rag, Bill in Billing, Fetch in Web => ExternalGlobal);

/// Run the test's body, as a write.
#[tool_core::tool(group = groups::System, effect = IdempotentWrite, unattended_if = tool_core::flow::untainted)]
#[data_class(PublicContent)]
async fn change(#[state] next: &Next, #[cx] cx: Cx<'_, Self>) -> Result<(), ToolError> {
    let body = next.0.lock()?.take().ok_or("no body")?;
    body(cx.egress()).await;
    Ok(())
}

/// Send a request as a tool's author would, with no thought of a refusal. Its answer is above every outside zone.
#[tool_core::tool(group = groups::Rag, effect = ReadOnly)]
#[data_class(SecretAdjacent)]
async fn search_plainly(#[cx] cx: Cx<'_, Self>, url: String) -> Result<u16, ToolError> {
    Ok(cx.egress().get(&url).send().await?.status())
}

/// Read a key.
#[tool_core::tool(group = groups::Accounts, effect = ReadOnly)]
#[data_class(SecretAdjacent)]
fn read_key() -> &'static str {
    "key"
}

/// Send a request, read a key, and send another.
#[tool_core::tool(group = groups::Rag, effect = ReadOnly)]
#[data_class(SecretAdjacent)]
async fn search_after_reading(#[cx] cx: Cx<'_, Self>, url: String) -> Result<u16, ToolError> {
    cx.egress().get(&url).send().await?;
    let key = cx.call(read_key {}).await?;
    Ok(cx.egress().get(&format!("{url}?{key}")).send().await?.status())
}

pub struct App {
    pub gate: Gate,
    next: std::sync::Arc<Next>,
}

impl App {
    pub fn new(policy: Policy) -> Self {
        let next = std::sync::Arc::<Next>::default();
        Self { gate: Gate::new(&TOOLS, next.clone(), policy).unwrap(), next }
    }

    pub fn owning(sites: &[&str]) -> Self {
        Self::new(sites.iter().fold(Policy::new(), |policy, site| policy.with_own_site(*site)))
    }

    pub fn limited(self, change: impl FnOnce(&mut Limits)) -> Self {
        let mut limits = Limits::default();
        change(&mut limits);
        Self { gate: self.gate.with_limits(limits), ..self }
    }

    /// Runs `body` inside the tool of this name, and gives back what it came to.
    pub async fn inside<T: Send + 'static>(
        &self,
        tool: &str,
        body: impl for<'a> FnOnce(Egress<'a>) -> Pin<Box<dyn Future<Output = T> + Send + 'a>> + Send + 'static,
    ) -> T {
        let (sender, receiver) = std::sync::mpsc::channel();
        *self.next.0.lock().unwrap() =
            Some(Box::new(move |egress| Box::pin(async move { sender.send(body(egress).await).unwrap() })));
        let access = self.gate.access(Caller::new(Actor::admin("admin")).with_zone(TrustZone::Local)).unwrap();
        let result = access.call(tool, "{}", &mut ConversationClass::new()).await;
        receiver.try_recv().unwrap_or_else(|_| panic!("{result:?}"))
    }

    /// Sends the request that `build` makes from `url`, as the own-site tool.
    pub async fn send(
        &self,
        url: String,
        build: impl for<'a> FnOnce(Egress<'a>, &str) -> tool_core::EgressRequest<'a> + Send + 'static,
    ) -> Result<tool_core::EgressResponse, tool_core::EgressError> {
        self.inside("probe", move |egress| Box::pin(build(egress, &url).send())).await
    }

    /// The same, as an own-site tool that writes.
    pub async fn write(
        &self,
        url: String,
        build: impl for<'a> FnOnce(Egress<'a>, &str) -> tool_core::EgressRequest<'a> + Send + 'static,
    ) -> Result<tool_core::EgressResponse, tool_core::EgressError> {
        self.inside("change", move |egress| Box::pin(build(egress, &url).send())).await
    }

    pub async fn get(&self, url: String) -> Result<tool_core::EgressResponse, tool_core::EgressError> {
        self.send(url, |egress, url| egress.get(url)).await
    }
}
