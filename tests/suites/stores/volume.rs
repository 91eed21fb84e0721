//! What a statement costs among many records, runs and entries. These tests count work, and do not time it.

use serde::{Deserialize, Serialize};
use tool_core::store::{AuditQuery, Commit, Entry, Phase, RunQuery, Store as _, Tenants, ThreadQuery};
use tool_core::{AuditKind, Timestamp};
use tool_core_tests::stores::{SaveWhole, whole};

use crate::place::{Place, Store, stored};
use crate::worker::Job;
use crate::{cost, threads};

on_both!(
    an_audit_page_reads_only_its_own_records,
    a_long_thread_and_many_runs_slow_no_step,
    a_list_without_entries_reads_none
);

/// What a process of its own does to a store while its reads are counted.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Probe {
    AuditPages,
    Steps { revision: u64 },
    BareList,
}

/// Without statistics, and then with them. A scan of any of the large tables would take more than `most` pages.
async fn assert_pages(place: &Place, probes: [Probe; 2], most: u64) {
    for (statistics, probe) in ["SELECT 'no statistics'", "ANALYZE"].into_iter().zip(probes) {
        place.execute(statistics).await;
        let pages = match place.is_postgres() {
            true => cost::pages_for(place, &Job::Probe(probe), "probed").await,
            false => cost::bytes("rchar", place, &Job::Probe(probe)).0 / 4096,
        };
        println!("{statistics}: {pages} pages");
        assert!((1..most).contains(&pages), "{statistics}: {pages} pages");
    }
}

fn numbers(count: u32) -> String {
    format!("WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})")
}

async fn an_audit_page_reads_only_its_own_records(place: Place) {
    place.open().await.close().await;
    // Three large tenants, each with one kind of record, and in their middle a quiet one with a rare kind.
    let records = "INSERT INTO tool_core_audit (time, kind, run, class, zone, tenant)
        SELECT n, CASE WHEN n = 100000 THEN 'settled' WHEN n % 3 = 0 THEN 'called' ELSE 'denied' END, 'run ' || (n / 10),
            'editorContent', 'local',
            CASE WHEN n = 100000 THEN 'quiet' WHEN n % 3 = 0 THEN 'acme' WHEN n % 3 = 1 THEN 'globex' END
        FROM numbers";
    place.execute(&format!("{} {records}", numbers(200_000))).await;
    assert_pages(&place, [Probe::AuditPages; 2], 700).await;
}

async fn audit_pages(store: &Store) {
    let only = |tenant: Option<&str>| Tenants::Only(tenant.map(str::to_owned));
    for (tenants, kind, run, found) in [
        (only(Some("quiet")), None, None, 1),
        (only(Some("quiet")), Some(AuditKind::Denied), None, 0),
        (only(Some("acme")), None, None, 10),
        (only(Some("acme")), Some(AuditKind::Denied), None, 0),
        (only(Some("acme")), Some(AuditKind::Called), Some("run 3"), 4),
        (only(None), None, None, 10),
        (only(None), Some(AuditKind::Called), None, 0),
        (Tenants::All, Some(AuditKind::Settled), None, 1),
        (Tenants::All, Some(AuditKind::Called), None, 10),
    ] {
        for before in [None, Some(u64::MAX)] {
            let mut query = AuditQuery::default();
            (query.tenants, query.kind, query.run) = (tenants.clone(), kind, run.map(str::to_owned));
            (query.before, query.limit) = (before, 10);
            assert_eq!(store.audit(&query).await.unwrap().len(), found, "{query:?}");
        }
    }
}

const LONG: u32 = 100_000;

async fn a_long_thread_and_many_runs_slow_no_step(place: Place) {
    let store = place.open().await;
    assert!(store.commit(&threads::append("chat", 1, &["first"])).await.unwrap());
    store.close().await;
    let (numbers, text) = (numbers(LONG - 1), "x".repeat(100));
    place
        .execute(&format!(
            "{numbers} INSERT INTO tool_core_thread_entries SELECT id, n, '{text}' FROM numbers, tool_core_threads;
             UPDATE tool_core_threads SET revision = {LONG};
             {numbers} INSERT INTO tool_core_threads
             SELECT id || n, owner_key, tenant, owner_id, name || n, life, 1, n, run, '', '' FROM numbers, tool_core_threads;
             {numbers} INSERT INTO tool_core_runs (id, revision, phase, saved, head)
             SELECT 'old ' || n, 1, 'running', n, '{text}' FROM numbers"
        ))
        .await;
    let probes = [1, 3].map(|next| Probe::Steps { revision: u64::from(LONG) + next });
    assert_pages(&place, probes, 400).await;
}

async fn steps(store: &Store, revision: u64) {
    let mut run = stored(&format!("run {revision}"), 1, "{}");
    (run.row.phase, run.row.due) = (Phase::Running, Some(Timestamp::now()));
    let step = |run, revision| Commit { run: whole(run).run, ..threads::append("chat", revision, &["next"]) };
    assert!(store.commit(&step(&run, revision)).await.unwrap());

    let mut due = RunQuery::new(Phase::Running);
    due.due_by = run.row.due;
    assert_eq!(store.list(&due).await.unwrap(), std::slice::from_ref(&run));
    assert_eq!(store.renew(&run.row.id, Timestamp::now()).await.unwrap(), Some(1));

    let mut ended = run.clone();
    (ended.row.revision, ended.row.phase, ended.row.due) = (2, Phase::Ended, None);
    assert!(store.commit(&step(&ended, revision + 1)).await.unwrap());

    let key = threads::key("chat");
    assert_eq!(store.load_thread(&key, revision).await.unwrap().unwrap().entries, ["next"]);
    let mut page = ThreadQuery::new(key.tenant, key.owner);
    (page.after, page.limit) = (Some((Timestamp::from_unix_millis(50_000), String::new())), 10);
    assert_eq!(store.threads(&page).await.unwrap().len(), 10);
}

async fn a_list_without_entries_reads_none(place: Place) {
    let (store, mut run) = (place.open().await, stored("a", 1, "{}"));
    run.entries = vec![Entry { body: "x".repeat(1500), transcript: false }; 2000];
    assert!(store.save(&run).await.unwrap());
    store.close().await;
    assert_pages(&place, [Probe::BareList; 2], 100).await;
}

impl Probe {
    pub async fn run(self, store: &Store) {
        match self {
            Self::AuditPages => audit_pages(store).await,
            Self::Steps { revision } => steps(store, revision).await,
            Self::BareList => {
                let mut query = RunQuery::new(Phase::Suspended);
                query.entries = false;
                assert_eq!((store.list(&query).await.unwrap().len(), store.count(&query).await.unwrap()), (1, 1));
            }
        }
    }
}
