//! Threads in the built-in stores, beyond what the conformance suite can ask of any store.

use std::time::Duration;

use tokio::time::timeout;
use tool_core::Timestamp;
use tool_core::store::{Commit, Entry, MemoryStore, Phase, Store, ThreadChange, ThreadKey, ThreadRow};
use tool_core_tests::stores::whole;

use crate::outages::record;
use crate::place::{Place, stored};
use crate::relay::Relay;

on_both!(a_reader_is_woken_by_its_own_process, an_exchange_of_a_kilobyte_takes_under_four);

pub fn key(name: &str) -> ThreadKey {
    ThreadKey { tenant: Some("acme".to_owned()), owner: "ann".to_owned(), name: name.to_owned() }
}

fn row(name: &str, revision: u64) -> ThreadRow {
    ThreadRow { key: key(name), life: "life".to_owned(), revision, saved: Timestamp::now(), run: "run".to_owned() }
}

fn append_at(name: &str, revision: u64, position: u64, entries: &[&str]) -> Commit {
    let append = entries.iter().map(|&entry| entry.to_owned()).collect();
    let save = ThreadChange::Save { row: row(name, revision), head: "{}".to_owned(), position, append };
    Commit { thread: Some(save), ..Commit::default() }
}

/// For a thread whose earlier commits each added one entry.
pub fn append(name: &str, revision: u64, entries: &[&str]) -> Commit {
    append_at(name, revision, revision - 1, entries)
}

pub fn delete(name: &str, revision: u64) -> Commit {
    Commit { thread: Some(ThreadChange::Delete { row: row(name, revision) }), ..Commit::default() }
}

/// Whether a wait ends before the store would have looked again by itself. A busy machine may spoil a few tries.
async fn is_woken(reader: &impl Store, writer: &impl Store) -> bool {
    for attempt in 0..20 {
        let name = format!("chat {attempt}");
        let mut woken = 0;
        for (revision, commit) in (0..).zip([append(&name, 1, &["a"]), append(&name, 2, &["b"]), delete(&name, 3)]) {
            let change = async {
                tokio::time::sleep(Duration::from_millis(100)).await;
                assert!(writer.commit(&commit).await.unwrap());
            };
            let key = key(&name);
            let waiting =
                async |revision| timeout(Duration::from_millis(400), reader.thread_changed(&key, revision)).await;
            // The second wait begins after the commit.
            woken += usize::from(tokio::join!(waiting(revision), change).0.is_ok() && waiting(revision).await.is_ok());
        }
        if woken == 3 {
            return true;
        }
    }
    false
}

async fn a_reader_is_woken_by_its_own_process(place: Place) {
    let store = place.open().await;
    assert!(is_woken(&store, &store).await);
    timeout(Duration::from_millis(200), store.thread_changed(&key("quiet"), 0)).await.unwrap_err();
}

#[tokio::test(start_paused = true)]
async fn a_reader_in_memory_is_woken_and_otherwise_waits_under_half_a_second() {
    let store = MemoryStore::new();
    assert!(is_woken(&store, &store).await);
    timeout(Duration::from_millis(400), store.thread_changed(&key("quiet"), 0)).await.unwrap_err();
    timeout(Duration::from_millis(500), store.thread_changed(&key("quiet"), 0)).await.unwrap();
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn postgres_wakes_a_reader_at_another_replica() {
    let place = Place::postgres().await;
    assert!(is_woken(&place.open().await, &place.open().await).await);
}

/// An exchange is a run's row with a head of 400 bytes, two commits, and three entries of 1 KB in all.
async fn an_exchange_of_a_kilobyte_takes_under_four(place: Place) {
    const EXCHANGES: u64 = 300;
    let size = match place.is_postgres() {
        true => "SELECT sum(pg_total_relation_size(relid))::text FROM pg_stat_user_tables",
        false => "SELECT CAST(page_count * page_size AS TEXT) FROM pragma_page_count, pragma_page_size",
    };
    let (store, mut random) = (place.open().await, fastrand::Rng::with_seed(5));
    let mut text = |length| (0..length).map(|_| random.alphanumeric()).collect::<String>();
    let before: u64 = place.texts(size).await[0].parse().unwrap();
    for exchange in 0..EXCHANGES {
        let mut run = stored(&format!("{exchange:027}"), 1, &text(400));
        (run.row.phase, run.row.due) = (Phase::Running, Some(Timestamp::now()));
        let asked = append_at("chat", 2 * exchange + 1, 3 * exchange, &[&text(400)]);
        assert!(store.commit(&Commit { run: whole(&run).run, ..asked }).await.unwrap());

        (run.row.revision, run.row.phase, run.row.due) = (2, Phase::Ended, None);
        let answered = append_at("chat", 2 * exchange + 2, 3 * exchange + 1, &[&text(550), &text(50)]);
        assert!(store.commit(&Commit { run: whole(&run).run, ..answered }).await.unwrap());
    }
    let each = (place.texts(size).await[0].parse::<u64>().unwrap() - before) / EXCHANGES;
    println!("{each} bytes for each exchange");
    assert!((1000..4000).contains(&each), "{each} bytes for each exchange");
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn postgres_takes_a_commit_of_more_than_256_mib() {
    let (store, body) = (Place::postgres().await.open().await, "x".repeat(45_000_000));
    let mut run = stored("a", 1, "{}");
    run.entries.push(Entry { body: body.clone(), transcript: true });

    assert!(store.commit(&Commit { run: whole(&run).run, ..append("chat", 1, &[body.as_str(); 7]) }).await.unwrap());

    assert!(store.load_thread(&key("chat"), 6).await.unwrap().unwrap().entries == [body]);
    assert!(store.load("a").await.unwrap() == Some(run));
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn postgres_tells_whether_a_threads_commit_won_after_its_answer_was_lost() {
    let place = Place::postgres().await;
    let relay = Relay::to(&place).await;
    let store = relay.open().await;
    let recorded = |commit| Commit { records: vec![record("ann"), record("bob")], ..commit };
    for (commit, won) in [
        (append("chat", 1, &["a"]), true),
        (append("chat", 1, &["a"]), false),
        (recorded(append("chat", 2, &["b"])), true),
        (recorded(append("chat", 2, &["b"])), false),
        (Commit { run: whole(&stored("a", 1, "{}")).run, ..append("chat", 3, &["c"]) }, true),
        (delete("chat", 3), false),
        (delete("chat", 4), true),
        (append("chat", 1, &["a"]), true),
        (recorded(delete("chat", 2)), true),
        (recorded(delete("chat", 2)), false),
    ] {
        relay.lose_the_answer_to("life");
        let mend = async { (relay.gone_down().await, relay.set_down(false)) };
        assert_eq!(tokio::join!(store.commit(&commit), mend).0.unwrap(), won, "{commit:?}");
    }
    assert_eq!(place.texts("SELECT actor FROM tool_core_audit ORDER BY position").await, ["ann", "bob", "ann", "bob"]);
    assert!(place.texts("SELECT body FROM tool_core_thread_entries").await.is_empty());
}
