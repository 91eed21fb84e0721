use std::hint::black_box;

use schemars::JsonSchema;
use serde::Deserialize;
use tokio::runtime::Runtime;
use tool_core::prelude::*;
use tool_core::wire::Request;
use tool_core::{
    Actor, Adapter, Agent, Caller, Configuration, Conversation, Gate, Message, Model, ModelError, ModelRequest, Policy,
    Provider, Reply, ToolCall,
};

use super::{race, tight_race};
use crate::approval;
use crate::race::{Contender, Race, now, runtime};

/// Read one page.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
struct ReadPage {
    id: usize,
}

impl Run for ReadPage {
    type State = NoState;
    type Output = String;

    async fn call(self, _: Cx<'_, Self>) -> Result<String, ToolError> {
        Ok(format!("Page {:04}. {}", self.id, "We are open from nine to five. ".repeat(8)))
    }
}

registry! { TOOLS for (): [ReadPage] }

/// A stand-in for a model: it answers each question with one call, and each result with text.
struct Scripted;

impl Model for Scripted {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        let messages = request.conversation().messages();
        let id = messages.len();
        Ok(match messages.last() {
            Some(Message::User(_)) => Reply::new("").with_call(ToolCall::new(
                format!("call{id:05}"),
                "read_page",
                format!(r#"{{"id":{id}}}"#),
            )),
            _ => Reply::new("From nine to five."),
        })
    }
}

const ADAPTERS: [Adapter; 5] =
    [Adapter::OpenAiChat, Adapter::OpenAiResponses, Adapter::Anthropic, Adapter::Gemini, Adapter::Ollama];

pub fn races() -> Vec<Race> {
    let sizes = [("1,000 turns", conversation(1000)), ("100 turns", conversation(100))];
    let both = |contender: fn(&'static str, Conversation) -> Contender| {
        sizes.clone().map(|(size, conversation)| contender(size, conversation))
    };
    let next_turn = both(|size, conversation| {
        let (runtime, agent) = (runtime(), Agent::new(gate(), Scripted));
        Contender::new(size, move || turn(&runtime, &agent, conversation.clone()))
    });
    let write = both(|size, conversation| {
        let offers = ADAPTERS.map(|adapter| {
            let access = gate().access(caller(adapter)).expect("a known configuration");
            now(access.offer(conversation.class())).expect("within the ceiling")
        });
        let mut contender = Contender::new(size, move || {
            for offer in &offers {
                black_box(Request::new(offer, black_box(&conversation)).expect("a request").body());
            }
        });
        contender.operations = ADAPTERS.len();
        contender
    });
    let store = both(|size, conversation| {
        Contender::new(size, move || {
            let stored = serde_json::to_string(black_box(&conversation)).expect("JSON");
            serde_json::from_str::<Conversation>(&stored).expect("a conversation")
        })
    });
    let resume = both(|size, conversation| {
        let (runtime, agent) = (runtime(), approval::agent());
        Contender::new(size, move || runtime.block_on(approval::cycle(&agent, "acme", conversation.clone())))
    });
    vec![
        tight_race("Clone a conversation and run one more turn", next_turn),
        tight_race("Write its request, mean of five formats", write),
        tight_race("Suspend a run of it, and resume that", resume),
        race("Serialize it and read it back", 10.0, store),
    ]
}

fn gate() -> Gate {
    let policy = ADAPTERS.into_iter().fold(Policy::new(), |policy, adapter| {
        let name = adapter.to_string();
        policy
            .with_provider(&name, Provider::new(adapter, "http://127.0.0.1"))
            .with_configuration(&name, Configuration::new(&name, "model"))
    });
    Gate::new(&TOOLS, (), policy).expect("a valid policy")
}

fn caller(adapter: Adapter) -> Caller {
    Caller::new(Actor::user("editor")).with_configuration(adapter.to_string())
}

/// A question, a call with its result, and an answer.
fn turn(runtime: &Runtime, agent: &Agent, mut conversation: Conversation) -> Conversation {
    conversation.push_user("When are you open?");
    let outcome = runtime.block_on(async { agent.run(caller(Adapter::Ollama), conversation).await });
    outcome.expect("an answer").into_conversation()
}

fn conversation(turns: usize) -> Conversation {
    let (runtime, agent) = (runtime(), Agent::new(gate(), Scripted));
    let conversation = (0..turns).fold(Conversation::new(), |conversation, _| turn(&runtime, &agent, conversation));
    assert_eq!(conversation.messages().len(), turns * 3);
    assert_eq!(conversation.class().source(), Some("read_page"));
    conversation
}
