//! A function and a derived struct are the same tool to a model, a lock file and a waiting run.

#![expect(dead_code, unused_variables, reason = "these tools are mostly asked for their declarations")]

use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::lock::Lock;
use tool_core::prelude::*;
use tool_core::store::MemoryStore;
use tool_core::testing::ScriptedModel;
use tool_core::{
    Actor, Adapter, Agent, Caller, Configuration, Dialect, Gate, Policy, Provider, Registry, Reply, ToolCall, flow,
    tags,
};
use tool_core_tests::desk;
use tool_core_tests::history::answered;

struct ApiToken;

/// Where to.
#[derive(Deserialize, JsonSchema)]
struct Address {
    city: String,
}

#[derive(Deserialize, JsonSchema)]
struct Extras {
    gift: bool,
}

macro_rules! body {
    ($tool:ty) => {
        impl Run for $tool {
            type State = NoState;
            type Output = &'static str;

            async fn call(self, _: Cx<'_, Self>) -> Result<&'static str, ToolError> {
                Ok("derived")
            }
        }
    };
}

mod derived {
    use super::*;

    /// Ship an order.
    ///
    ///   It leaves today.
    #[derive(Tool, Deserialize, JsonSchema)]
    #[tool(group = groups::Editing, effect = NonIdempotentWrite)]
    #[data_class(EditorContent)]
    #[serde(rename_all = "camelCase")]
    pub struct ShipOrder {
        /// The order's id.
        #[schemars(range(min = 1))]
        order_id: u64,
        /// # Address
        /// As on the parcel,
        ///   line by line.
        to: Option<Address>,
        #[tool(open)]
        #[serde(default)]
        notes: Vec<String>,
        #[serde(flatten)]
        extras: Extras,
    }

    /// Restart the worker.
    #[derive(Tool, Deserialize, JsonSchema)]
    #[tool(group = groups::Content, effect = ReadOnly, approval)]
    #[data_class(PublicContent)]
    pub struct Restart;

    /// # A heading
    /// Send a mail.
    #[derive(Tool, Deserialize, JsonSchema)]
    #[tool(group = groups::Content, effect = ReadOnly, needs = ApiToken, sends_to = ExternalEu, accepts(tags::Personal), approval)]
    #[tool(name = "mail", unattended_if = flow::only_public, even_if_tainted, timeout = "2s")]
    #[data_class(group)]
    #[origin(Own)]
    pub struct SendMail {
        text: String,
    }

    body!(ShipOrder);
    body!(Restart);
    body!(SendMail);
    registry! { pub TOOLS for (): [ShipOrder, Restart, SendMail] }
}

mod functions {
    use super::*;

    /// Ship an order.
    ///
    ///   It leaves today.
    #[tool_core::tool(group = groups::Editing, effect = NonIdempotentWrite)]
    #[data_class(EditorContent)]
    #[serde(rename_all = "camelCase")]
    async fn ship_order(
        /** The order's id. */
        #[schemars(range(min = 1))]
        order_id: u64,
        /// # Address
        /// As on the parcel,
        ///   line by line.
        to: Option<Address>,
        #[tool(open)]
        #[serde(default)]
        notes: Vec<String>,
        #[serde(flatten)] extras: Extras,
    ) -> &'static str {
        "function"
    }

    /// Restart the worker.
    #[tool_core::tool(group = groups::Content, effect = ReadOnly, approval)]
    #[data_class(PublicContent)]
    fn restart() -> Result<&'static str, ToolError> {
        Ok("function")
    }

    /// # A heading
    /// Send a mail.
    #[tool_core::tool(group = groups::Content, effect = ReadOnly, sends_to = ExternalEu, accepts(tags::Personal), approval)]
    #[tool(name = "mail", unattended_if = flow::only_public, even_if_tainted, timeout = "2s")]
    #[data_class(group)]
    #[origin(Own)]
    fn send_mail(#[context] token: &ApiToken, text: String) -> &'static str {
        "function"
    }

    registry! { pub TOOLS for (): [ship_order, restart, send_mail] }

    #[test]
    fn both_forms_have_the_same_schema() {
        assert_eq!(schemars::schema_for!(ship_order), schemars::schema_for!(derived::ShipOrder));
        assert_eq!(schemars::schema_for!(restart), schemars::schema_for!(derived::Restart));
        assert_eq!(schemars::schema_for!(send_mail), schemars::schema_for!(derived::SendMail));
    }
}

fn gate(tools: &'static Registry<()>) -> Gate {
    let policy = Policy::new().with_provider("p", Provider::new(Adapter::OpenAiChat, "http://localhost"));
    Gate::new(tools, (), policy.with_configuration("local", Configuration::new("p", "m"))).unwrap()
}

