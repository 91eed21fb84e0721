//! PostgreSQL behind PgBouncer, which `.ci/steps/postgres` starts in both of its modes.

use futures_util::future::join_all;
use tool_core::RunStatus;
use tool_core::store::{Phase, RunQuery, Store as _};
use tool_core::testing::check_store;

use crate::place::{Place, Store, server};
use crate::released::{self, Upgraded};
use crate::{archive, threads};

/// The same database, through the pooler.
fn pooled(place: &Place, mode: &str) -> Place {
    let pooler = std::env::var(format!("TOOL_CORE_{mode}_POOLER")).expect("run this through .ci/steps/postgres");
    Place { address: place.address.replace(&server(), &pooler), folder: tempfile::TempDir::new().unwrap() }
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server and PgBouncer"]
async fn postgres_conforms_behind_a_pooler_in_either_mode() {
    for mode in ["SESSION", "TRANSACTION"] {
        check_store(pooled(&Place::postgres().await, mode).open().await).await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server and PgBouncer"]
async fn postgres_replicas_share_a_transaction_pooler_and_leave_nothing_in_its_sessions() {
    let place = pooled(&Place::postgres().await, "TRANSACTION");
    let replicas = join_all((0..4).map(|number| {
        let place = &place;
        async move {
            let store = Store::open(&place.address).await.unwrap();
            let agent = store.attach(archive::agent(2, 1));
            join_all((0..8).map(|_| archive::cycle(&agent, "File it."))).await;
            assert_eq!(store.list(&RunQuery::new(Phase::Unsettled)).await.unwrap(), []);
            let name = format!("chat {number}");
            assert!(store.commit(&threads::append(&name, 1, &["Hello."])).await.unwrap());
            store.thread_changed(&threads::key(&name), 1).await;
        }
    }));
    replicas.await;

    // The sleep makes these clients take every one of the pooler's sessions.
    let left = "SELECT name FROM pg_settings WHERE source = 'session' \
                AND name NOT IN ('client_encoding', 'DateStyle', 'TimeZone') \
                UNION ALL SELECT name FROM pg_prepared_statements UNION ALL SELECT pg_listening_channels() \
                UNION ALL SELECT 'slept' FROM pg_sleep(0.3)";
    assert_eq!(join_all((0..4).map(|_| place.texts(left))).await, [["slept"]; 4]);
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server and PgBouncer"]
async fn postgres_is_migrated_through_a_transaction_pooler() {
    let place = Place::postgres().await;
    released::install(&place, "b0e15ac").await;
    let today = Upgraded::open(&pooled(&place, "TRANSACTION").address).await;
    assert_eq!(today.approve("suspended").await.status(), RunStatus::Finished);
}
