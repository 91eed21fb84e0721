//! A small application whose tools note down when their bodies run, and misbehave on request.

use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tool_core::prelude::*;
use tool_core::{Actor, Adapter, Caller, Configuration, Gate, Policy, Progress, Provider, TrustZone};

/// What the secret tool returns, and what failures quote.
pub const SECRET: &str = "hunter2-marker";

/// The bodies that ran, in order.
#[derive(Clone, Default)]
pub struct Journal(Arc<Mutex<Vec<String>>>);

impl Journal {
    pub fn note(&self, entry: impl Into<String>) {
        self.0.lock().unwrap().push(entry.into());
    }

    pub fn entries(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

#[derive(Provide)]
pub struct Desk {
    #[provide]
    pub journal: Journal,
}

/// How a body ends.
#[derive(Serialize, Deserialize, JsonSchema, Default, Clone, Copy)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    #[default]
    Return,
    Fail,
    FailForModel,
    Doubt,
    Panic,
    Hang,
    /// Lets other calls run first.
    Yield,
}

impl Ending {
    async fn reach(self) -> Result<(), ToolError> {
        match self {
            Self::Return => {}
            Self::Fail => Err(std::io::Error::other(SECRET))?,
            Self::FailForModel => return Err(ToolError::for_model("Try another page.").with_cause(SECRET)),
            Self::Doubt => return Err(ToolError::outcome_unknown(SECRET)),
            Self::Panic => panic!("{SECRET}"),
            Self::Hang => std::future::pending().await,
            Self::Yield => {
                let mut yielded = false;
                std::future::poll_fn(|task| {
                    task.waker().wake_by_ref();
                    if std::mem::replace(&mut yielded, true) { ().into() } else { std::task::Poll::Pending }
                })
                .await;
            }
        }
        Ok(())
    }
}

/// Read a page.
#[derive(Tool, Serialize, Deserialize, JsonSchema, Default)]
#[tool(group = groups::Content, effect = ReadOnly, timeout = "2s", needs_approval = Self::needs_approval)]
#[data_class(group)]
pub struct ReadPage {
    pub id: u32,
    #[serde(default)]
    pub ending: Ending,
}

impl Run for ReadPage {
    type State = Journal;
    type Output = Value;

    async fn call(self, cx: Cx<'_, Self>) -> Result<Value, ToolError> {
        cx.state().note(format!("read {}", self.id));
        cx.progress(Progress::new(1).of(2).with_message("reading"));
        self.ending.reach().await?;
        if matches!(self.ending, Ending::Yield) {
            cx.state().note(format!("done {}", self.id));
        }
        Ok(json!({"id": self.id}))
    }
}

impl ReadPage {
    fn needs_approval(&self, _: Review<'_, Self>) -> bool {
        self.id == 666
    }
}

/// Read a secret.
#[derive(Tool, Serialize, Deserialize, JsonSchema)]
#[tool(group = groups::Accounts, effect = ReadOnly)]
#[data_class(SecretAdjacent)]
pub struct ReadSecret;

impl Run for ReadSecret {
    type State = Desk;
    type Output = &'static str;

    async fn call(self, cx: Cx<'_, Self>) -> Result<&'static str, ToolError> {
        cx.state().journal.note("secret");
        Ok(SECRET)
    }
}

/// Send a mail.
#[derive(Tool, Serialize, Deserialize, JsonSchema, Default)]
#[tool(group = groups::Editing, effect = NonIdempotentWrite, permission = "mail", preview = Self::preview)]
#[data_class(EditorContent)]
pub struct SendMail {
    pub number: u32,
    #[serde(default)]
    pub ending: Ending,
}

impl Run for SendMail {
    type State = Journal;
    type Output = &'static str;

    async fn call(self, cx: Cx<'_, Self>) -> Result<&'static str, ToolError> {
        cx.state().note(format!("mail {} as {}", self.number, cx.actor().id().unwrap_or("nobody")));
        self.ending.reach().await.map(|()| "sent")
    }
}

impl SendMail {
    async fn preview(&self, review: Review<'_, Self>) -> Option<String> {
        assert!(self.number != 13, "the preview is broken");
        if self.number == 14 {
            std::future::pending::<()>().await;
        }
        Some(format!("Mail {} from {}", self.number, review.actor().id()?))
    }
}

/// Clear the cache.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = IdempotentWrite, disabled)]
#[data_class(EditorContent)]
pub struct ClearCache {
    #[serde(default)]
    pub ending: Ending,
}

impl Run for ClearCache {
    type State = Journal;
    type Output = ();

    async fn call(self, cx: Cx<'_, Self>) -> Result<(), ToolError> {
        cx.state().note("clear");
        self.ending.reach().await
    }
}

registry! { pub ReadingTools: [ReadPage, ReadSecret] }
registry! { pub TOOLS for Desk: [..ReadingTools, SendMail, ClearCache] }

/// Never connected to: these suites use stand-in models.
pub fn provider(zone: TrustZone) -> Provider {
    Provider::new(Adapter::OpenAiChat, "http://127.0.0.1:1").with_trust_zone(zone)
}

/// The configurations `local` and `cloud`, each with a provider of its name.
pub fn policy() -> Policy {
    Policy::new()
        .with_provider("local", provider(TrustZone::Local))
        .with_provider("cloud", provider(TrustZone::ExternalGlobal))
        .with_configuration("local", Configuration::new("local", "m"))
        .with_configuration("cloud", Configuration::new("cloud", "m"))
}

pub fn gate(policy: Policy) -> (Gate, Journal) {
    let journal = Journal::default();
    (Gate::new(&TOOLS, Desk { journal: journal.clone() }, policy).unwrap(), journal)
}

pub fn owner() -> Actor {
    Actor::user("owner").with_permission("mail")
}

pub fn caller(configuration: &str) -> Caller {
    Caller::new(owner()).with_configuration(configuration)
}
