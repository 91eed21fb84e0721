//! A database that goes away for a moment, loses an answer, or has no room.

mod postgres;

use std::time::Duration;

use futures_util::future::join_all;
use tool_core::store::{AuditQuery, Store as _};
use tool_core::{AuditKind, AuditRecord};
use tool_core_tests::stores::SaveWhole;

use crate::bank::{self, ALL_DONE};
use crate::place::{Place, Store, stored};

on_both!(one_refused_save_fails_no_other, one_refused_save_makes_no_second_winner, a_cancelled_save_fails_no_other);

pub fn record(actor: &str) -> AuditRecord {
    let fields = serde_json::json!({
        "time": tool_core::Timestamp::now(), "kind": "called", "actor": actor, "class": "editorContent", "zone": "local",
    });
    serde_json::from_value(fields).unwrap()
}

async fn kinds(store: &Store, run: &str) -> Vec<AuditKind> {
    let mut query = AuditQuery::default();
    query.run = Some(run.to_owned());
    store.audit(&query).await.unwrap().into_iter().map(|(_, record)| record.kind).collect()
}

/// Sixteen clients make runs for as long as `trouble` lasts. Each must end as an undisturbed one does.
async fn nothing_is_lost_to(place: &Place, trouble: impl Future<Output = ()>) {
    let (store, admin) = (place.open().await, bank::admin());
    let agent = store.agent(&place.ledger());
    let cycle = async || {
        let pending = bank::suspend(&agent).await;
        let outcome = agent.approve(pending.run(), pending.digest(), &admin).await.unwrap();
        assert_eq!(outcome.answer(), Some("told ok ok ok"));
        pending.run().to_owned()
    };
    let undisturbed = kinds(&store, &cycle().await).await;
    place.ledger().clear();

    let is_over = std::cell::Cell::new(false);
    let clients = (0..16).map(|_| async {
        let mut runs = Vec::new();
        while !is_over.get() {
            runs.push(cycle().await);
        }
        runs
    });
    let runs = tokio::join!(join_all(clients), async { (trouble.await, is_over.set(true)) }).0.concat();

    println!("{} runs", runs.len());
    assert_eq!(ALL_DONE.map(|line| place.ledger().count(line)), [runs.len(); 4]);
    for run in &runs {
        assert_eq!(kinds(&store, run).await, undisturbed);
    }
    assert_eq!(place.texts("SELECT DISTINCT phase FROM tool_core_runs").await, ["ended"]);
}

#[tokio::test]
#[ignore = "crashes the server of .ci/steps/postgres, so it runs alone"]
async fn a_server_that_crashes_under_load_loses_nothing() {
    let restart = std::env::var("TOOL_CORE_POSTGRES_RESTART").expect("run this through .ci/steps/postgres");
    let restarts = async {
        for _ in 0..2 {
            tokio::time::sleep(Duration::from_secs(1)).await;
            assert!(tokio::process::Command::new("bash").arg(&restart).status().await.unwrap().success());
        }
    };
    nothing_is_lost_to(&Place::postgres().await, restarts).await;
}

async fn one_refused_save_fails_no_other(place: Place) {
    let store = place.open().await;
    place.execute("ALTER TABLE tool_core_runs ADD COLUMN extra TEXT CHECK (id <> '7')").await;
    let runs: Vec<_> = (0..16).map(|number| stored(&number.to_string(), 1, "{}")).collect();

    let results = join_all(runs.iter().map(|run| store.save(run))).await;

    for (run, result) in runs.iter().zip(results) {
        assert_eq!(result.ok(), (run.row.id != "7").then_some(true), "{}", run.row.id);
        assert_eq!(store.load(&run.row.id).await.unwrap().is_some(), run.row.id != "7");
    }
}

/// On SQLite, the saves that shared its transaction are each made again.
async fn one_refused_save_makes_no_second_winner(place: Place) {
    let store = place.open().await;
    place.execute("ALTER TABLE tool_core_runs ADD COLUMN extra TEXT CHECK (id <> 'refused')").await;
    let runs: Vec<_> = (0..16).map(|number| stored(if number == 7 { "refused" } else { "a" }, 1, "{}")).collect();

    let results = join_all(runs.iter().map(|run| store.save(run))).await;

    let count = |won| results.iter().filter(|result| result.as_ref().ok() == Some(&won)).count();
    assert_eq!((count(true), count(false)), (1, 14));
}

/// On SQLite the cancelled save may be the one that carries the others' transaction.
async fn a_cancelled_save_fails_no_other(place: Place) {
    let store = place.open().await;
    for polls in 0..24 {
        let [first, doomed, other] =
            ["first", "doomed", "other"].map(|name| stored(&format!("{name} {polls}"), 1, "{}"));
        let (mut saving, mut left) = (Some(Box::pin(store.save(&doomed))), polls);
        let cancelled = std::future::poll_fn(|cx| {
            if left > 0 && saving.as_mut().unwrap().as_mut().poll(cx).is_pending() {
                left -= 1;
                return std::task::Poll::Pending;
            }
            saving = None;
            std::task::Poll::Ready(())
        });
        let record = record(&other.row.id);

        let (first, (), other, recorded) =
            tokio::join!(store.save(&first), cancelled, store.save(&other), store.record(&record));

        assert!(first.unwrap() && other.unwrap() && recorded.is_ok());
    }
    assert_eq!(store.audit(&AuditQuery::default()).await.unwrap().len(), 24);
}
