//! A new, empty database for a store, and what its engine says of it.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, fs, process};

use sqlx::postgres::PgPoolOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{AssertSqlSafe, PgPool, SqlitePool};
use tempfile::TempDir;
use tool_core::Agent;
use tool_core::store::{PostgresStore, SqliteStore};

/// The URL of a throwaway server, without a database.
const SERVER: &str = "TOOL_CORE_POSTGRES";

/// The pools are as durable as the store's own.
pub enum Database {
    Sqlite { folder: TempDir, pool: SqlitePool },
    Postgres { url: String, pool: PgPool },
}

impl Database {
    /// One of each engine that is at hand.
    pub async fn each() -> Vec<Self> {
        let mut databases = vec![Self::sqlite().await];
        match env::var(SERVER) {
            Ok(server) => databases.push(Self::postgres(&server).await),
            Err(_) => eprintln!("PostgreSQL is not measured, as {SERVER} is not set."),
        }
        databases
    }

    pub async fn sqlite() -> Self {
        let folder = TempDir::new().expect("a folder");
        let options = SqliteConnectOptions::new().filename(file_in(&folder)).create_if_missing(true);
        let options = options.journal_mode(SqliteJournalMode::Wal).synchronous(SqliteSynchronous::Full);
        // More connections would only wait for each other's lock.
        let pool = SqlitePoolOptions::new().max_connections(1).test_before_acquire(false);
        Self::Sqlite { pool: pool.connect_lazy_with(options), folder }
    }

    async fn postgres(server: &str) -> Self {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let connect = async |url: &str| {
            PgPoolOptions::new().max_connections(8).test_before_acquire(false).connect(url).await.expect("a database")
        };
        let name = format!("comparison_{}_{}", process::id(), MADE.fetch_add(1, Ordering::Relaxed));
        let create = sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}")));
        create.execute(&connect(&format!("{server}/postgres")).await).await.expect("a new database");
        let url = format!("{server}/{name}");
        Self::Postgres { pool: connect(&url).await, url }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Sqlite { .. } => "SQLite",
            Self::Postgres { .. } => "PostgreSQL",
        }
    }

    /// Gives `agent` a store in this database.
    pub async fn attach(&self, agent: Agent) -> Agent {
        match self {
            Self::Sqlite { folder, .. } => agent.with_store(SqliteStore::open(file_in(folder)).await.expect("a store")),
            Self::Postgres { url, .. } => agent.with_store(PostgresStore::connect(url).await.expect("a store")),
        }
    }

    /// Its size in bytes, with indexes, free pages and rows that are not vacuumed yet.
    pub async fn size(&self) -> i64 {
        let size = match self {
            Self::Sqlite { pool, .. } => {
                let sql = "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()";
                sqlx::query_scalar(sql).fetch_one(pool).await
            }
            Self::Postgres { pool, .. } => {
                sqlx::query_scalar("SELECT pg_database_size(current_database())").fetch_one(pool).await
            }
        };
        size.expect("a size")
    }

    /// How many bytes `work` adds to the engine's write-ahead log.
    pub async fn written_by(&self, work: impl Future<Output = ()>) -> f64 {
        match self {
            Self::Sqlite { folder, pool } => {
                let log = file_in(folder).with_extension("db-wal");
                let length = || fs::metadata(&log).expect("a log").len();
                sqlx::query("PRAGMA wal_checkpoint(TRUNCATE)").execute(pool).await.expect("a checkpoint");
                assert_eq!(length(), 0);
                work.await;
                length() as f64
            }
            Self::Postgres { pool, .. } => {
                let position = async || -> i64 {
                    let sql = "SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint";
                    sqlx::query_scalar(sql).fetch_one(pool).await.expect("a position")
                };
                let before = position().await;
                work.await;
                (position().await - before) as f64
            }
        }
    }
}

fn file_in(folder: &TempDir) -> PathBuf {
    folder.path().join("runs.db")
}
