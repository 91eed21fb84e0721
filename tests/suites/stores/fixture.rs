//! A run suspended by version 1 can be approved by every later version.

use tool_core::store::{AuditQuery, RunStore};
use tool_core::{AuditKind, RunStatus};

use crate::bank::{self, ALL_DONE};
use crate::place::Place;

pub const VERSION_1: &str = include_str!("../../fixtures/store-v1.sql");
pub const RUN: &str = "1a2abb8e5186c6fc67205303e83";
pub const DIGEST: &str = "ab21028c1bf5cd86bf68629de506cdb2";

async fn version_1() -> Place {
    let place = Place::sqlite();
    place.execute(VERSION_1).await;
    place
}

#[tokio::test]
async fn a_version_1_run_is_listed_with_its_digest_and_approved() {
    let place = version_1().await;
    let store = place.open().await;
    let agent = store.agent(&place.ledger());

    let trail = store.audit(&AuditQuery::default()).await.unwrap();
    assert_eq!(trail.iter().map(|(_, record)| record.kind).collect::<Vec<_>>(), [AuditKind::ApprovalRequested; 2]);
    let listed = agent.pending(&bank::owner()).await.unwrap().runs;
    assert_eq!(listed.iter().map(|pending| (pending.run(), pending.digest())).collect::<Vec<_>>(), [(RUN, DIGEST)]);

    assert_eq!(agent.approve(RUN, DIGEST, &bank::owner()).await.unwrap().status(), RunStatus::Finished);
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
        assert_eq!(agent.approve(RUN, DIGEST, &bank::owner()).await.unwrap().status(), RunStatus::Finished);
        let transcript = agent.transcript(RUN, &bank::owner()).await.unwrap().unwrap();
        assert_eq!(!transcript.messages().is_empty(), keep);
    }
}

#[tokio::test]
async fn a_version_1_store_ends_up_with_the_tables_of_a_new_one() {
    let (old, new) = (version_1().await, Place::sqlite());
    old.open().await.close().await;
    new.open().await.close().await;

    let schema = "SELECT replace(sql, char(13), '') FROM sqlite_schema ORDER BY name";
    assert_eq!(old.texts(schema).await, new.texts(schema).await, "change the tables in a new migration");
}
