//! A decision that meets a tool which hangs, or a run that cannot be read.

use tool_core::console::Console;
use tool_core::prelude::*;
use tool_core::store::{MemoryStore, Store};
use tool_core::testing::ScriptedModel;
use tool_core::{Agent, Caller, Gate, PendingRun, tool};
use tool_core_tests::desk;
use tool_core_tests::stores::SaveWhole;

use crate::client::Client;
use crate::shop::{approver, owner};

/// Never end.
#[tool(group = groups::Editing, effect = IdempotentWrite, timeout = "1s")]
#[data_class(PublicContent)]
async fn hang() {
    std::future::pending().await
}

async fn waiting_in(store: &MemoryStore) -> (Client, PendingRun) {
    registry! { TOOLS for (): [hang] }
    let model = ScriptedModel::new().then_call("hang", "{}").then_say("Done.");
    let agent = Agent::new(Gate::new(&TOOLS, (), desk::policy()).unwrap(), model).with_store(store.clone());
    let outcome = agent.run(Caller::new(owner()).with_configuration("local"), "Go.").await.unwrap();
    let router = Console::new(agent, |_| async { Some(approver("ann")) }).router();
    (Client::new(router), outcome.pending().unwrap().clone())
}

#[tokio::test(start_paused = true)]
async fn a_write_that_keeps_timing_out_is_said_to_have_started() {
    let (client, run) = waiting_in(&MemoryStore::new()).await;
    client.approve(&run).await.says(200, &["Started, outcome unknown"]);
}

#[tokio::test]
async fn a_run_that_cannot_be_read_is_not_said_to_be_decided() {
    let store = MemoryStore::new();
    let (client, run) = waiting_in(&store).await;
    let mut stored = store.load(run.run()).await.unwrap().unwrap();
    (stored.head, stored.row.revision) = ("{".to_owned(), stored.row.revision + 1);
    assert!(store.save(&stored).await.unwrap());
    client.approve(&run).await.says(503, &["The store could not be read"]);
}
