//! An application whose tool and model cost nothing, so that what is measured is the loop and the store.

use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;
use tool_core::{
    Agent, CallStatus, Caller, Gate, Message, Model, ModelError, ModelRequest, PendingRun, Reply, ToolCall,
};

use crate::bank;

/// File a text.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = NonIdempotentWrite)]
#[data_class(EditorContent)]
struct File {
    /// What to file.
    text: String,
}

impl Run for File {
    type State = ();
    type Output = usize;

    async fn call(self, _: Cx<'_, Self>) -> Result<usize, ToolError> {
        Ok(self.text.len())
    }
}

registry! { TOOLS for (): [File] }

/// A scripted model that makes its writes in one reply, then says how many succeeded.
struct Archivist {
    writes: usize,
    bytes: usize,
}

impl Model for Archivist {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        let Some(Message::Model(turn)) = request.conversation().messages().last() else {
            let arguments = |n| format!(r#"{{"text":"{n}{}"}}"#, "x".repeat(self.bytes));
            let calls = (0..self.writes).map(|n| ToolCall::new(format!("call-{n}"), "file", arguments(n)));
            return Ok(calls.fold(Reply::new(""), Reply::with_call));
        };
        Ok(Reply::new(turn.calls().filter(|(_, result)| result.status() == CallStatus::Ok).count().to_string()))
    }
}

/// It has the default store.
pub fn agent(writes: usize, bytes: usize) -> Agent {
    Agent::new(Gate::new(&TOOLS, (), bank::policy()).unwrap(), Archivist { writes, bytes })
}

pub async fn suspend(agent: &Agent, prompt: &str) -> PendingRun {
    let outcome = agent.run(Caller::new(bank::owner()).with_configuration("accounts"), prompt).await.unwrap();
    outcome.pending().expect("the writes wait for approval").clone()
}

/// Suspends, approves, writes and finishes. Gives the run's id.
pub async fn cycle(agent: &Agent, prompt: &str) -> String {
    let pending = suspend(agent, prompt).await;
    let outcome = agent.approve(pending.run(), pending.digest(), &bank::admin()).await.unwrap();
    assert_eq!(outcome.answer().unwrap(), pending.calls().len().to_string());
    pending.run().to_owned()
}
