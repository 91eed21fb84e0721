//! What both replays do: run a script through the real loop, and give every approval.

use serde::de::DeserializeOwned;
use serde_json::Value;
use tool_core::approval::Grant;
use tool_core::testing::ScriptedModel;
use tool_core::{
    Actor, Adapter, Agent, Caller, Configuration, Gate, Limits, Message, Policy, Provider, Registry, Reply, ToolCall,
    ToolResult,
};

/// What came of one call of the script.
#[derive(Debug)]
pub struct Played {
    /// Whether a person was asked.
    pub asked: bool,
    /// As the model was sent it.
    pub result: ToolResult,
}

pub fn read_lines<T: DeserializeOwned>(path: &str) -> Vec<T> {
    let path = format!("{}/data/{path}", std::env::var("TOOL_CORE_SHARED").unwrap());
    let text = std::fs::read_to_string(path).unwrap();
    text.lines().filter(|line| !line.is_empty()).map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Every limit has its default but that on rounds, since a script makes one call in each.
pub fn gate<App: Send + Sync>(tools: &'static Registry<App>, app: App) -> Gate {
    let policy = Policy::new()
        .with_provider("any", Provider::new(Adapter::OpenAiChat, "http://127.0.0.1:1"))
        .with_configuration("main", Configuration::new("any", "scripted"));
    let mut limits = Limits::default();
    limits.rounds = 1000;
    Gate::new(tools, app, policy).unwrap().with_limits(limits)
}

/// The reply that makes the script's call number `step`.
pub fn reply(step: usize, tool: &str, arguments: &Value) -> Reply {
    Reply::new("").with_call(ToolCall::new(step.to_string(), tool, arguments.to_string()))
}

pub async fn play(gate: &Gate, script: ScriptedModel, prompt: &str, grants: &[Grant]) -> Vec<Played> {
    let model = script.then_say("Done.");
    let (agent, user) = (Agent::new(gate.clone(), model.clone()), Actor::user("u1"));
    let run = agent.run(Caller::new(user.clone()).with_configuration("main"), prompt);
    let mut outcome = grants.iter().cloned().fold(run, |run, grant| run.with_grant(grant)).await.unwrap();
    let mut waited = Vec::new();
    while let Some(pending) = outcome.pending() {
        waited.extend(pending.calls().iter().map(|call| call.id().to_owned()));
        outcome = agent.approve(pending.run(), pending.digest(), &user).await.unwrap();
    }

    let last_request = model.requests().pop().unwrap();
    let turns = last_request.conversation.messages().iter().filter_map(|message| match message {
        Message::Model(turn) => Some(turn.calls()),
        _ => None,
    });
    let calls = turns.flatten();
    calls
        .map(|(call, result)| Played { asked: waited.iter().any(|id| id == call.id()), result: result.clone() })
        .collect()
}
