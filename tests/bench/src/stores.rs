//! Suspend, approve, write and finish, beside the three bare commits that at-most-once needs.

use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use sqlx::{PgPool, SqlitePool};
use tokio::runtime::Runtime;
use tokio::task::JoinSet;
use tool_core::{Agent, Conversation};

use crate::approval;
use crate::database::Database;
use crate::race::{Contender, Race, Target, runtime};

const BARE: &str = "three bare commits";
/// Of one task in one pass.
const CYCLES: usize = 4;

pub fn races() -> Vec<Race> {
    let runtime = runtime();
    let place = Rc::new(Place { databases: runtime.block_on(Database::each()), runtime });
    let mut races = Vec::new();
    for database in &place.databases {
        let agent = place.runtime.block_on(database.attach(approval::agent()));
        let bare = place.runtime.block_on(Bare::create(database));
        for at_once in [1, 64] {
            let whole = |agent: Agent| async move { approval::cycle(&agent, "acme", Conversation::new()).await };
            let contenders = vec![
                contender("tool-core", &place, at_once, agent.clone(), whole),
                contender(BARE, &place, at_once, bare.clone(), Bare::cycle),
            ];
            let work = format!("{}, {at_once} at once", database.name());
            races.push(Race { work, contenders, targets: vec![Target::TimeWithin(2.0, BARE)] });
        }
    }
    races
}

struct Place {
    runtime: Runtime,
    databases: Vec<Database>,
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

    async fn create(database: &Database) -> Self {
        let created = match database {
            Database::Sqlite { pool, .. } => {
                sqlx::query(Self::CREATE).execute(pool).await.map(|_| Self::Sqlite(pool.clone()))
            }
            Database::Postgres { pool, .. } => {
                sqlx::query(Self::CREATE).execute(pool).await.map(|_| Self::Postgres(pool.clone()))
            }
        };
        created.expect("a table")
    }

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
