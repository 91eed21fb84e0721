//! Whole runs over HTTP, beside rig's agent: 48 tools and 10 rounds.

mod agents;
mod provider;

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::task::JoinSet;

use self::agents::{Agent, Delivery};
use self::provider::{ANSWER, Provider, ROUNDS};
use crate::loopback::MOST_RUNS;
use crate::race::{Contender, Race, Target, runtime};
use crate::speed::outline;

type Ours = tool_core::Agent;
type Rig = rig_agent::Agent;

pub fn single_runs() -> Vec<Race> {
    let race = |work, delivery| {
        check_agreement(delivery);
        let contenders = vec![single::<Ours>(delivery), single::<Rig>(delivery)];
        Race { work, contenders, targets: vec![Target::TimesFaster(3.0, Rig::NAME)] }
    };
    vec![race("A whole run", Delivery::Plain), race("A whole run, streamed", Delivery::Streamed)]
}

pub fn crowds() -> Vec<Race> {
    let race = |work, delivery| {
        check_agreement(delivery);
        let contenders = vec![crowd::<Ours>(delivery), crowd::<Rig>(delivery)];
        Race { work, contenders, targets: vec![Target::HeapWithin(0.5, Rig::NAME)] }
    };
    vec![race("1,000 whole runs at once", Delivery::Plain), race("The same, streamed", Delivery::Streamed)]
}

fn single<A: Agent>(delivery: Delivery) -> Contender {
    let (provider, runtime) = (Provider::start(1), runtime());
    let agent = A::connect(&provider.base_url());
    Contender::new(A::NAME, move || {
        let _serving = &provider;
        assert_eq!(runtime.block_on(agent.answer(delivery)), ANSWER);
    })
}

/// Each pass has a new agent and runtime, so that its heap includes its connections.
fn crowd<A: Agent>(delivery: Delivery) -> Contender {
    let provider = Provider::start(MOST_RUNS);
    Contender::new(A::NAME, move || {
        let agents = std::iter::repeat_n(Arc::new(A::connect(&provider.base_url())), MOST_RUNS);
        let runs = agents.map(|agent| async move { assert_eq!(agent.answer(delivery).await, ANSWER) });
        runtime().block_on(async { runs.collect::<JoinSet<_>>().join_all().await });
    })
}

/// The last request of a run holds all that it did.
fn check_agreement(delivery: Delivery) {
    let requests = [last_request::<Ours>(delivery), last_request::<Rig>(delivery)];
    let [ours, rig] = requests.map(|request| {
        assert_eq!(request["stream"] == true, delivery == Delivery::Streamed);
        let each = |key: &str| request[key].as_array().expect("an array").iter();
        let tools: Value = each("tools").map(|tool| tool["function"].clone()).collect();
        (outline(&tools.to_string(), "parameters"), each("messages").map(gist).collect::<Vec<_>>())
    });
    assert_eq!((ours.0.len(), ours.1.len()), (48, 2 * ROUNDS - 1));
    assert_eq!(ours, rig);
}

fn last_request<A: Agent>(delivery: Delivery) -> Value {
    let provider = Provider::start(1);
    assert_eq!(runtime().block_on(A::connect(&provider.base_url()).answer(delivery)), ANSWER);
    provider.last_request()
}

/// What a message says, in whichever of the format's ways it is written.
fn gist(message: &Value) -> Value {
    let text = message["content"].as_str().or(message["content"][0]["text"].as_str()).unwrap_or_default();
    let call = &message["tool_calls"][0];
    let arguments = call["function"]["arguments"].as_str().map(|text| text.parse::<Value>().expect("JSON"));
    json!([message["role"], text, message["tool_call_id"], call["id"], call["function"]["name"], arguments])
}
