//! Whole runs over HTTP, beside rig's agent: 48 tools and 10 rounds.

mod agents;
mod provider;

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::task::JoinSet;

use self::agents::{Agent, BareClient, Delivery, PROMPT, caller, requests_of};
use self::provider::{ANSWER, Provider, ROUNDS};
use crate::database::Database;
use crate::loopback::MOST_RUNS;
use crate::race::{Contender, Race, Target, runtime};
use crate::speed::outline;

type Ours = tool_core::Agent;
type Rig = rig_agent::Agent;

pub fn single_runs() -> Vec<Race> {
    let race = |work, delivery| {
        check_agreement(delivery);
        let mut contenders = vec![single::<Ours>(delivery), single::<Rig>(delivery)];
        contenders.extend((delivery == Delivery::Plain).then(|| single::<BareClient>(delivery)));
        Race { work: String::from(work), contenders, targets: vec![Target::TimeWithin(0.06, Rig::NAME)] }
    };
    vec![race("A whole run", Delivery::Plain), race("A whole run, streamed", Delivery::Streamed)]
}

/// Each pass is the first message of a new thread.
pub fn on_a_thread() -> Race {
    let (provider, runtime) = (Provider::start(1), runtime());
    let database = runtime.block_on(Database::sqlite());
    let (agent, mut threads) = (runtime.block_on(database.attach(Ours::connect(&provider.base_url()))), 0);
    let ours = Contender::new(Ours::NAME, move || {
        let _in_use = (&provider, &database);
        threads += 1;
        let outcome = runtime.block_on(async { agent.thread(caller(), format!("T-{threads}")).send(PROMPT).await });
        assert_eq!(outcome.expect("a finished run").answer(), Some(ANSWER));
    });
    Race {
        work: "A whole run on a thread in SQLite; rig has no store".to_owned(),
        contenders: vec![ours, single::<Rig>(Delivery::Plain)],
        targets: vec![Target::TimeWithin(0.5, Rig::NAME)],
    }
}

pub fn crowds() -> Vec<Race> {
    let race = |work, delivery, share| {
        check_agreement(delivery);
        let mut contenders = vec![crowd::<Ours>(delivery), crowd::<Rig>(delivery)];
        contenders.extend((delivery == Delivery::Plain).then(|| crowd::<BareClient>(delivery)));
        Race { work: String::from(work), contenders, targets: vec![Target::HeapWithin(share, Rig::NAME)] }
    };
    vec![race("1,000 whole runs at once", Delivery::Plain, 0.15), race("The same, streamed", Delivery::Streamed, 0.2)]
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
    let [ours, rig] = [requests_of::<Ours>(delivery), requests_of::<Rig>(delivery)].map(|[.., last]| {
        let request: Value = serde_json::from_slice(&last).expect("JSON");
        assert_eq!(request["stream"] == true, delivery == Delivery::Streamed);
        let each = |key: &str| request[key].as_array().expect("an array").iter();
        let tools: Value = each("tools").map(|tool| tool["function"].clone()).collect();
        (outline(&tools.to_string(), "parameters"), each("messages").map(gist).collect::<Vec<_>>())
    });
    assert_eq!((ours.0.len(), ours.1.len()), (48, 2 * ROUNDS - 1));
    assert_eq!(ours, rig);
}

/// What a message says, in whichever of the format's ways it is written.
fn gist(message: &Value) -> Value {
    let text = message["content"].as_str().or(message["content"][0]["text"].as_str()).unwrap_or_default();
    let call = &message["tool_calls"][0];
    let arguments = call["function"]["arguments"].as_str().map(|text| text.parse::<Value>().expect("JSON"));
    json!([message["role"], text, message["tool_call_id"], call["id"], call["function"]["name"], arguments])
}
