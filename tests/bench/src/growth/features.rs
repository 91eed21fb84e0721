//! A run with many hidden values, many grants or many deferred tools. Its model is a script in this process.

use serde_json::json;
use tool_core::approval::Grant;
use tool_core::prelude::*;
use tool_core::{
    Actor, Adapter, Agent, Caller, Configuration, Gate, Message, Model, ModelError, ModelRequest, Policy, Provider,
    Registry, Reply, RunBuilder, ToolCall,
};

use super::registry::{FEW, MANY};
use super::tight_race;
use crate::race::{Contender, Race, runtime};

/// List the subjects of the newest mails.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[origin(Fields)]
pub async fn subjects(count: usize) -> Vec<Untrusted<String>> {
    (1..=count).map(|number| Untrusted::new(format!("Subject {number}"))).collect()
}

/// Note a subject, and give its number.
#[tool(group = groups::Editing, effect = NonIdempotentWrite, unattended_if = flow::untainted)]
#[data_class(EditorContent)]
#[origin(Fields)]
pub async fn note(text: Untrusted<String>) -> u64 {
    text.expose().trim_start_matches("Subject ").parse().unwrap_or_default()
}

/// Close a ticket.
#[tool(group = groups::Editing, effect = NonIdempotentWrite)]
#[data_class(EditorContent)]
#[origin(Own)]
pub async fn close(ticket: usize) -> String {
    format!("Closed {ticket}.")
}

registry! { TOOLS for (): [subjects, note, close] }

/// Makes these calls, one in each reply, and then repeats the last result.
struct Scripted(Vec<ToolCall>);

impl Model for Scripted {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        let messages = request.conversation().messages();
        Ok(match (self.0.get(messages.len() - 1), messages.last()) {
            (Some(call), _) => Reply::new("").with_call(call.clone()),
            (None, Some(Message::Model(turn))) => {
                Reply::new(turn.calls().map(|(_, result)| result.text()).collect::<String>())
            }
            (None, _) => unreachable!("every script has a call"),
        })
    }
}

pub fn races() -> Vec<Race> {
    vec![
        tight_race("Hide many values, and pass the last on", [hidden("10,000", 10_000), hidden("1,000", 1000)]),
        tight_race("A write that the last of many grants releases", [granted("1,000", 1000), granted("100", 100)]),
        tight_race("Load one of many deferred tools, and call it", [deferred("500", &MANY), deferred("50", &FEW)]),
    ]
}

fn hidden(size: &'static str, count: usize) -> Contender {
    let calls =
        [("subjects", json!({ "count": count })), ("note", json!({ "text": format!("{{{{hidden:{count}}}}}") }))];
    contender(size, agent(&TOOLS, &[], calls), |run| run, count.to_string())
}

fn granted(size: &'static str, count: usize) -> Contender {
    let grants: Vec<_> = (1..=count).map(|ticket| Grant::new("close").pin("ticket", ticket)).collect();
    let with_grants = move |run| grants.iter().cloned().fold(run, RunBuilder::with_grant);
    let agent = agent(&TOOLS, &[], [("close", json!({ "ticket": count }))]);
    contender(size, agent, with_grants, format!("Closed {count}."))
}

fn deferred(size: &'static str, registry: &'static Registry<()>) -> Contender {
    let last = registry.tools().last().expect("a tool").name();
    let calls =
        [("load_tools", json!({ "names": [last] })), (last, json!({ "query": "a", "limit": 1, "drafts": true }))];
    contender(size, agent(registry, &["content"], calls), |run| run, "true".to_owned())
}

fn agent<'a>(
    registry: &'static Registry<()>,
    deferred_groups: &[&str],
    calls: impl IntoIterator<Item = (&'a str, serde_json::Value)>,
) -> Agent {
    let configuration = Configuration::new("scripted", "model").with_deferred_groups(deferred_groups.iter().copied());
    let policy = Policy::new()
        .with_provider("scripted", Provider::new(Adapter::Ollama, "http://127.0.0.1"))
        .with_configuration("desk", configuration);
    let calls = calls.into_iter().map(|(tool, arguments)| ToolCall::new("", tool, arguments.to_string()));
    Agent::new(Gate::new(registry, (), policy).expect("a valid policy"), Scripted(calls.collect()))
}

fn contender(
    size: &'static str,
    agent: Agent,
    prepare: impl Fn(RunBuilder) -> RunBuilder + 'static,
    answer: String,
) -> Contender {
    let (runtime, caller) = (runtime(), Caller::new(Actor::user("editor").with_permission("search")));
    Contender::new(size, move || {
        let run = prepare(agent.run(caller.clone().with_configuration("desk"), "Go."));
        assert_eq!(runtime.block_on(run.into_future()).expect("a finished run").answer(), Some(&*answer));
    })
}
