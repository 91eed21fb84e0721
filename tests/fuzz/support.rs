//! What the targets share. No body here panics or hangs, since libFuzzer would take that for a finding, and
//! nothing opens a connection or starts a program.

use std::sync::{Arc, LazyLock, Mutex};

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tool_core::prelude::*;
use tool_core::testing::block_on;
use tool_core::wire::{Request, RequestError};
use tool_core::{
    Access, Actor, Adapter, Caller, Configuration, Conversation, Gate, PendingCall, Policy, Provider, TrustZone,
};

/// A write that ran, or that an approver is shown.
#[derive(Debug, Clone, PartialEq)]
pub enum Write {
    Mail(SendMail),
    Pay(Pay),
}

impl Write {
    pub fn shown_in(call: &PendingCall) -> Self {
        match call.tool() {
            "send_mail" => Self::Mail(serde_json::from_str(call.arguments()).unwrap()),
            _ => Self::Pay(serde_json::from_str(call.arguments()).unwrap()),
        }
    }
}

#[derive(Clone, Default)]
pub struct Journal(Arc<Mutex<Vec<Write>>>);

impl Journal {
    /// The writes since this was last called.
    pub fn take(&self) -> Vec<Write> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// Send a mail.
#[derive(Tool, Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = NonIdempotentWrite, permission = "mail", preview = Self::preview)]
#[data_class(PublicContent)]
pub struct SendMail {
    pub to: String,
    #[tool(open)]
    #[serde(default)]
    pub body: String,
    pub cc: Option<Vec<String>>,
    #[serde(default)]
    pub priority: f32,
}

impl Run for SendMail {
    type State = Journal;
    type Output = ();

    async fn call(self, cx: Cx<'_, Self>) -> Result<(), ToolError> {
        let is_answered = self.to != "nobody";
        cx.state().0.lock().unwrap().push(Write::Mail(self));
        if is_answered { Ok(()) } else { Err(ToolError::outcome_unknown("no answer")) }
    }
}

impl SendMail {
    async fn preview(&self, _: Review<'_, Self>) -> Option<String> {
        Some(format!("To {}: {}", self.to, self.body))
    }
}

/// Pay a supplier.
#[derive(Tool, Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = NonIdempotentWrite, second_person)]
#[data_class(PublicContent)]
pub struct Pay {
    pub cents: u32,
}

impl Run for Pay {
    type State = Journal;
    type Output = ();

    async fn call(self, cx: Cx<'_, Self>) -> Result<(), ToolError> {
        cx.state().0.lock().unwrap().push(Write::Pay(self));
        Ok(())
    }
}

/// Read a page.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
#[holds(tool_core::tags::Personal)]
fn read_page(id: u32) -> u32 {
    id
}

registry! { pub TOOLS for Journal: [read_page, SendMail, Pay] }

/// A gate with the configuration `local`, whose provider is never connected to.
pub fn gate(adapter: Adapter) -> (Gate, Journal) {
    let provider =
        Provider::new(adapter, "http://provider.invalid").with_trust_zone(TrustZone::Local).with_accepts(["personal"]);
    let policy =
        Policy::new().with_provider("local", provider).with_configuration("local", Configuration::new("local", "m"));
    let journal = Journal::default();
    (Gate::new(&TOOLS, journal.clone(), policy).unwrap(), journal)
}

pub fn owner() -> Actor {
    Actor::user("owner").in_tenant("acme").with_permission("mail")
}

pub fn caller() -> Caller {
    Caller::new(owner()).with_configuration("local")
}

/// For each of [`Adapter::ALL`], a caller who is offered only the read.
pub static READERS: LazyLock<Vec<Access>> = LazyLock::new(|| {
    Adapter::ALL.iter().map(|&adapter| gate(adapter).0.access(caller().with_tools(["read_page"])).unwrap()).collect()
});

/// The request for `conversation` in each format that may have it. Each is checked to be JSON.
pub fn bodies(conversation: &Conversation) -> Vec<String> {
    let body = |access: &Access| {
        let offer = block_on(access.offer(conversation.class())).ok()?;
        let body = match Request::new(&offer, conversation) {
            Err(RequestError::Attachment(_)) => return None,
            request => request.unwrap().body(),
        };
        serde_json::from_str::<IgnoredAny>(&body).unwrap();
        Some(body)
    };
    READERS.iter().filter_map(body).collect()
}

/// Runs `work` on a clock that skips ahead whenever all tasks wait.
pub fn without_waiting<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap().block_on(work)
}

/// Equality, but for the last digits of a decimal: serde_json's own reading of those is not exact.
pub fn alike(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            let (a, b) = (a.as_f64().unwrap(), b.as_f64().unwrap());
            (a - b).abs() <= (a.abs() * 1e-6).max(1e-44)
        }
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| alike(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| alike(a, b)))
        }
        _ => a == b,
    }
}

/// Checks that a message can go to a log or a terminal.
#[track_caller]
pub fn assert_one_line(message: &str) {
    assert!(!message.contains(|c: char| c.is_control() || c == '\u{202e}'), "{message:?}");
}
