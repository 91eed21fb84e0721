//! What a page or a step costs does not grow with the store or the run. These tests count work, and do not time it.

use std::time::Duration;

use tool_core::store::Entry;
use tool_core_tests::stores::SaveWhole;

use crate::place::{Place, stored};
use crate::relay::Relay;
use crate::worker::{Job, Worker};
use crate::{archive, bank, crowd};

const PENDING: usize = 10;

/// Runs of the same owner, older than any real one, each with an audit record.
pub async fn add_ended_runs(place: &Place, count: usize) {
    let state = "x".repeat(400);
    place
        .execute(&format!(
            "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})
             INSERT INTO tool_core_runs (id, revision, phase, owner_id, saved, head)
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

/// What a new process, whose cache is empty, reads from its files (`rchar`) or writes to them (`wchar`).
#[cfg(target_os = "linux")]
pub fn bytes(counter: &str, place: &Place, job: &Job) -> (u64, String) {
    let mut worker = Worker::start(place, job);
    let mut count_until = |checkpoint| {
        worker.run_to(checkpoint);
        let counters = std::fs::read_to_string(format!("/proc/{}/io", worker.id())).unwrap();
        counters
            .lines()
            .find_map(|line| line.strip_prefix(counter)?.strip_prefix(": "))
            .unwrap()
            .parse::<u64>()
            .unwrap()
    };
    let (before, after) = (count_until("before opening"), count_until("before closing"));
    (after - before, worker.finish())
}

#[cfg(target_os = "linux")]
fn bytes_read(place: &Place) -> u64 {
    let (bytes, result) = bytes("rchar", place, &Job::ListAndApprove);
    assert_eq!(result, "finished");
    bytes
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

pub async fn pages_for(place: &Place, job: &Job, result: &str) -> u64 {
    let before = pages_touched(place).await;
    assert_eq!(Worker::start(place, job).finish(), result);
    pages_touched(place).await - before
}

/// The server plans without statistics, then with them.
async fn assert_about_as_many_pages(small: &Place, large: &Place, job: &Job, result: &str) {
    for statistics in ["SELECT 'no statistics'", "ANALYZE"] {
        small.execute(statistics).await;
        large.execute(statistics).await;
        let (few, many) = (pages_for(small, job, result).await, pages_for(large, job, result).await);
        println!("{statistics}: {few} pages in the small store, {many} in the large one");
        assert!(few > 0 && many < 2 * few, "{statistics}: {few} pages in the small store, {many} in the large one");
    }
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn postgres_touches_about_as_many_pages_among_100_000_runs_as_among_100() {
    let (small, large) = (Place::postgres().await, Place::postgres().await);
    fill(&small, 100).await;
    fill(&large, 100_000).await;
    assert_about_as_many_pages(&small, &large, &Job::ListAndApprove, "finished").await;
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn postgres_pages_100_000_waiting_runs_as_it_does_1_000() {
    let (small, large) = (Place::postgres().await, Place::postgres().await);
    crowd::fill(&small, 1_000).await;
    crowd::fill(&large, 100_000).await;
    assert_about_as_many_pages(&small, &large, &Job::Pages, "read").await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn sqlite_pages_100_000_waiting_runs_as_it_does_1_000() {
    // One walk through a term of the large store would read more than this.
    const MOST: u64 = 1 << 20;
    for runs in [1_000, 100_000] {
        let place = Place::sqlite();
        crowd::fill(&place, runs).await;
        for statistics in ["SELECT 'no statistics'", "ANALYZE"] {
            place.execute(statistics).await;
            let (bytes, _) = bytes("rchar", &place, &Job::Pages);
            println!("{statistics}: {bytes} bytes among {runs} waiting runs");
            assert!(bytes < MOST, "{statistics}: {bytes} bytes among {runs} waiting runs");
        }
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn sqlite_lists_runs_without_reading_their_transcripts() {
    const TRANSCRIPT: usize = 1 << 20;
    let place = Place::sqlite();
    let store = place.open().await;
    for number in 0..3 {
        let mut run = stored(&format!("run {number}"), 1, "{}");
        run.row.owner = bank::owner().id().map(str::to_owned);
        run.entries.push(Entry { body: "y".repeat(TRANSCRIPT), transcript: true });
        assert!(store.save(&run).await.unwrap());
    }
    store.close().await;

    let (bytes, listed) = bytes("rchar", &place, &Job::List);

    assert!(listed == "3" && bytes < TRANSCRIPT as u64 / 2, "{bytes} bytes for {listed} runs");
}

/// How many times the size of its arguments a cycle of 32 writes may store. Saving the whole state around each write
/// would store it hundreds of times.
const MOST_COPIES: usize = 30;

#[cfg(target_os = "linux")]
#[tokio::test]
async fn sqlite_writes_in_proportion_to_a_turn_of_32_large_calls() {
    const BYTES: usize = 200_000;
    let copies = bytes("wchar", &Place::sqlite(), &Job::Archive(BYTES)).0 as usize / (32 * BYTES);
    println!("{copies} times the arguments");
    assert!((1..=MOST_COPIES).contains(&copies), "{copies} times the arguments");
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn postgres_is_sent_in_proportion_to_32_writes_of_a_megabyte() {
    const BYTES: usize = 1_000_000;
    let place = Place::postgres().await;
    let relay = Relay::to(&place).await;

    archive::cycle(&relay.open().await.attach(archive::agent(32, BYTES)), "File them.").await;

    let copies = relay.bytes_sent() / (32 * BYTES);
    println!("{copies} times the arguments");
    assert!((1..=MOST_COPIES).contains(&copies), "{copies} times the arguments");
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn postgres_runs_a_cycle_as_one_read_and_four_commits() {
    let place = Place::postgres().await;
    let relay = Relay::to(&place).await;
    let agent = relay.open().await.attach(archive::agent(1, 1));
    let before = relay.executions();

    archive::cycle(&agent, "File it.").await;

    assert_eq!(relay.executions() - before, 5);
}
