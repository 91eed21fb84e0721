//! Listing the pending runs and resuming one cost about the same in a large store as in a small one.

use std::time::{Duration, Instant};

use tool_core::RunStatus;

use crate::bank;
use crate::place::Place;
use crate::worker::{Job, Worker};

const PENDING: usize = 10;

/// Runs of the same owner, older than any real one, each with an audit record.
pub async fn add_ended_runs(place: &Place, count: usize) {
    let state = "x".repeat(400);
    place
        .execute(&format!(
            "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})
             INSERT INTO tool_core_runs (id, revision, phase, owner_id, saved, state)
             SELECT '00000000000000000000' || (1000000 + n), 8, 'ended', 'owner-1', n, '{state}' FROM numbers;
             INSERT INTO tool_core_audit (time, kind, run, class, zone)
             SELECT saved, 'called', id, 'editorContent', 'local' FROM tool_core_runs"
        ))
        .await;
}

/// A store of `runs` runs, of which the newest few wait for approval.
async fn fill(place: &Place, runs: usize) {
    let store = place.open().await;
    add_ended_runs(place, runs - PENDING).await;
    let agent = store.agent(&place.ledger());
    for _ in 0..PENDING {
        bank::suspend(&agent).await;
    }
    store.close().await;
}

/// What a new process, whose cache is empty, reads from its files.
#[cfg(target_os = "linux")]
fn bytes_read(place: &Place) -> u64 {
    let mut worker = Worker::start(place, &Job::ListAndApprove);
    let mut read_until = |checkpoint| {
        worker.run_to(checkpoint);
        let counters = std::fs::read_to_string(format!("/proc/{}/io", worker.id())).unwrap();
        counters.lines().find_map(|line| line.strip_prefix("rchar: ")).unwrap().parse::<u64>().unwrap()
    };
    let (before, after) = (read_until("before opening"), read_until("before closing"));
    assert_eq!(worker.finish(), "finished");
    after - before
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn sqlite_reads_a_few_pages_of_100_000_runs() {
    // A ratio would be unsteady: how often a page is read again depends on which connection a statement gets.
    const MOST: u64 = 2 << 20;
    for runs in [100, 100_000] {
        let place = Place::sqlite();
        fill(&place, runs).await;
        for statistics in ["SELECT 'no statistics'", "ANALYZE"] {
            place.execute(statistics).await;
            let bytes = bytes_read(&place);
            println!("{statistics}: {bytes} bytes among {runs} runs");
            assert!(bytes < MOST, "{statistics}: {bytes} bytes among {runs} runs");
        }
        // Shows that the counter sees a scan.
        place.execute("DROP INDEX tool_core_runs_by_owner; DROP INDEX tool_core_runs_by_phase").await;
        place.execute("DROP INDEX tool_core_runs_by_age").await;
        assert_eq!(bytes_read(&place) > MOST, runs > 100);
    }
}

/// The pages of the tables and their indexes that the server has touched so far.
async fn pages_touched(place: &Place) -> u64 {
    // A connection reports its counters as it ends.
    let others =
        "SELECT pid::text FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    while !place.texts(others).await.is_empty() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    let pages = "SELECT sum(heap_blks_read + heap_blks_hit + idx_blks_read + idx_blks_hit)::text \
                 FROM pg_statio_user_tables";
    place.texts(pages).await[0].parse().unwrap()
}

async fn pages_for_one_resume(place: &Place) -> u64 {
    let before = pages_touched(place).await;
    assert_eq!(Worker::start(place, &Job::ListAndApprove).finish(), "finished");
    pages_touched(place).await - before
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn postgres_touches_about_as_many_pages_among_100_000_runs_as_among_100() {
    let (small, large) = (Place::postgres().await, Place::postgres().await);
    fill(&small, 100).await;
    fill(&large, 100_000).await;
    // The server plans without statistics, with them, and blind to the parameters as it may after a few uses.
    for planning in ["SELECT 'none'", "ANALYZE", "generic"] {
        for place in [&small, &large] {
            let name = place.address.rsplit('/').next().unwrap();
            let generic = format!("ALTER DATABASE {name} SET plan_cache_mode = force_generic_plan");
            place.execute(if planning == "generic" { &generic } else { planning }).await;
        }
        let (few, many) = (pages_for_one_resume(&small).await, pages_for_one_resume(&large).await);
        println!("{planning}: {few} pages among 100 runs, {many} among 100,000");
        assert!(few > 0 && many < 3 * few, "{planning}: {few} pages among 100 runs, {many} among 100,000");
    }
}

/// The figures in docs/performance.md. The two sizes take turns, so that other load hits both alike.
#[tokio::test]
#[ignore = "a benchmark: .ci/steps/postgres benchmark --nocapture"]
async fn benchmark() {
    const ROUNDS: usize = 101;
    let sqlite = [Place::sqlite(), Place::sqlite()];
    for (name, places) in [("SQLite", sqlite), ("PostgreSQL", [Place::postgres().await, Place::postgres().await])] {
        let mut sizes = Vec::new();
        for (place, runs) in places.iter().zip([100, 100_000]) {
            fill(place, runs).await;
            if place.is_postgres() {
                place.execute("ANALYZE").await;
            }
            sizes.push((runs, place.open().await.agent(&place.ledger()), Vec::new(), Vec::new()));
        }
        for _ in 0..ROUNDS {
            for (_, agent, listing, resuming) in &mut sizes {
                let start = Instant::now();
                let pending = agent.pending(&bank::admin()).await.unwrap().runs;
                listing.push(start.elapsed());

                let start = Instant::now();
                let outcome = agent.approve(pending[0].run(), pending[0].digest(), &bank::admin()).await.unwrap();
                resuming.push(start.elapsed());

                assert_eq!((pending.len(), outcome.status()), (PENDING, RunStatus::Finished));
                bank::suspend(agent).await;
            }
        }
        for (runs, _, mut listing, mut resuming) in sizes {
            listing.sort();
            resuming.sort();
            println!("| {name} | {runs} | {:.1?} | {:.1?} |", listing[ROUNDS / 2], resuming[ROUNDS / 2]);
        }
    }
}
