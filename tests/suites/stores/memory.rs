//! What an agent without a store of its own remembers.

use tool_core::store::{AuditQuery, MemoryStore};
use tool_core::{Agent, RunStatus};

use crate::{archive, bank};

/// Whether the first and the second of 1,001 ended runs are still there. A run that waited all along must be.
async fn remembers(agent: Agent) -> [bool; 2] {
    let (waiting, admin) = (archive::suspend(&agent, "File it.").await, bank::admin());
    let mut ended = Vec::new();
    for _ in 0..1001 {
        ended.push(archive::cycle(&agent, "File it.").await);
    }
    let first = agent.receipt(&ended[0], &admin).await.unwrap();
    let second = agent.receipt(&ended[1], &admin).await.unwrap();
    assert_eq!(agent.approve(waiting.run(), waiting.digest(), &admin).await.unwrap().status(), RunStatus::Finished);
    [first.is_some(), second.is_some()]
}

#[tokio::test]
async fn the_default_store_keeps_1000_ended_runs_every_waiting_one_and_no_trail() {
    let agent = archive::agent(1, 1);
    assert_eq!(remembers(agent.clone()).await, [false, true]);
    assert_eq!(agent.audit(&bank::admin(), &AuditQuery::default()).await.unwrap(), []);
}

#[tokio::test]
async fn a_memory_store_keeps_everything() {
    let agent = archive::agent(1, 1).with_store(MemoryStore::new());
    assert_eq!(remembers(agent.clone()).await, [true, true]);
    assert_eq!(agent.audit(&bank::admin(), &AuditQuery::default()).await.unwrap().len(), 1000);
}
