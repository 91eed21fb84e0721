//! Suspend, approve, write and finish, beside the three bare commits that at-most-once needs.

use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, process};

use sqlx::postgres::PgPoolOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{AssertSqlSafe, PgPool, SqlitePool};
use tempfile::TempDir;
use tokio::runtime::Runtime;
use tokio::task::JoinSet;
use tool_core::store::{PostgresStore, SqliteStore};
use tool_core::{Agent, Conversation};

use crate::approval;
use crate::race::{Contender, Race, Target, runtime};

/// The URL of a throwaway server, without a database.
const SERVER: &str = "TOOL_CORE_POSTGRES";
const BARE: &str = "three bare commits";
/// Of one task in one pass.
const CYCLES: usize = 8;

pub fn races() -> Vec<Race> {
    let place = Rc::new(Place { runtime: runtime(), folder: TempDir::new().expect("a folder") });
    let mut stores = vec![(["SQLite, 1 at once", "SQLite, 64 at once"], place.runtime.block_on(sqlite(&place.folder)))];
    match env::var(SERVER) {
        Ok(url) => {
            stores.push((["PostgreSQL, 1 at once", "PostgreSQL, 64 at once"], place.runtime.block_on(postgres(&url))))
        }
        Err(_) => eprintln!("PostgreSQL is not measured, as {SERVER} is not set."),
    }
    let mut races = Vec::new();
    for (works, (agent, bare)) in stores {
        for (work, at_once) in works.into_iter().zip([1, 64]) {
            let whole = |agent: Agent| async move { approval::cycle(&agent, Conversation::new()).await };
            let contenders = vec![
                contender("tool-core", &place, at_once, agent.clone(), whole),
                contender(BARE, &place, at_once, bare.clone(), Bare::cycle),
            ];
            races.push(Race { work, contenders, targets: vec![Target::TimeWithin(2.0, BARE)] });
        }
    }
    races
}

struct Place {
    runtime: Runtime,
    folder: TempDir,
}

fn contender<S: Clone + Send + 'static, F: Future<Output = ()> + Send + 'static>(
    name: &'static str,
    place: &Rc<Place>,
    at_once: usize,
    store: S,
    cycle: fn(S) -> F,
) -> Contender {
    let place = place.clone();
    let mut contender = Contender::new(name, move || {
        let tasks = std::iter::repeat_n(store.clone(), at_once).map(|store| async move {
            for _ in 0..CYCLES {
                cycle(store.clone()).await;
            }
        });
        place.runtime.block_on(async { tasks.collect::<JoinSet<_>>().join_all().await });
    });
    contender.operations = at_once * CYCLES;
    contender
}

async fn sqlite(folder: &TempDir) -> (Agent, Bare) {
    let store = SqliteStore::open(folder.path().join("runs.db")).await.expect("a store");
    let options = SqliteConnectOptions::new().filename(folder.path().join("bare.db")).create_if_missing(true);
    let options = options.journal_mode(SqliteJournalMode::Wal).synchronous(SqliteSynchronous::Full);
    // More connections would only wait for each other's lock.
    let pool = SqlitePoolOptions::new().max_connections(1).test_before_acquire(false);
    let pool = pool.connect_with(options).await.expect("a database");
    sqlx::query(Bare::CREATE).execute(&pool).await.expect("a table");
    (approval::agent().with_store(store), Bare::Sqlite(pool))
}

async fn postgres(server: &str) -> (Agent, Bare) {
    let connect = async |database: &str| {
        let pool = PgPoolOptions::new().max_connections(8).test_before_acquire(false);
        pool.connect(&format!("{server}/{database}")).await.expect("a database")
    };
    let database = format!("comparison_{}", process::id());
    let create = sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {database}")));
    create.execute(&connect("postgres").await).await.expect("a new database");
    let store = PostgresStore::connect(&format!("{server}/{database}")).await.expect("a store");
    let pool = connect(&database).await;
    sqlx::query(Bare::CREATE).execute(&pool).await.expect("a table");
    (approval::agent().with_store(store), Bare::Postgres(pool))
}

/// One table with one index, as durable as the store's. There is no reading, no trail and no loop.
#[derive(Clone)]
enum Bare {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

impl Bare {
    const CREATE: &str = "CREATE TABLE bare (id TEXT PRIMARY KEY, revision BIGINT NOT NULL, state TEXT NOT NULL)";
    const INSERT: &str = "INSERT INTO bare VALUES ($1, $2, $3)";
    const ADVANCE: &str = "UPDATE bare SET revision = $2, state = $3 WHERE id = $1 AND revision = $2 - 1";

    /// The run waits, its approval is spent, and it ends.
    async fn cycle(self) {
        static RUNS: AtomicU64 = AtomicU64::new(0);
        let (id, state) = (format!("{:032}", RUNS.fetch_add(1, Ordering::Relaxed)), "x".repeat(1000));
        for (sql, revision) in [(Self::INSERT, 1_i64), (Self::ADVANCE, 2), (Self::ADVANCE, 3)] {
            macro_rules! execute {
                ($pool:ident) => {
                    sqlx::query(sql).bind(&id).bind(revision).bind(&state).execute($pool).await.expect("a commit")
                };
            }
            let changed = match &self {
                Self::Sqlite(pool) => execute!(pool).rows_affected(),
                Self::Postgres(pool) => execute!(pool).rows_affected(),
            };
            assert_eq!(changed, 1);
        }
    }
}
