use std::time::Duration;

use sqlx::{Connection, Executor, PgConnection};
use tool_core::RunStatus;
use tool_core::store::{AuditQuery, Store};
use tool_core_tests::stores::SaveWhole;

use super::{kinds, nothing_is_lost_to, record};
use crate::bank::{self, ALL_DONE};
use crate::place::{Place, stored};
use crate::relay::Relay;

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn a_save_whose_answer_was_lost_learns_that_it_won() {
    let place = Place::postgres().await;
    let relay = Relay::to(&place).await;
    let (store, other) = (relay.open().await, place.open().await);
    // Meanwhile another process may move the run on. Past 31 revisions, the store admits that it cannot tell.
    for later in [0, 1, 31, 32] {
        let id = format!("then {later}");
        relay.lose_the_answer_to("my state");
        let meanwhile = async {
            relay.gone_down().await;
            for revision in 2..2 + later {
                assert!(other.save(&stored(&id, revision, "{}")).await.unwrap());
            }
            relay.set_down(false);
        };
        let mine = stored(&id, 1, "my state");
        match tokio::join!(store.save(&mine), meanwhile).0 {
            Ok(won) => assert!(won && later < 32),
            Err(error) => assert!(error.to_string().contains("cannot tell") && later == 32, "{error}"),
        }
    }
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn a_save_whose_answer_was_lost_learns_that_it_lost() {
    let place = Place::postgres().await;
    let relay = Relay::to(&place).await;
    // The rival stored the very same bytes, so only the token tells the two apart.
    let (store, run) = (relay.open().await, stored("a", 1, "my state"));
    assert!(place.open().await.save(&run).await.unwrap());

    relay.lose_the_answer_to("my state");
    let mend = async { (relay.gone_down().await, relay.set_down(false)) };

    assert!(!tokio::join!(store.save(&run), mend).0.unwrap());
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn a_record_whose_answer_was_lost_is_stored_once() {
    let place = Place::postgres().await;
    let relay = Relay::to(&place).await;
    let (store, record) = (relay.open().await, record("unlucky"));

    relay.lose_the_answer_to("unlucky");
    tokio::join!(store.record(&record), async { (relay.gone_down().await, relay.set_down(false)) }).0.unwrap();

    assert_eq!(store.audit(&AuditQuery::default()).await.unwrap(), [(1, record)]);
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn an_approval_whose_answer_was_lost_writes_and_records_once() {
    let place = Place::postgres().await;
    let relay = Relay::to(&place).await;
    let (store, admin) = (relay.open().await, bank::admin());
    let agent = store.agent(&place.ledger());
    let undisturbed = bank::suspend(&agent).await;
    let outcome = agent.approve(undisturbed.run(), undisturbed.digest(), &admin).await.unwrap();
    assert_eq!(outcome.status(), RunStatus::Finished);

    for text in ["approved", "called", "writeEnded", "ended"] {
        place.ledger().clear();
        let pending = bank::suspend(&agent).await;
        relay.lose_the_answer_to(text);
        let approve = async { agent.approve(pending.run(), pending.digest(), &admin).await };
        let (outcome, _) = tokio::join!(approve, async { (relay.gone_down().await, relay.set_down(false)) });

        assert_eq!(outcome.unwrap().status(), RunStatus::Finished);
        assert_eq!(place.ledger().lines(), ALL_DONE);
        assert_eq!(kinds(&store, pending.run()).await, kinds(&store, undisturbed.run()).await, "{text}");
    }
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn connections_that_are_cut_under_load_lose_nothing() {
    let place = Place::postgres().await;
    let cutting = async {
        let cut = "SELECT pg_terminate_backend(pid)::text FROM pg_stat_activity \
                   WHERE datname = current_database() AND pid <> pg_backend_pid()";
        let mut cuts = 0;
        while cuts < 100 {
            tokio::time::sleep(Duration::from_millis(150)).await;
            cuts += place.texts(cut).await.len();
        }
    };
    nothing_is_lost_to(&place, cutting).await;
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn an_outage_that_lasts_is_an_error() {
    let place = Place::postgres().await;
    let relay = Relay::to(&place).await;
    let store = relay.open().await;
    relay.set_down(true);

    let (start, run) = (tokio::time::Instant::now(), stored("a", 1, "{}"));
    let mut saving = std::pin::pin!(store.save(&run));
    tokio::time::timeout(Duration::from_millis(500), &mut saving).await.unwrap_err();
    tokio::time::pause();

    assert!(saving.await.unwrap_err().to_string().contains("30 seconds"));
    assert!(start.elapsed() >= Duration::from_secs(30));
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn a_slow_record_holds_up_a_reader_and_no_writer() {
    let place = Place::postgres().await;
    let store = place.open().await;
    let mut slow = PgConnection::connect(&place.address).await.unwrap();
    let insert =
        "BEGIN; INSERT INTO tool_core_audit (time, kind, class, zone) VALUES (0, 'called', 'editorContent', 'local')";
    slow.execute(insert).await.unwrap();

    store.record(&record("quick")).await.unwrap();
    let query = AuditQuery::default();
    let mut reading = std::pin::pin!(store.audit(&query));
    tokio::time::timeout(Duration::from_millis(500), &mut reading).await.unwrap_err();
    store.record(&record("later")).await.unwrap();
    slow.execute("COMMIT").await.unwrap();

    let positions: Vec<_> = reading.await.unwrap().into_iter().map(|(position, _)| position).collect();
    assert_eq!(positions[..2], [1, 2]);
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn a_full_disk_is_named() {
    let place = Place::postgres().await;
    let store = place.open().await;
    // The server's own code for it, raised by a trigger.
    let full = "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
                CREATE TRIGGER no_room BEFORE INSERT ON tool_core_runs EXECUTE FUNCTION no_room()";
    place.execute(full).await;

    assert!(store.save(&stored("a", 1, "{}")).await.unwrap_err().to_string().contains("disk is full"));
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn connections_that_go_silent_are_replaced() {
    let place = Place::postgres().await;
    let relay = Relay::to(&place).await;
    let store = relay.open().await;
    futures_util::future::join_all((0..8).map(|_| store.load("a"))).await;

    // These have been idle for long enough to be tested before use.
    tokio::time::sleep(Duration::from_millis(1100)).await;
    relay.fail_over();
    for revision in 1..=8 {
        let run = stored("a", revision, "{}");
        assert!(tokio::time::timeout(Duration::from_secs(15), store.save(&run)).await.unwrap().unwrap());
    }

    // This one was just used, so its statement is sent, and given up after 30 seconds.
    relay.fail_over();
    let run = stored("a", 9, "{}");
    let half_a_minute_passes = async {
        tokio::time::sleep(Duration::from_millis(200)).await;
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(30)).await;
        tokio::time::resume();
    };
    assert!(tokio::join!(store.save(&run), half_a_minute_passes).0.unwrap());
}
