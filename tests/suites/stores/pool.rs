//! How many connections a store opens, and who can keep one.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use sqlx::{Connection, Executor, PgConnection};
use tokio::time::timeout;
use tool_core::store::Store;
use tool_core_tests::stores::SaveWhole;

use crate::place::{Place, stored};

on_both!(callers_that_stand_still_keep_nobody_waiting);

/// A run stands still like this while nobody reads its events.
async fn callers_that_stand_still_keep_nobody_waiting(place: Place) {
    let store = place.open().await;
    let runs: Vec<_> = (0..20).map(|number| stored(&number.to_string(), 1, "{}")).collect();
    let mut saves: Vec<_> = runs.iter().map(|run| Box::pin(store.save(run))).collect();
    let mut loads: Vec<_> = runs.iter().map(|run| Box::pin(store.load(&run.row.id))).collect();
    assert!(saves.iter_mut().all(|save| save.now_or_never().is_none()));
    assert!(loads.iter_mut().all(|load| load.now_or_never().is_none()));

    assert!(store.save(&stored("other", 1, "{}")).await.unwrap());
    assert!(store.load("other").await.unwrap().is_some());
    assert!(join_all(saves).await.into_iter().all(Result::unwrap));
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn callers_wait_once_eight_connections_are_taken() {
    let place = Place::postgres().await;
    let store = place.open().await;
    let mut holder = PgConnection::connect(&place.address).await.unwrap();
    holder.execute("BEGIN; LOCK TABLE tool_core_runs").await.unwrap();

    let mut loads = Box::pin(join_all((0..20).map(|_| store.load("a"))));
    let blocked =
        "SELECT pid::text FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    while place.texts(blocked).await.len() < 8 {
        timeout(Duration::from_millis(20), &mut loads).await.unwrap_err();
    }
    timeout(Duration::from_millis(200), &mut loads).await.unwrap_err();
    assert_eq!(place.texts(blocked).await.len(), 8);

    holder.execute("ROLLBACK").await.unwrap();
    assert!(loads.await.into_iter().all(|load| load.unwrap().is_none()));
}
