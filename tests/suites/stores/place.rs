//! A fresh place for a store, of either kind.

use std::path::PathBuf;

use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};
use tempfile::TempDir;
use tool_core::store::{AnyStore, Phase, RunRow, StoreError, StoredRun};
use tool_core::{Agent, Timestamp};

use crate::bank::Ledger;

pub struct Place {
    /// A path or a URL.
    pub address: String,
    pub folder: TempDir,
}

/// The URL of a throwaway server, without a database.
pub fn server() -> String {
    std::env::var("TOOL_CORE_POSTGRES").expect("run this through .ci/steps/postgres")
}

fn is_postgres(address: &str) -> bool {
    address.starts_with("postgres://")
}

impl Place {
    pub fn sqlite() -> Self {
        let folder = TempDir::new().unwrap();
        Self { address: folder.path().join("runs.db").to_str().unwrap().to_owned(), folder }
    }

    pub async fn postgres() -> Self {
        Self::postgres_with("").await
    }

    pub async fn postgres_with(options: &str) -> Self {
        let name = format!("test_{}", fastrand::u64(..));
        let mut place = Self { address: format!("{}/postgres", server()), folder: TempDir::new().unwrap() };
        place.execute(&format!("CREATE DATABASE {name} {options}")).await;
        place.address = format!("{}/{name}", server());
        place
    }

    pub fn is_postgres(&self) -> bool {
        is_postgres(&self.address)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn ledger(&self) -> Ledger {
        Ledger(self.path("ledger"))
    }

    pub async fn open(&self) -> Store {
        Store::open(&self.address).await.unwrap()
    }

    /// Runs SQL behind the store's back.
    pub async fn execute(&self, sql: &str) {
        self.texts(sql).await;
    }

    /// The first column of each row.
    pub async fn texts(&self, sql: &str) -> Vec<String> {
        use sqlx::Row;

        let sql = sqlx::raw_sql(AssertSqlSafe(sql));
        if self.is_postgres() {
            // PgBouncer refuses this startup parameter.
            let options = self.address.parse::<PgConnectOptions>().unwrap().extra_float_digits(None);
            let mut connection = PgConnection::connect_with(&options).await.unwrap();
            let rows = sql.fetch_all(&mut connection).await.unwrap();
            connection.close().await.unwrap();
            rows.iter().map(|row| row.get_unchecked(0)).collect()
        } else {
            let mut connection = self.sqlite_connection().await;
            let rows = sql.fetch_all(&mut connection).await.unwrap();
            connection.close().await.unwrap();
            rows.iter().map(|row| row.get_unchecked(0)).collect()
        }
    }

    pub async fn sqlite_connection(&self) -> SqliteConnection {
        let options = SqliteConnectOptions::new().filename(&self.address).create_if_missing(true);
        SqliteConnection::connect_with(&options).await.unwrap()
    }
}

pub fn stored(id: &str, revision: u64, head: &str) -> StoredRun {
    let row = RunRow {
        id: id.to_owned(),
        revision,
        phase: Phase::Suspended,
        owner: None,
        tenant: None,
        saved: Timestamp::now(),
        due: None,
        keys: Vec::new(),
        summary: String::new(),
    };
    StoredRun { row, head: head.to_owned(), entries: Vec::new() }
}

/// The store at a place.
#[derive(Debug, Clone)]
pub struct Store(AnyStore);

impl Store {
    pub async fn open(address: &str) -> Result<Self, StoreError> {
        AnyStore::open(address).await.map(Self)
    }

    pub fn attach(&self, agent: Agent) -> Agent {
        agent.with_store(self.0.clone())
    }

    pub fn agent(&self, ledger: &Ledger) -> Agent {
        self.attach(crate::bank::agent(ledger))
    }

    pub async fn close(&self) {
        self.0.close().await;
    }
}

impl tool_core::store::Store for Store {
    tool_core_tests::pass_on!(commit, load, list, count, renew, load_thread, threads, thread_changed, purge, audit);
}
