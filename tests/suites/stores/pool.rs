//! How many connections a store opens, and who can keep one.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use sqlx::{Connection, Executor, PgConnection};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tool_core::Timestamp;
use tool_core::store::{AuditQuery, Store, StoredRun, Tenants};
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

fn of_tenant(tenant: &str, id: &str, revision: u64) -> StoredRun {
    let mut run = stored(id, revision, "{}");
    run.row.tenant = Some(tenant.to_owned());
    run
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn postgres_lets_a_tenant_take_eight_connections_and_serves_the_others() {
    let place = Place::postgres().await;
    let store = place.open().await;
    assert!(store.save(&of_tenant("loud", "locked", 1)).await.unwrap());
    let mut holder = PgConnection::connect(&place.address).await.unwrap();
    holder.execute("BEGIN; SELECT FROM tool_core_runs FOR UPDATE").await.unwrap();

    let next = of_tenant("loud", "locked", 2);
    let mut flood = Box::pin(join_all((0..40).map(|_| store.save(&next))));
    let blocked =
        "SELECT pid::text FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    while place.texts(blocked).await.len() < 8 {
        timeout(Duration::from_millis(20), &mut flood).await.unwrap_err();
    }

    assert!(store.save(&of_tenant("quiet", "a", 1)).await.unwrap());
    assert!(store.load("a").await.unwrap().is_some());
    assert_eq!(store.renew("a", Timestamp::now()).await.unwrap(), Some(1));
    assert_eq!(place.texts(blocked).await.len(), 8);

    holder.execute("ROLLBACK").await.unwrap();
    assert_eq!(flood.await.into_iter().filter(|won| *won.as_ref().unwrap()).count(), 1);
}

#[tokio::test]
async fn sqlite_does_not_queue_a_tenant_behind_anothers_flood() {
    let place = Place::sqlite();
    let store = place.open().await;
    let records = (0..=1000).map(|number| {
        let mut record = crate::outages::record("ann");
        record.tenant = Some(if number < 1000 { "loud" } else { "quiet" }.to_owned());
        record
    });
    let mut writing = JoinSet::new();
    for record in records {
        let store = store.clone();
        writing.spawn(async move { store.record(&record).await.unwrap() });
    }
    writing.join_all().await;

    let mut query = AuditQuery::default();
    query.tenants = Tenants::Only(Some("quiet".to_owned()));
    let (position, _) = store.audit(&query).await.unwrap().remove(0);
    assert!(position < 500, "the last to ask was stored as number {position} of 1,001");
}
