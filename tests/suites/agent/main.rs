//! The loop and its approvals, against stand-in models and on tokio's paused clock.

mod answers;
mod approvals;
mod blocking;
mod compaction;
mod context;
mod deciding;
mod edges;
mod endings;
mod event_form;
mod failed_saves;
mod fallback;
mod grants;
mod injections;
mod keeping;
mod labels;
mod lasting_grants;
mod logs;
mod meanwhile;
mod office;
mod releases;
mod resuming;
mod rounds;
mod rules;
mod second_person;
mod settings;
mod settling;
mod simulation;
mod stopped_hooks;
mod sub_agents;
mod tenants;
mod threads;
mod workers;

use serde_json::{Value, json};
use tool_core::store::{MemoryStore, Store};
use tool_core::testing::ScriptedModel;
use tool_core::{Agent, ApprovalError, Failure, Gate, Limits, Outcome, PendingRun, Policy, Reply, RunError, ToolCall};
use tool_core_tests::desk::{self, Journal};
use tool_core_tests::history::{answered, statuses};

use crate::office::plain;

const READ: (&str, &str) = ("read_page", r#"{"id":1}"#);
const MAIL: (&str, &str) = ("send_mail", r#"{"number":1}"#);

struct Rig {
    agent: Agent,
    gate: Gate,
    model: ScriptedModel,
    store: MemoryStore,
    journal: Journal,
}

impl Rig {
    fn new(model: ScriptedModel) -> Self {
        Self::with(desk::policy(), |_| {}, model)
    }

    fn with(policy: Policy, adjust: impl FnOnce(&mut Limits), model: ScriptedModel) -> Self {
        let (gate, journal) = desk::gate(policy);
        let (mut limits, store) = (Limits::default(), MemoryStore::new());
        adjust(&mut limits);
        let agent = Agent::new(gate.clone().with_limits(limits), model.clone()).with_store(store.clone());
        Self { agent, gate, model, store, journal }
    }

    async fn suspend(&self) -> PendingRun {
        self.agent.run(desk::caller("local"), "Go.").await.unwrap().pending().unwrap().clone()
    }

    fn providers(&self) -> Vec<String> {
        self.model.requests().into_iter().map(|request| request.provider).collect()
    }
}

/// A reply whose calls all have the same id.
fn calls(calls: &[(&str, &str)]) -> Reply {
    calls.iter().fold(Reply::new(""), |reply, (name, arguments)| reply.with_call(ToolCall::new("x", *name, *arguments)))
}

/// All that the store holds of a run.
async fn stored_text(store: &MemoryStore, run: &str) -> String {
    let stored = store.load(run).await.unwrap().unwrap();
    stored.entries.into_iter().fold(stored.head, |text, entry| text + &entry.body)
}

fn refund(cents: u32) -> (&'static str, Value) {
    ("refund", json!({"cents": cents}))
}

fn refusal(ended: Result<Outcome, RunError>) -> ApprovalError {
    match ended.unwrap_err().failure() {
        Failure::Approval(error) => error.clone(),
        other => panic!("{other:?}"),
    }
}

fn needs_second(error: ApprovalError) -> bool {
    matches!(error, ApprovalError::SecondPersonNeeded { .. })
}