fn declarations(tools: &'static Registry<()>, dialect: Dialect) -> String {
    let access = gate(tools).access(Caller::new(Actor::admin("a")).with_context(ApiToken)).unwrap();
    access.declarations(dialect).unwrap().json().to_owned()
}

/// Suspends a call under `before`, and approves its digest under `after`. Gives the tool's output.
async fn resume(before: &'static Registry<()>, after: &'static Registry<()>, call: ToolCall) -> Option<String> {
    let store = MemoryStore::new();
    let agent = |tools, reply| Agent::new(gate(tools), ScriptedModel::new().then(reply)).with_store(store.clone());
    let caller = desk::caller("local");
    let waiting = agent(before, Reply::new("").with_call(call)).run(caller.clone(), "Go.").await.unwrap();
    let pending = waiting.pending().unwrap();
    let outcome =
        agent(after, Reply::new("Fine.")).approve(pending.run(), pending.digest(), caller.actor()).await.ok()?;
    Some(answered(outcome.conversation())[0].1.text().to_owned())
}

#[test]
fn both_forms_have_the_same_declarations_and_lock_entry() {
    for &dialect in Dialect::ALL {
        let declared = declarations(&functions::TOOLS, dialect);
        assert!(["ship_order", "restart", "mail"].iter().all(|name| declared.contains(name)), "{declared}");
        assert_eq!(declared, declarations(&derived::TOOLS, dialect));
    }
    assert_eq!(Lock::of(&functions::TOOLS).to_string(), Lock::of(&derived::TOOLS).to_string());
}

#[tokio::test]
async fn a_waiting_run_survives_a_change_of_form() {
    for (name, arguments) in [("ship_order", r#"{"orderId": 7, "gift": true}"#), ("restart", "{}")] {
        let call = || ToolCall::new("1", name, arguments);
        assert_eq!(resume(&derived::TOOLS, &functions::TOOLS, call()).await.as_deref(), Some("function"));
        assert_eq!(resume(&functions::TOOLS, &derived::TOOLS, call()).await.as_deref(), Some("derived"));
    }
}

mod described {
    use super::*;

    /// Uses the old queue; see the migration notes.
    #[derive(Tool, Deserialize, JsonSchema)]
    #[tool(group = groups::Content, effect = ReadOnly, approval)]
    #[data_class(PublicContent)]
    #[schemars(description = "Restart the worker, gently.")]
    struct Restart;
    body!(Restart);

    const STOP: &str = "Stop the worker.";

    #[tool_core::tool(group = groups::Content, effect = ReadOnly)]
    #[data_class(PublicContent)]
    #[schemars(description = STOP)]
    fn stop() {}

    registry! { pub TOOLS for (): [Restart, stop] }
}

#[tokio::test]
async fn a_waiting_run_does_not_survive_a_change_of_description() {
    let result = resume(&functions::TOOLS, &described::TOOLS, ToolCall::new("1", "restart", "{}")).await;
    assert_ne!(result.as_deref(), Some("derived"));
}

#[test]
fn a_schemars_description_replaces_the_doc_comment() {
    for &dialect in Dialect::ALL {
        let declared = declarations(&described::TOOLS, dialect);
        assert!(
            declared.contains("Restart the worker, gently.") && declared.contains("Stop the worker."),
            "{declared}"
        );
        assert!(!declared.contains("migration"), "{declared}");
    }
}

#[tokio::test]
async fn a_function_that_a_tool_calls_is_held_to_its_bounds_if_it_has_any() {
    /// Take any numbers.
    #[tool_core::tool(group = groups::Content, effect = ReadOnly)]
    #[data_class(PublicContent)]
    fn free(_small: u8, _sizes: Vec<usize>, _signed: Option<i32>, _share: f32, _name: String) {}

    /// Take a digit.
    #[tool_core::tool(group = groups::Content, effect = ReadOnly)]
    #[data_class(PublicContent)]
    fn bounded(#[schemars(range(max = 9))] _digit: u8) {}

    /// Tell which calls run.
    #[tool_core::tool(group = groups::Content, effect = ReadOnly)]
    #[data_class(PublicContent)]
    async fn outer(#[cx] cx: Cx<'_>) -> [bool; 3] {
        let any = free { _small: 255, _sizes: vec![0], _signed: None, _share: 0.5, _name: String::new() };
        let (any, nine) = (cx.call(any).await.is_ok(), cx.call(bounded { _digit: 9 }).await.is_ok());
        [any, nine, cx.call(bounded { _digit: 10 }).await.is_ok()]
    }

    registry! { TOOLS for (): [free, bounded, outer] }
    let access = Gate::new(&TOOLS, (), Policy::new()).unwrap().access(Caller::default()).unwrap();
    let result = access.call("outer", "{}", &mut tool_core::ConversationClass::new()).await;
    assert_eq!(result.text(), "[true,true,false]");
}
