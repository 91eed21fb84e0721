//! Migrating the tables of an earlier release.

use std::collections::BTreeSet;

use sqlx::{Connection, Executor, PgConnection};
use tool_core::RunStatus;
use tool_core::approval::Page;
use tool_core::store::{Phase, RunQuery, Store as _, Tenants, ThreadQuery, ThreadRow};

use crate::bank::{self, ALL_DONE};
use crate::fixture::{RUN, VERSION_1, approve};
use crate::place::{Place, Store};
use crate::races::race;
use crate::released;
use crate::worker::Job;

on_both!(
    many_replicas_migrate_at_once,
    a_process_of_the_last_release_can_neither_read_nor_save_a_run,
    an_old_run_is_one_head_and_is_found_by_its_keys_and_its_words,
    an_ended_run_with_an_owner_and_its_transcript_gets_a_thread,
);

/// Version 1 as it was released for PostgreSQL, with the rows of the SQLite fixture.
async fn install_version_1(place: &Place) {
    if !place.is_postgres() {
        return place.execute(VERSION_1).await;
    }
    place.execute(include_str!("../../fixtures/store-v1-postgres.sql")).await;
    let rows = VERSION_1.lines().filter(|line| line.starts_with("INSERT INTO \"tool_core_runs\""));
    place.execute(&rows.collect::<String>()).await;
}

async fn many_replicas_migrate_at_once(place: Place) {
    install_version_1(&place).await;
    if !place.is_postgres() {
        place.execute("PRAGMA journal_mode = WAL").await;
    }

    let mut runs: BTreeSet<_> = race(&place, &Job::Suspend, "before opening").into_iter().collect();

    runs.insert(RUN.to_owned());
    let agent = place.open().await.agent(&place.ledger());
    let listed = agent.pending(&bank::owner(), &Page::new()).await.unwrap().runs;
    assert_eq!(listed.iter().map(|run| run.run().to_owned()).collect::<BTreeSet<_>>(), runs);
    assert_eq!(approve(&agent, RUN, &bank::owner()).await, RunStatus::Finished);
    assert_eq!(place.ledger().lines(), ALL_DONE);
}

async fn a_process_of_the_last_release_can_neither_read_nor_save_a_run(place: Place) {
    released::install(&place, "f1a45a3").await;
    place.open().await.close().await;
    // Each of its statements that does so names this column.
    let old = "SELECT state FROM tool_core_runs";
    let error = match place.is_postgres() {
        true => PgConnection::connect(&place.address).await.unwrap().execute(old).await.unwrap_err(),
        false => place.sqlite_connection().await.execute(old).await.unwrap_err(),
    };
    assert!(error.to_string().contains("state"), "{error}");
}

/// Both releases' stores, each in a place of the same kind as `first`.
async fn migrated(first: Place) -> Vec<(Place, Store)> {
    let second = if first.is_postgres() { Place::postgres().await } else { Place::sqlite() };
    let mut stores = Vec::new();
    for (place, release) in [(first, "b0e15ac"), (second, "f1a45a3")] {
        released::install(&place, release).await;
        let store = place.open().await;
        stores.push((place, store));
    }
    stores
}

async fn an_old_run_is_one_head_and_is_found_by_its_keys_and_its_words(place: Place) {
    for (_place, store) in migrated(place).await {
        for (phase, words, owner) in [
            (Phase::Suspended, &["pay", "bob"][..], "suspended"),
            (Phase::Suspended, &["keeps-"], "keeps-transcript"),
            (Phase::Running, &[], "started"),
            (Phase::Unsettled, &[], "unsettled"),
        ] {
            let mut query = RunQuery::new(phase);
            (query.tenants, query.keys) = (Tenants::Only(None), vec!["tool:pay".to_owned()]);
            query.containing = words.iter().map(|&word| word.to_owned()).collect();
            let [listed] = &store.list(&query).await.unwrap()[..] else { panic!("{query:?}") };
            assert_eq!((listed.row.owner.as_deref(), store.count(&query).await.unwrap()), (Some(owner), 1));

            let run = store.load(&listed.row.id).await.unwrap().unwrap();
            assert_eq!((run.entries.len(), run.row.due), (0, None));
            assert_eq!(serde_json::from_str::<serde_json::Value>(&run.head).unwrap()["caller"]["actor"]["id"], owner);
        }
    }
}

async fn an_ended_run_with_an_owner_and_its_transcript_gets_a_thread(place: Place) {
    for (place, store) in migrated(place).await {
        assert_eq!(place.texts("SELECT owner_id FROM tool_core_threads").await, ["transcript"]);
        let listed = store.threads(&ThreadQuery::new(None, "transcript".to_owned())).await.unwrap().remove(0);
        let thread = store.load_thread(&listed.row.key, 0).await.unwrap().unwrap();
        let run = store.load(&thread.row.run).await.unwrap().unwrap();

        assert!(run.head.contains("a-tidy-sum") && thread.head.is_empty() && thread.entries.is_empty());
        let ThreadRow { key, life, revision, saved, .. } = thread.row;
        assert_eq!((&key.name, &life, revision, saved), (&run.row.id, &run.row.id, 1, run.row.saved));
    }
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn a_postgres_role_keeps_its_rights_through_the_migration() {
    let (place, role) = (Place::postgres().await, format!("role_{}", fastrand::u64(..)));
    install_version_1(&place).await;
    place
        .execute(&format!(
            "CREATE ROLE {role} LOGIN PASSWORD '{}';
             GRANT SELECT ON tool_core_migrations TO {role};
             GRANT SELECT, INSERT ON tool_core_audit TO {role};
             GRANT SELECT, INSERT, UPDATE, DELETE ON tool_core_runs TO {role}",
            crate::postgres::password()
        ))
        .await;
    place.open().await.close().await;

    let store = Store::open(&place.address.replace("tester", &role)).await.unwrap();
    let agent = store.agent(&place.ledger());

    assert_eq!(approve(&agent, RUN, &bank::owner()).await, RunStatus::Finished);
    assert!(store.commit(&crate::threads::append("chat", 1, &["Hello."])).await.unwrap());
}
