//! What a store and its trail hold of a run, and how it is found there.

use std::collections::HashSet;

use serde_json::json;
use tokio::time::sleep;
use tool_core::AuditKind;
use tool_core::approval::{Grant, Page};
use tool_core::store::{AuditQuery, Store};
use tool_core_tests::shop::{Rig, caller, owner, waiting};

use crate::office::{SECOND, Site, paying, plain};

#[tokio::test]
async fn a_run_that_is_resumed_again_and_again_stores_each_entry_once_and_is_never_due_while_it_waits() {
    let site = Site::new(&[&[paying(1)], &[paying(2)], &[paying(3)], &[paying(4)]]);
    let mut pending = site.suspend().await;
    for _ in 0..3 {
        pending = waiting(site.approve(&pending).await.unwrap());
    }
    let stored = site.store.load(pending.run()).await.unwrap().unwrap();
    let receipt = Vec::from_iter(stored.entries.iter().filter(|it| !it.transcript).map(|it| &it.body));
    assert_eq!((HashSet::<_>::from_iter(&receipt).len(), stored.row.due), (receipt.len(), None));
}

#[tokio::test]
async fn a_record_names_its_call_as_the_receipt_does() {
    let site = Site::new(&[&[plain("read_file")], &[plain("read_file"), paying(1)]]);
    let outcome = site.approve(&site.suspend().await).await.unwrap();
    let records = site.store.audit(&AuditQuery::default()).await.unwrap();
    let (_, ended) = records.iter().find(|(_, it)| it.kind == AuditKind::WriteEnded).unwrap();
    assert_eq!((ended.call.as_deref(), &*outcome.receipt().calls[0].place), (Some("2.2"), "2.2"));
}

#[tokio::test]
async fn a_read_that_sends_out_is_in_no_receipt_unless_it_is_released() {
    let fetching = [("fetch", json!({"url": "a"})), ("mail", json!({"to": "ann"}))];
    let rig = Rig::new(&[&fetching, &fetching]);
    let outcome = rig.approve(&rig.suspend().await, &owner()).await.unwrap();
    assert_eq!(Vec::from_iter(outcome.receipt().calls.iter().map(|it| &*it.tool)), ["mail", "mail"]);

    let rig = Rig::new(&[&fetching]);
    let pending = waiting(rig.run().with_grant(Grant::new("fetch").pin("url", "b")).await.unwrap());
    assert!(rig.agent.withdraw(pending.run(), &owner()).await.is_ok());
    assert_eq!(rig.trail(&[AuditKind::Withdrawn]).await, ["withdrawn mail u1"]);
}

#[tokio::test]
async fn a_search_shares_its_16_kib_among_long_calls_also_after_a_revocation() {
    let long = |word: &str| {
        ("save", json!({"path": word, "text": format!("{}{word}-early{}the-end", "x".repeat(8000), "x".repeat(300))}))
    };
    let site = Site::new(&[&[long("first-file"), long("second-file")]]);
    let pending = waiting(site.agent.run(caller(), "Go.").with_grant(Grant::new("stage")).await.unwrap());
    assert!(site.agent.revoke(pending.run(), &owner(), 1).await.unwrap());
    for (words, found) in [("first-file-early", 1), ("second-file-early", 1), (pending.run(), 1), ("the-end", 0)] {
        let list = site.agent.pending(&owner(), &Page::new().containing(words)).await.unwrap();
        assert_eq!(list.runs.len(), found, "{words}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_thread_has_its_title_from_its_first_commit() {
    let site = Site::with(crate::threads::slow_to_answer(), |_| {});
    tokio::spawn(site.thread().send("Where is my order?").into_future());
    sleep(SECOND).await;
    assert_eq!(site.agent.threads(&owner(), &Page::new()).await.unwrap().threads[0].title, "Where is my order?");
}
