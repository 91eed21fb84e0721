//! A run that waits for one approval. Its tool and its scripted model cost nothing, which leaves the loop and the store.

use tool_core::prelude::*;
use tool_core::{
    Actor, Adapter, Agent, Caller, Configuration, Conversation, Gate, Message, Model, ModelError, ModelRequest, Policy,
    Provider, Reply, ToolCall,
};

/// File a text.
#[tool_core::tool(group = groups::Editing, effect = NonIdempotentWrite)]
#[data_class(EditorContent)]
fn file(text: String) -> Result<String, ToolError> {
    Ok(format!("Filed {} bytes.", text.len()))
}

registry! { TOOLS for (): [file] }

/// Answers a question with one write, and then repeats the write's result.
struct Scripted;

impl Model for Scripted {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        Ok(match request.conversation().messages().last() {
            Some(Message::Model(turn)) => Reply::new(turn.calls().map(|(_, result)| result.text()).collect::<String>()),
            _ => Reply::new("").with_call(ToolCall::new("write1", "file", r#"{"text":"Open from nine to five."}"#)),
        })
    }
}

/// It has the default store.
pub fn agent() -> Agent {
    let policy = Policy::new()
        .with_provider("scripted", Provider::new(Adapter::Ollama, "http://127.0.0.1"))
        .with_configuration("archive", Configuration::new("scripted", "model"));
    Agent::new(Gate::new(&TOOLS, (), policy).expect("a valid policy"), Scripted)
}

/// Suspends, approves, writes and finishes.
pub async fn cycle(agent: &Agent, mut conversation: Conversation) {
    conversation.push_user("File it.");
    let caller = Caller::new(Actor::user("editor")).with_configuration("archive");
    let suspended = agent.run(caller, conversation).await.expect("a suspended run");
    let pending = suspended.pending().expect("a write that waits");
    let finished = agent.approve(pending.run(), pending.digest(), &Actor::admin("admin")).await;
    assert_eq!(finished.expect("a finished run").answer(), Some("Filed 23 bytes."));
}
