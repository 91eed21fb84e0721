//! A run that waits for one approval. Its tool and its scripted model cost nothing, which leaves the loop and the store.

use tool_core::prelude::*;
use tool_core::{
    Actor, Adapter, Agent, Caller, Configuration, Conversation, Gate, Message, Model, ModelError, ModelRequest, Policy,
    Provider, Reply, ToolCall,
};

/// File a text.
#[tool_core::tool(group = groups::Editing, effect = NonIdempotentWrite)]
#[data_class(EditorContent)]
async fn file(text: String) -> Result<String, ToolError> {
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

pub fn gate() -> Gate {
    let policy = Policy::new()
        .with_provider("scripted", Provider::new(Adapter::Ollama, "http://127.0.0.1"))
        .with_configuration("archive", Configuration::new("scripted", "model"));
    Gate::new(&TOOLS, (), policy).expect("a valid policy")
}

pub fn caller(actor: Actor) -> Caller {
    Caller::new(actor).with_configuration("archive")
}

/// It has the default store.
pub fn agent() -> Agent {
    Agent::new(gate(), Scripted)
}

/// Suspends, approves, writes and finishes.
pub async fn cycle(agent: &Agent, tenant: &str, mut conversation: Conversation) {
    conversation.push_user("File it.");
    let (editor, admin) = (Actor::user("editor").in_tenant(tenant), Actor::admin("admin").in_tenant(tenant));
    let suspended = agent.run(caller(editor), conversation).await.expect("a suspended run");
    let pending = suspended.pending().expect("a write that waits");
    let finished = agent.approve(pending.run(), pending.digest(), &admin).await;
    assert_eq!(finished.expect("a finished run").answer(), Some("Filed 23 bytes."));
}
