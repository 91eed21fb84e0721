//! From version 1 of the tables to version 2, while replicas of both versions run.

use std::collections::BTreeSet;

use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};
use tool_core::RunStatus;
use tool_core::store::{Phase, RunQuery, RunStore, Tenants};

use crate::bank::{self, ALL_DONE};
use crate::fixture::{DIGEST, RUN, VERSION_1};
use crate::place::{Place, Store, stored};
use crate::races::race;
use crate::worker::Job;

on_both!(many_replicas_migrate_at_once, an_old_replica_reads_and_saves_no_run, old_runs_have_no_tenant_and_any_key);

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
    let listed = agent.pending(&bank::owner()).await.unwrap().runs;
    assert_eq!(listed.iter().map(|run| run.run().to_owned()).collect::<BTreeSet<_>>(), runs);
    assert_eq!(agent.approve(RUN, DIGEST, &bank::owner()).await.unwrap().status(), RunStatus::Finished);
    assert_eq!(place.ledger().lines(), ALL_DONE);
}

/// The release's statements that insert, advance, load and list a run, with values for their parameters.
const RELEASED: [&str; 4] = [
    "INSERT INTO tool_core_runs (id, revision, phase, owner, saved, state) \
     VALUES ('new', 1, 'suspended', NULL, 0, '') ON CONFLICT (id) DO NOTHING RETURNING revision",
    "UPDATE tool_core_runs SET revision = 2, phase = 'running', owner = NULL, saved = 0, state = '' \
     WHERE id = 'new' AND revision = 2 - 1 RETURNING revision",
    "SELECT id, owner, revision, phase, saved, state FROM tool_core_runs WHERE id = 'new'",
    "SELECT id, owner, revision, phase, saved, state FROM tool_core_runs \
     WHERE (phase, id) > ('suspended', '') AND phase <= 'suspended' ORDER BY phase, id LIMIT 100",
];

async fn an_old_replica_reads_and_saves_no_run(place: Place) {
    install_version_1(&place).await;
    // One connection throughout, whose statements were prepared before the migration.
    macro_rules! check {
        ($old:expr) => {{
            let mut old = $old;
            for statement in RELEASED {
                old.fetch_all(sqlx::query(statement)).await.unwrap();
            }
            bank::suspend(&place.open().await.agent(&place.ledger())).await;
            for statement in RELEASED {
                let error = old.fetch_all(sqlx::query(statement)).await.map(drop).unwrap_err();
                assert!(error.to_string().contains("owner"), "{error}");
            }
            // It can still record how a write ended, and its purge leaves nothing of a run behind.
            let rest = "INSERT INTO tool_core_audit (time, kind, class, zone) VALUES (0, 'writeEnded', 'editorContent', 'local');
                        DELETE FROM tool_core_runs WHERE phase = 'suspended'";
            old.execute(sqlx::raw_sql(AssertSqlSafe(rest))).await.unwrap();
        }};
    }
    match place.is_postgres() {
        true => check!(PgConnection::connect(&place.address).await.unwrap()),
        false => check!(place.sqlite_connection().await),
    }
    let left = place.texts("SELECT run FROM tool_core_pieces UNION ALL SELECT run FROM tool_core_search").await;
    assert!(left.is_empty(), "{left:?}");
}

async fn old_runs_have_no_tenant_and_any_key(place: Place) {
    install_version_1(&place).await;
    let old = "INSERT INTO tool_core_runs VALUES ('b', 1, 'suspended', 'ann', 0, ''), ('c', 1, 'suspended', NULL, 0, ''), \
               ('f', 1, 'suspended', 'ann', 0, ''), ('g', 1, 'unsettled', 'ann', 0, '')";
    place.execute(&format!("DELETE FROM tool_core_runs; {old}")).await;
    let store = place.open().await;
    for (id, revision, key) in [("a", 1, "red"), ("c", 2, "blue"), ("d", 1, "red"), ("e", 1, "red"), ("h", 1, "blue")] {
        let mut run = stored(id, revision, "{}");
        run.keys.push(key.to_owned());
        assert!(store.save(&run).await.unwrap());
    }

    let (none, acme) = (Tenants::Only(None), Tenants::Only(Some("acme".to_owned())));
    for (tenants, owner, found) in
        [(Tenants::All, None, "abdef"), (none.clone(), None, "abdef"), (none, Some("ann"), "bf"), (acme, None, "")]
    {
        for limit in [1, 2, 100] {
            let mut query = RunQuery::new(Phase::Suspended);
            (query.tenants, query.owner, query.limit) = (tenants.clone(), owner.map(str::to_owned), limit);
            query.keys.push("red".to_owned());
            let mut ids = String::new();
            while let page @ [.., last] = &store.list(&query).await.unwrap()[..] {
                ids.extend(page.iter().map(|run| run.id.as_str()));
                query.after.clone_from(&last.id);
            }
            assert_eq!(ids, found, "{query:?}");
        }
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

    let agent = Store::open(&place.address.replace("tester", &role)).await.unwrap().agent(&place.ledger());

    assert_eq!(agent.approve(RUN, DIGEST, &bank::owner()).await.unwrap().status(), RunStatus::Finished);
}
