//! Other people's MCP servers behind the gate: a child that misbehaves when told to, and servers on loopback.

mod brought;
mod changes;
#[cfg(target_os = "linux")]
mod children;
mod damaged;
mod fake;
mod faults;
mod http;
mod lists;
mod mock;
mod ordinary;
mod pinning;
mod policy;
mod results;
mod sessions;
mod writes;

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use tool_core::prelude::*;
use tool_core::store::MemoryStore;
use tool_core::testing::ScriptedModel;
use tool_core::upstream::Upstream;
use tool_core::{
    Access, Actor, Adapter, Agent, Caller, Configuration, ConversationClass, Gate, Limits, Policy, Provider, ToolCall,
    ToolResult, TrustZone, Turn, tags,
};

const SNAPSHOT: &str = include_str!("../../fixtures/snapshot-v1.json");
const FIXTURE: &str = env!("CARGO_BIN_EXE_upstream-fixture");

tool_core::upstream! { Fixture from "fixtures/snapshot-v1.json", name = "fixture":
    #![tool(sends_to = Nobody)]
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(EditorContent)] echo,
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(PublicContent)] #[origin(Own)] "count-words",
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(PublicContent)] act,
    #[tool(group = groups::Content, effect = ReadOnly, name = "act_briefly", timeout = "1s")] #[data_class(PublicContent)] act,
    #[tool(group = groups::Content, effect = ReadOnly, name = "fetch", sends_to = ExternalEu)] #[data_class(PublicContent)] echo,
    #[tool(group = groups::Editing, effect = NonIdempotentWrite, name = "send_mail", unattended_if = is_draft, preview = tell)]
    #[data_class(PublicContent)]
    "mail.send",
    /// Our own words.
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(PublicContent)] #[holds(tags::Personal)] type,
    #[cfg(any())] #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(PublicContent)] unlisted,
}

fn is_draft(call: &send_mail, _: Review<'_, send_mail>) -> bool {
    call.arguments["do"] == "draft"
}

fn tell(call: &send_mail, _: Review<'_, send_mail>) -> Option<String> {
    Some(format!("It will {}.", call.arguments["do"]))
}

/// Hand some arguments to `echo`.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
async fn relay(#[cx] cx: Cx<'_, Self>, json: String) -> Result<String, ToolError> {
    cx.call(echo { arguments: serde_json::from_str(&json)? }).await
}

/// Say hello.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
fn hello() -> &'static str {
    "Hello."
}

registry! { TOOLS for (): [hello, relay, ..Fixture] }

/// A gate in front of the fixture, and the fixture's folder.
struct Rig {
    gate: Gate,
    folder: TempDir,
}

impl Rig {
    fn new() -> Self {
        Self::with(|upstream| upstream, |_| {})
    }

    fn with(change: impl FnOnce(Upstream) -> Upstream, adjust: impl FnOnce(&mut Limits)) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("tools.json"), SNAPSHOT).unwrap();
        let upstream = Upstream::command([FIXTURE, folder.path().to_str().unwrap()]).with_trust_zone(TrustZone::Local);
        Self { gate: gate(change(upstream), adjust), folder }
    }

    fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    /// In one step, since the server may be reading it.
    fn write(&self, file: &str, text: &str) {
        fs::write(self.path("next"), text).unwrap();
        fs::rename(self.path("next"), self.path(file)).unwrap();
    }

    fn lines(&self, file: &str) -> Vec<String> {
        fs::read_to_string(self.path(file)).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    /// The parameters of each message with this method that the server got.
    fn received(&self, method: &str) -> Vec<Value> {
        let messages = self.lines("log").into_iter().filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        messages.filter(|message| message["method"] == method).map(|message| message["params"].clone()).collect()
    }

    fn access(&self) -> Access {
        self.gate.access(caller()).unwrap()
    }

    async fn call(&self, tool: &str, arguments: Value) -> ToolResult {
        call(&self.access(), tool, arguments).await
    }

    async fn assert_works(&self) {
        let result = self.call("echo", json!({"text": "hi"})).await;
        assert_eq!(result.text(), r#"{"text":"hi"}"#, "{:?}", result.cause());
    }
}

fn gate(upstream: Upstream, adjust: impl FnOnce(&mut Limits)) -> Gate {
    let mut limits = Limits::default();
    // A busy machine must not turn an offer into one that did not wait.
    limits.upstream_wait = Duration::from_secs(60);
    adjust(&mut limits);
    Gate::new(&TOOLS, (), Policy::new().with_upstream("fixture", upstream)).unwrap().with_limits(limits)
}

/// An agent on `gate` with a scripted model, and a caller for it.
fn scripted_agent(gate: &Gate, model: ScriptedModel) -> (Agent, Caller) {
    let provider = Provider::new(Adapter::Ollama, "http://localhost").with_trust_zone(TrustZone::Local);
    let policy =
        gate.policy().with_provider("here", provider).with_configuration("main", Configuration::new("here", "m"));
    gate.replace_policy(policy).unwrap();
    let agent = Agent::new(gate.clone(), model).with_store(MemoryStore::new());
    (agent, Caller::new(Actor::user("ann")).with_configuration("main"))
}

fn caller() -> Caller {
    Caller::new(Actor::user("ann")).with_zone(TrustZone::Local).accepting(["personal"])
}

async fn call(access: &Access, tool: &str, arguments: Value) -> ToolResult {
    access.call(tool, &arguments.to_string(), &mut ConversationClass::new()).await
}

async fn accept(access: &Access, class: &ConversationClass, tool: &str, arguments: Value) -> Turn {
    access.offer(class).await.unwrap().accept([ToolCall::new("1", tool, arguments.to_string())]).await
}

async fn approved(access: &Access, tool: &str, arguments: Value) -> ToolResult {
    let mut class = ConversationClass::new();
    let Turn::NeedsApproval(pending) = accept(access, &class, tool, arguments).await else { panic!("it did not wait") };
    pending.approve(&Actor::admin("boss")).unwrap().run(&mut class).await.remove(0)
}

async fn offers(access: &Access, tool: &str) -> bool {
    access.offer(&ConversationClass::new()).await.unwrap().tools().any(|offered| offered.name() == tool)
}

fn cause(result: &ToolResult) -> String {
    result.cause().map(ToString::to_string).unwrap_or_default()
}

async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.expect("it never came to hold");
}

/// The snapshot, after a change to the tool with this name.
fn changed(tool: &str, change: impl FnOnce(&mut Value)) -> String {
    let mut file: Value = serde_json::from_str(SNAPSHOT).unwrap();
    change(file["tools"].as_array_mut().unwrap().iter_mut().find(|entry| entry["name"] == tool).unwrap());
    file.to_string()
}
