//! An application whose tools note what they were given, and whose scripted model calls what its prompt lists.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Router;
use serde_json::json;
use tokio::sync::Semaphore;
use tool_core::console::Console;
use tool_core::prelude::*;
use tool_core::store::MemoryStore;
use tool_core::{
    Actor, Agent, Caller, Gate, Limits, Model, ModelError, ModelErrorKind, ModelRequest, PendingRun, Reply, ToolCall,
    tool,
};
use tool_core_tests::desk::{self, Journal};

/// In every answer, output and error, and so the owner's alone.
pub const PRIVATE: &str = "owners-eyes-only";

#[derive(Provide, Clone)]
pub struct Shop {
    #[provide]
    pub journal: Journal,
    /// `slow_write` ends when it gets a permit.
    #[provide]
    pub latch: Arc<Semaphore>,
}

/// Pay money back.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, permission = "refunds", preview = describe)]
#[data_class(EditorContent)]
fn refund(#[state] journal: &Journal, #[cx] cx: Cx<'_>, cents: u32) -> Result<&'static str, ToolError> {
    journal.note(format!("refund {cents} as {}", cx.actor().id().unwrap()));
    match cents {
        404 => Err(ToolError::for_model(PRIVATE)),
        500 => Err(ToolError::outcome_unknown(PRIVATE)),
        _ => Ok(PRIVATE),
    }
}

fn describe(call: &refund, _: Review<'_, refund>) -> String {
    format!("Pay back {} cents.", call.cents)
}

/// Close an account.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, second_person)]
#[data_class(EditorContent)]
fn close_account(#[state] journal: &Journal, account: u32) {
    journal.note(format!("close {account}"));
}

/// Write something, slowly.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, timeout = "600s")]
#[data_class(EditorContent)]
async fn slow_write(#[state] shop: &Shop) {
    shop.journal.note("began");
    shop.latch.acquire().await.unwrap().forget();
    shop.journal.note("ended");
}

/// Read the mail.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
fn read_mail() -> &'static str {
    PRIVATE
}

/// Read the keys.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(SecretAdjacent)]
fn read_keys() {}

/// Send a parcel, with arguments of every kind.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, sends_to = ExternalGlobal, preview = quote)]
#[data_class(EditorContent)]
fn ship(
    #[state] journal: &Journal,
    to: String,
    serial: u128,
    notes: String,
    hidden: String,
    parts: Vec<BTreeMap<String, Vec<i64>>>,
) {
    journal.note(format!("{:?}", (to, serial, notes, hidden, parts)));
}

fn quote(call: &ship, _: Review<'_, ship>) -> String {
    format!("Ship to {}.\n{}", call.to, call.hidden)
}

/// Publish a page.
///
/// This paragraph is for the model.
#[tool(group = groups::Editing, effect = IdempotentWrite, unattended_if = is_quiet)]
#[data_class(EditorContent)]
fn publish(path: Option<String>, #[serde(default = "everyone")] notify: Vec<String>) {
    drop((path, notify));
}

fn everyone() -> Vec<String> {
    vec!["everyone".to_owned()]
}

fn is_quiet(call: &publish, _: Review<'_, publish>) -> bool {
    call.notify.is_empty()
}

/// Arguments of `ship` that a careless page would show or give back wrongly.
pub const PARCEL: &str = r#"{"to": "<img src=x onerror=alert(1)>\"", "serial": 340282366920938463463374607431768211455,
    "notes": "\n one &amp;\n\n</textarea>two \n", "hidden": "a\u202eb\r\nc\u0000\\u{202e}\udb40\udc41",
    "parts": [{"b\u200b": [-9007199254740993], "a": []}]}"#;

/// What `ship` notes of [`PARCEL`] with another `to`.
pub fn parcel_to(to: &str) -> String {
    let parts = vec![BTreeMap::from([("a", vec![]), ("b\u{200b}", vec![-9_007_199_254_740_993_i64])])];
    format!("{:?}", (to, u128::MAX, "\n one &amp;\n\n</textarea>two \n", "a\u{202e}b\r\nc\0\\u{202e}\u{e0041}", parts))
}

registry! { TOOLS for Shop: [refund, close_account, slow_write, read_mail, read_keys, ship, publish] }

/// The calls of one reply, each a tool's name and its arguments.
pub type Calls<'a> = &'a [(&'a str, &'a str)];

struct Scripted;

impl Model for Scripted {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        let messages = request.conversation().messages();
        let tool_core::Message::User(prompt) = &messages[0] else { panic!("a prompt comes first") };
        let replies: Vec<Vec<(String, String)>> = serde_json::from_str(prompt.text()).unwrap();
        match replies.get(messages.len() - 1) {
            None => Ok(Reply::new(PRIVATE)),
            Some(calls) if calls.is_empty() => Err(ModelError::new(ModelErrorKind::Setup, PRIVATE)),
            Some(calls) => {
                let calls = calls.iter().map(|(tool, arguments)| ToolCall::new("", tool, arguments));
                Ok(calls.fold(Reply::new(PRIVATE), Reply::with_call))
            }
        }
    }
}

#[derive(Clone)]
pub struct App {
    pub agent: Agent,
    pub shop: Shop,
}

impl App {
    pub fn new() -> Self {
        Self::with_limits(Limits::default())
    }

    pub fn with_limits(limits: Limits) -> Self {
        let shop = Shop { journal: Journal::default(), latch: Arc::new(Semaphore::new(0)) };
        let gate = Gate::new(&TOOLS, shop.clone(), desk::policy()).unwrap().with_limits(limits);
        Self { agent: Agent::new(gate, Scripted).with_store(MemoryStore::new()), shop }
    }

    /// Starts a run of [`owner`] in which the model gives these replies, and then answers. An empty one fails.
    pub async fn suspend(&self, replies: &[Calls<'_>]) -> PendingRun {
        self.suspend_for(owner(), "T-1", replies).await
    }

    pub async fn suspend_for(&self, owner: Actor, ticket: &str, replies: &[Calls<'_>]) -> PendingRun {
        let run = self.agent.run(Caller::new(owner).with_configuration("local"), json!(replies).to_string());
        run.with_metadata("ticket", ticket).await.unwrap().pending().unwrap().clone()
    }

    pub async fn refund(&self, cents: u32) -> PendingRun {
        self.suspend(&[&[("refund", &json!({"cents": cents}).to_string())]]).await
    }

    pub fn console(&self) -> Console {
        Console::new(self.agent.clone(), |request| async move { request.extensions.get::<Actor>().cloned() })
    }

    pub fn router(&self) -> Router {
        self.console().router()
    }

    pub fn ran(&self) -> Vec<String> {
        self.shop.journal.entries()
    }
}

pub fn owner() -> Actor {
    Actor::user("owner").in_tenant("acme").with_permission("refunds")
}

pub fn approver(id: &str) -> Actor {
    Actor::user(id).in_tenant("acme").with_permission("refunds").with_permission(Actor::APPROVER)
}
