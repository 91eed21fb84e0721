//! Concurrent runs against a scripted model on 127.0.0.1.
//!
//! The server answers no request until it holds one from every run, and no tool returns until every
//! run is inside it. At both points the policy is replaced, which takes the gate's lock for writing.
//! So a lock held across a send or a call would stop the runs, and the watchdog would say so.

use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;
use std::{process, thread};

use axum::Router;
use axum::extract::State;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Barrier;
use tokio::task::JoinSet;
use tool_core::prelude::*;
use tool_core::{Actor, Adapter, Agent, Caller, Configuration, Gate, HttpModel, Policy, Provider, TrustZone};

use crate::loopback::{MOST_RUNS, Server};
use crate::race::{Contender, Race, runtime};

const PATIENCE: Duration = Duration::from_secs(20);

/// Holds everyone until all have come.
struct Meeting {
    barrier: Barrier,
    gate: Arc<OnceLock<Gate>>,
}

impl Meeting {
    /// The last to come replaces the policy while the others still wait.
    async fn attend(&self) {
        if self.barrier.wait().await.is_leader() {
            let gate = self.gate.get().expect("the gate is made before any run");
            gate.replace_policy(gate.policy()).expect("the same policy");
        }
        self.barrier.wait().await;
    }
}

/// Read one page.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
struct ReadPage {
    id: usize,
}

impl Run for ReadPage {
    type State = Meeting;
    type Output = String;

    async fn call(self, cx: Cx<'_, Self>) -> Result<String, ToolError> {
        cx.state().attend().await;
        Ok(format!("Page {}", self.id))
    }
}

registry! { TOOLS for Meeting: [ReadPage] }

pub fn race() -> Race {
    let contenders = [contender("1,000 runs", MOST_RUNS), contender("100 runs", MOST_RUNS / 10)];
    super::race("Concurrent runs, none holding a lock", 10.0, contenders)
}

fn contender(size: &'static str, runs: usize) -> Contender {
    let gate = Arc::new(OnceLock::new());
    let meeting = || Meeting { barrier: Barrier::new(runs), gate: gate.clone() };
    let server = Server::start(Router::new().fallback(reply).with_state(Arc::new(meeting())));
    // No proxy variable applies to a local provider.
    let provider = Provider::new(Adapter::OpenAiChat, server.base_url()).with_trust_zone(TrustZone::Local);
    let policy = Policy::new()
        .with_provider("loopback", provider)
        .with_configuration("support", Configuration::new("loopback", "scripted"));
    let gate = gate.get_or_init(|| Gate::new(&TOOLS, meeting(), policy).expect("a valid policy"));
    let (runtime, agent) = (runtime(), Agent::new(gate.clone(), HttpModel::new()));
    Contender::new(size, move || {
        let _serving = &server;
        let _watching = watchdog();
        runtime.block_on(run_all(&agent, runs));
    })
}

async fn run_all(agent: &Agent, runs: usize) {
    let mut tasks = JoinSet::new();
    for id in 0..runs {
        let run = agent.run(Caller::new(Actor::user("editor")).with_configuration("support"), id.to_string());
        tasks.spawn(async move { assert_eq!(run.await.expect("an answer").answer(), Some(&*format!("Page {id}"))) });
    }
    tasks.join_all().await;
}

/// Ends the process unless the sender is dropped in time. A thread, since a lock would stop a timer too.
fn watchdog() -> mpsc::Sender<()> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        if receiver.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
            eprintln!("MISSED: the runs did not all meet within {PATIENCE:?}; is a lock held across a send or a call?");
            process::exit(1);
        }
    });
    sender
}

/// Calls for the page that the prompt names, then repeats the result. The answer closes the
/// connection, so that every pass pays for opening its own.
async fn reply(State(meeting): State<Arc<Meeting>>, body: String) -> ([(&'static str, &'static str); 2], String) {
    meeting.attend().await;
    let request: Value = serde_json::from_str(&body).expect("JSON");
    let last = request["messages"].as_array().and_then(|messages| messages.last()).expect("a message");
    let text = last["content"].as_str().expect("text");
    let (message, finish, connection) = if last["role"] == "tool" {
        (json!({ "role": "assistant", "content": text }), "stop", "close")
    } else {
        let function = json!({ "name": "read_page", "arguments": format!(r#"{{"id":{text}}}"#) });
        let calls = json!([{ "id": "call00001", "type": "function", "function": function }]);
        (json!({ "role": "assistant", "tool_calls": calls }), "tool_calls", "keep-alive")
    };
    let reply = json!({ "choices": [{ "index": 0, "message": message, "finish_reason": finish }] });
    ([("content-type", "application/json"), ("connection", connection)], reply.to_string())
}
