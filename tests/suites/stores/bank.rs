//! A small application whose effects land in a file, where any process can count them.
//!
//! The version-1 fixture holds the digests of these tools' definitions, so they must not change.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;
use tool_core::{
    Actor, Adapter, Agent, Caller, Configuration, Gate, Limits, Message, Model, ModelError, ModelRequest, PendingRun,
    Policy, Provider, Reply, ToolCall,
};

use crate::worker::checkpoint;

pub const PROMPT: &str = "Settle the confidential invoices.";
pub const PAYEES: [&str; 2] = ["the-baker", "the-miller"];

#[derive(Clone)]
pub struct Ledger(pub PathBuf);

impl Ledger {
    fn add(&self, line: &str) {
        let mut file = fs::OpenOptions::new().create(true).append(true).open(&self.0).unwrap();
        file.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn lines(&self) -> Vec<String> {
        fs::read_to_string(&self.0).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub fn count(&self, line: &str) -> usize {
        self.lines().iter().filter(|found| *found == line).count()
    }

    pub fn clear(&self) {
        fs::write(&self.0, "").unwrap();
    }
}

/// Read the balance.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
struct ReadBalance {}

impl Run for ReadBalance {
    type State = Ledger;
    type Output = String;

    async fn call(self, cx: Cx<'_, Self>) -> Result<String, ToolError> {
        cx.state().add("read");
        checkpoint("inside the read");
        Ok("a-tidy-sum".to_owned())
    }
}

/// Pay an invoice.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = NonIdempotentWrite)]
#[data_class(EditorContent)]
struct Pay {
    /// Who is paid.
    to: String,
}

impl Run for Pay {
    type State = Ledger;
    type Output = String;

    async fn call(self, cx: Cx<'_, Self>) -> Result<String, ToolError> {
        checkpoint(&format!("before paying {}", self.to));
        cx.state().add(&format!("paid {}", self.to));
        checkpoint(&format!("after paying {}", self.to));
        Ok("paid".to_owned())
    }
}

registry! { TOOLS for Ledger: [ReadBalance, Pay] }

/// A scripted model that needs no memory: it makes a read and two writes, then repeats how they went.
struct Clerk(Ledger);

impl Model for Clerk {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        checkpoint("during the model call");
        let Some(Message::Model(turn)) = request.conversation().messages().last() else {
            let pay = |to| ToolCall::new(to, "pay", format!(r#"{{"to":"{to}"}}"#));
            let read = Reply::new("").with_call(ToolCall::new("balance", "read_balance", "{}"));
            return Ok(PAYEES.map(pay).into_iter().fold(read, Reply::with_call));
        };
        let statuses: Vec<_> = turn.calls().map(|(_, result)| result.status().as_str()).collect();
        let answer = format!("told {}", statuses.join(" "));
        self.0.add(&answer);
        Ok(Reply::new(answer))
    }
}

/// What the ledger holds after an undisturbed run.
pub const ALL_DONE: [&str; 4] = ["read", "paid the-baker", "paid the-miller", "told ok ok ok"];

pub fn owner() -> Actor {
    Actor::user("owner-1")
}

pub fn admin() -> Actor {
    Actor::admin("admin-1")
}

pub fn policy() -> Policy {
    Policy::new()
        .with_provider("scripted", Provider::new(Adapter::Ollama, "http://localhost:11434"))
        .with_configuration("accounts", Configuration::new("scripted", "clerk"))
}

/// It has the default store.
pub fn agent(ledger: &Ledger) -> Agent {
    agent_with(ledger, Limits::default())
}

pub fn agent_with(ledger: &Ledger, limits: Limits) -> Agent {
    Agent::new(Gate::new(&TOOLS, ledger.clone(), policy()).unwrap().with_limits(limits), Clerk(ledger.clone()))
}

pub async fn suspend(agent: &Agent) -> PendingRun {
    let outcome = agent.run(Caller::new(owner()).with_configuration("accounts"), PROMPT).await.unwrap();
    outcome.pending().expect("the writes wait for approval").clone()
}
