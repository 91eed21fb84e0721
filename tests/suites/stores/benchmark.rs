//! The figures in docs/stores.md: whole cycles beside the three bare commits that at-most-once needs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sqlx::postgres::PgPoolOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{PgPool, SqlitePool};
use tokio::task::JoinSet;

use crate::archive;
use crate::place::Place;

const ROUNDS: usize = 7;
const ROUND: Duration = Duration::from_millis(500);

/// One table with one index, as durable as the store's. There is no reading, no trail and no loop.
enum Bare {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

impl Bare {
    async fn open(place: &Place) -> Self {
        place.execute("CREATE TABLE bare (id TEXT PRIMARY KEY, revision BIGINT NOT NULL, state TEXT NOT NULL)").await;
        if place.is_postgres() {
            let pool = PgPoolOptions::new().max_connections(8).test_before_acquire(false);
            return Self::Postgres(pool.connect(&place.address).await.unwrap());
        }
        let options = SqliteConnectOptions::new().filename(&place.address);
        let options = options.journal_mode(SqliteJournalMode::Wal).synchronous(SqliteSynchronous::Full);
        // More connections would only wait for each other's lock.
        let pool = SqlitePoolOptions::new().max_connections(1).test_before_acquire(false);
        Self::Sqlite(pool.connect_with(options).await.unwrap())
    }

    /// The run waits, its approval is spent, and it ends.
    async fn cycle(&self) {
        const INSERT: &str = "INSERT INTO bare VALUES ($1, $2, $3)";
        const ADVANCE: &str = "UPDATE bare SET revision = $2, state = $3 WHERE id = $1 AND revision = $2 - 1";
        let (id, state) =
            (format!("{}{}", tool_core::Timestamp::now().unix_millis(), fastrand::u64(..)), "x".repeat(1000));
        for (sql, revision) in [(INSERT, 1_i64), (ADVANCE, 2), (ADVANCE, 3)] {
            macro_rules! execute {
                ($pool:ident) => {
                    sqlx::query(sql).bind(&id).bind(revision).bind(&state).execute($pool).await.unwrap().rows_affected()
                };
            }
            let changed = match self {
                Self::Sqlite(pool) => execute!(pool),
                Self::Postgres(pool) => execute!(pool),
            };
            assert_eq!(changed, 1);
        }
    }
}

/// Cycles a second, with `at_once` tasks that each make one after another.
async fn rate<F: Future<Output: Send> + Send>(at_once: usize, cycle: impl Fn() -> F + Clone + Send + 'static) -> f64 {
    let start = Instant::now();
    let tasks = std::iter::repeat_n(cycle, at_once).map(|cycle| async move {
        let mut cycles = 0_u32;
        while start.elapsed() < ROUND {
            cycle().await;
            cycles += 1;
        }
        cycles
    });
    f64::from(tasks.collect::<JoinSet<_>>().join_all().await.iter().sum::<u32>()) / start.elapsed().as_secs_f64()
}

fn median(mut rates: Vec<f64>) -> f64 {
    rates.sort_by(f64::total_cmp);
    rates[rates.len() / 2]
}

/// The two take turns, so that other load hits both alike.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "a benchmark: .ci/steps/postgres benchmark --nocapture"]
async fn cycles() {
    println!("| Store | At once | Cycles a second | Bare | Ratio |");
    let (sqlite, postgres) = ([Place::sqlite(), Place::sqlite()], [Place::postgres().await, Place::postgres().await]);
    for (name, [ours, theirs]) in [("SQLite", &sqlite), ("PostgreSQL", &postgres)] {
        let (agent, bare) = (ours.open().await.attach(archive::agent(1, 40)), Arc::new(Bare::open(theirs).await));
        let whole = move || {
            let agent = agent.clone();
            async move { archive::cycle(&agent, "File it.").await }
        };
        let floor = move || {
            let bare = bare.clone();
            async move { bare.cycle().await }
        };
        for at_once in [1, 64] {
            let (mut wholes, mut floors) = (Vec::new(), Vec::new());
            for _ in 0..ROUNDS {
                wholes.push(rate(at_once, whole.clone()).await);
                floors.push(rate(at_once, floor.clone()).await);
            }
            let (whole, floor) = (median(wholes), median(floors));
            println!("| {name} | {at_once} | {whole:.0} | {floor:.0} | {:.2} |", floor / whole);
        }
    }
}
