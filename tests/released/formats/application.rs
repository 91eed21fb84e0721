// An application that uses nothing but the released API. It is compiled twice, with each version as `library`.

use std::error::Error;
use std::sync::Arc;

use library::lock::Lock;
use library::prelude::*;
use library::store::{AuditQuery, RunQuery, RunStore, StoreError, StoredRun};
use library::testing::ScriptedModel;
use library::{
    Actor, Adapter, Agent, AuditLog, AuditRecord, Caller, Configuration, Conversation, DataClass, Gate, Policy,
    Provider, Reply, Timestamp, ToolCall, TrustZone,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Database, Row};

/// Read an order.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(crate = library, group = groups::Content)]
#[data_class(EditorContent)]
pub struct ReadOrder;

impl Run for ReadOrder {
    type State = Database;
    type Output = Vec<u32>;

    async fn call(self, _: Cx<'_, Self>) -> Result<Vec<u32>, ToolError> {
        Ok(vec![5, 20])
    }
}

/// Refund an amount.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(crate = library, group = groups::Editing, effect = NonIdempotentWrite, permission = "refunds")]
#[data_class(EditorContent)]
pub struct Refund {
    amount: u32,
}

impl Run for Refund {
    type State = Database;
    type Output = &'static str;

    async fn call(self, cx: Cx<'_, Self>) -> Result<&'static str, ToolError> {
        cx.state().refunds.lock().unwrap().push(self.amount);
        assert!(self.amount != 13, "a write that ends with an unknown outcome");
        Ok("refunded")
    }

    async fn preview(&self, _: Review<'_, Self>) -> Option<String> {
        Some(format!("Pay back {} €.", self.amount))
    }
}

registry! { TOOLS for Database: [ReadOrder, Refund] }

/// A user's own store, which knows only the released columns.
pub struct Store(pub Arc<Database>);

impl AuditLog for Store {
    async fn record(&self, record: &AuditRecord) -> Result<(), Box<dyn Error + Send + Sync>> {
        self.0.trail.lock().unwrap().push(serde_json::to_string(record)?);
        Ok(())
    }
}

impl RunStore for Store {
    async fn save(&self, run: &StoredRun) -> Result<bool, StoreError> {
        let mut rows = self.0.runs.lock().unwrap();
        let is_next = run.revision == rows.get(&run.id).map_or(0, |row| row.revision) + 1;
        if is_next {
            let StoredRun { id, revision, phase, owner, saved, state, .. } = run.clone();
            rows.insert(id, Row { revision, phase: phase.to_string(), owner, saved: saved.unix_millis(), state });
        }
        Ok(is_next)
    }

    async fn load(&self, id: &str) -> Result<Option<StoredRun>, StoreError> {
        Ok(self.0.runs.lock().unwrap().get(id).map(|row| stored(id, row)))
    }

    async fn list(&self, query: &RunQuery) -> Result<Vec<StoredRun>, StoreError> {
        let rows = self.0.runs.lock().unwrap();
        let runs = rows.iter().map(|(id, row)| stored(id, row)).filter(|run| {
            run.phase == query.phase && run.id > query.after && (query.owner.is_none() || run.owner == query.owner)
        });
        Ok(runs.take(query.limit as usize).collect())
    }

    async fn purge(&self, _: Timestamp) -> Result<u64, StoreError> {
        Err(StoreError::new("this store never purges"))
    }

