//! A run suspended by any version can be approved by every later version.

use tool_core::approval::Page;
use tool_core::store::{AuditQuery, Store, Tenants};
use tool_core::{Actor, Agent, AuditKind, Caller, RunStatus};

use crate::bank::{self, ALL_DONE};
use crate::place::Place;

pub const VERSION_1: &str = include_str!("../../fixtures/store-v1.sql");
pub const RUN: &str = "1a2abb8e5186c6fc67205303e83";

pub async fn approve(agent: &Agent, run: &str, approver: &Actor) -> RunStatus {
    let pending = agent.pending_run(run, approver).await.unwrap().unwrap();
    agent.approve(run, pending.digest(), approver).await.unwrap().status()
}

async fn version_1() -> Place {
    let place = Place::sqlite();
    place.execute(VERSION_1).await;
    place
}

#[tokio::test]
async fn a_version_1_run_is_listed_and_approved() {
    let place = version_1().await;
    let store = place.open().await;
    let agent = store.agent(&place.ledger());

    let trail = store.audit(&AuditQuery::default()).await.unwrap();
    assert_eq!(trail.iter().map(|(_, record)| record.kind).collect::<Vec<_>>(), [AuditKind::ApprovalRequested; 2]);
    let listed = agent.pending(&bank::owner(), &Page::new()).await.unwrap().runs;
    assert_eq!(listed.iter().map(|pending| pending.run()).collect::<Vec<_>>(), [RUN]);

    assert_eq!(approve(&agent, RUN, &bank::owner()).await, RunStatus::Finished);
    assert_eq!(place.ledger().lines(), ALL_DONE);
}

#[tokio::test]
async fn a_version_1_run_keeps_its_transcript_if_it_says_so() {
    // The field is optional, and the fixture's run was stored without it.
    let add_field = "UPDATE tool_core_runs SET state = json_set(state, '$.keepTranscript', json('true'))";
    for keep in [false, true] {
        let place = version_1().await;
        if keep {
            place.execute(add_field).await;
        }
        let agent = place.open().await.agent(&place.ledger());
        assert_eq!(approve(&agent, RUN, &bank::owner()).await, RunStatus::Finished);
        let thread = agent.thread(Caller::new(bank::owner()), RUN).read().await.unwrap();
        assert_eq!(!thread.steps().is_empty(), keep);
    }
}

#[tokio::test]
async fn a_version_1_run_is_found_by_its_tool_and_by_no_tenant() {
    let place = version_1().await;
    let agent = place.open().await.agent(&place.ledger());
    for (viewer, tool, found) in
        [(bank::admin(), "pay", 1), (bank::admin(), "other", 0), (bank::admin().in_tenant("acme"), "pay", 0)]
    {
        assert_eq!(agent.pending(&viewer, &Page::new().with_tool(tool)).await.unwrap().runs.len(), found);
    }
}

async fn version_2() -> Place {
    let place = Place::sqlite();
    place.execute(include_str!("../../fixtures/store-v2.sql")).await;
    place
}

/// This also pins how search terms are computed.
#[tokio::test]
async fn a_version_2_run_is_found_by_its_tenant_and_keys_and_approved() {
    const RUN: &str = "1a2c02d60165e81ed4132d68f21";
    let (place, owner) = (version_2().await, bank::owner().in_tenant("acme"));
    let store = place.open().await;
    let agent = store.agent(&place.ledger());

    let mut of_acme = AuditQuery::default();
    of_acme.tenants = Tenants::Only(Some("acme".to_owned()));
    assert_eq!(store.audit(&of_acme).await.unwrap().len(), 2);
    assert_eq!(agent.pending(&bank::admin(), &Page::new()).await.unwrap().runs, []);
    for viewer in
        [owner.clone(), bank::admin().in_tenant("acme"), bank::admin().across_tenants(), owner.clone().across_tenants()]
    {
        for page in [Page::new(), Page::new().with_tool("pay").with_metadata("ticket", "T-7")] {
            let listed = agent.pending(&viewer, &page).await.unwrap().runs;
            assert_eq!(listed.iter().map(|pending| pending.run()).collect::<Vec<_>>(), [RUN]);
        }
    }

    assert_eq!(approve(&agent, RUN, &owner).await, RunStatus::Finished);
    assert_eq!(place.ledger().lines(), ALL_DONE);
}

#[tokio::test]
async fn a_store_of_each_version_ends_up_with_the_tables_of_a_new_one() {
    let schema = async |place: Place| {
        place.open().await.close().await;
        place.texts("SELECT replace(sql, char(13), '') FROM sqlite_schema ORDER BY name").await
    };
    let new = schema(Place::sqlite()).await;
    for old in [version_1().await, version_2().await] {
        assert_eq!(schema(old).await, new, "change the tables in a new migration");
    }
}