    async fn audit(&self, _: &AuditQuery) -> Result<Vec<(u64, AuditRecord)>, StoreError> {
        let trail = self.0.trail.lock().unwrap();
        (1..)
            .zip(trail.iter())
            .map(|(at, json)| Ok((at, serde_json::from_str(json).map_err(StoreError::new)?)))
            .collect()
    }
}

fn stored(id: &str, row: &Row) -> StoredRun {
    let Row { revision, phase, owner, saved, state } = row.clone();
    StoredRun::new(id.to_owned(), revision, phase.parse().unwrap(), owner, Timestamp::from_unix_millis(saved), state)
}

pub fn policy(provider: impl FnOnce(Provider) -> Provider) -> Policy {
    let local = Provider::new(Adapter::OpenAiChat, "http://localhost").with_trust_zone(TrustZone::Local);
    Policy::new().with_provider("local", provider(local)).with_configuration("main", Configuration::new("local", "m"))
}

pub fn agent(database: &Arc<Database>, model: ScriptedModel) -> Agent {
    let gate = Gate::new(&TOOLS, database.clone(), policy(|provider| provider)).unwrap();
    Agent::new(gate, model).with_store(Store(database.clone()))
}

pub fn owner() -> Actor {
    Actor::user("ann").with_permission("refunds")
}

pub fn caller(actor: Actor) -> Caller {
    Caller::new(actor).with_configuration("main")
}

pub fn admin() -> Actor {
    Actor::admin("root")
}

/// A scripted model that reads the order, and then asks for these refunds in one reply.
pub fn refunding(amounts: &[u32]) -> ScriptedModel {
    let call = |amount| ToolCall::new(format!("call-{amount}"), "refund", format!(r#"{{"amount":{amount}}}"#));
    ScriptedModel::new()
        .then_call("read_order", "{}")
        .then(amounts.iter().map(call).fold(Reply::new(""), Reply::with_call))
}

pub fn lock() -> String {
    Lock::of(&TOOLS).to_string()
}

/// How today's tools differ from this lock file.
pub fn check_lock(text: &str) -> Result<usize, String> {
    let locked: Lock = text.parse().map_err(|error| format!("{error}"))?;
    Ok(Lock::of(&TOOLS).differences_from(&locked).len())
}

/// A stored conversation with a system prompt, context, a call, its result and an answer.
pub async fn conversation() -> String {
    let mut conversation = Conversation::from("What was ordered?").with_system("Be brief.");
    conversation.push_context("notes", DataClass::SourceCode, "fn main() {}");
    let model = ScriptedModel::new().then_call("read_order", "{}").then_say("Two things.");
    let outcome = agent(&Arc::default(), model).run(caller(owner()), conversation).await.unwrap();
    serde_json::to_string(outcome.conversation()).unwrap()
}

/// What a stored conversation holds, in words that both versions share.
pub fn read_conversation(json: &str) -> Result<String, String> {
    let conversation: Conversation = serde_json::from_str(json).map_err(|error| error.to_string())?;
    let (class, messages) = (conversation.class(), conversation.messages().len());
    Ok(format!("{messages} messages, {} from {:?}, {:?}", class.get(), class.source(), conversation.system()))
}

/// Starts a run that waits for these refunds, and gives its id and digest.
pub async fn suspend(database: &Arc<Database>, amounts: &[u32]) -> (String, String) {
    let outcome = agent(database, refunding(amounts)).run(caller(owner()), "Refund it.").await.unwrap();
    (outcome.run().to_owned(), outcome.pending().unwrap().digest().to_owned())
}

/// The id and digest of each waiting run, and the error of each that cannot be read.
pub async fn pending(database: &Arc<Database>) -> (Vec<(String, String)>, Vec<String>) {
    let listing = agent(database, ScriptedModel::new()).pending(&admin()).await.unwrap();
    let runs = listing.runs.iter().map(|run| (run.run().to_owned(), run.digest().to_owned()));
    (runs.collect(), listing.unreadable.iter().map(ToString::to_string).collect())
}

pub async fn unsettled(database: &Arc<Database>) -> Vec<(String, String)> {
    let listing = agent(database, ScriptedModel::new()).unsettled(&admin()).await.unwrap();
    listing.runs.iter().map(|run| (run.run().to_owned(), run.digest().to_owned())).collect()
}

/// The status that the run ends in.
pub async fn approve(database: &Arc<Database>, (run, digest): &(String, String)) -> Result<String, String> {
    let outcome = agent(database, ScriptedModel::new().then_say("Done.")).approve(run, digest, &admin()).await;
    outcome.map(|outcome| outcome.status().to_string()).map_err(|error| error.to_string())
}

pub async fn settle(database: &Arc<Database>, (run, digest): &(String, String)) {
    let agent = agent(database, ScriptedModel::new().then_say("Done."));
    let settled = agent.settle(run, digest, &admin(), library::Finding::Applied).await.unwrap();
    assert_eq!(settled.run(), run);
}

/// The kind of each record in the audit trail.
pub async fn trail(database: &Arc<Database>) -> Vec<String> {
    let records = Store(database.clone()).audit(&AuditQuery::default()).await.unwrap();
    records.iter().map(|(_, record)| record.kind.to_string()).collect()
}
