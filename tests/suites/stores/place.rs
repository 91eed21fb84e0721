//! A fresh place for a store, of either kind.

use std::error::Error;
use std::path::PathBuf;

use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};
use tempfile::TempDir;
use tool_core::store::{AuditQuery, Phase, PostgresStore, RunQuery, RunStore, SqliteStore, StoreError, StoredRun};
use tool_core::{Agent, AuditLog, AuditRecord, Timestamp};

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
            let mut connection = PgConnection::connect(&self.address).await.unwrap();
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

pub fn stored(id: &str, revision: u64, state: &str) -> StoredRun {
    StoredRun::new(id.to_owned(), revision, Phase::Suspended, None, Timestamp::now(), state.to_owned())
}

/// As a `RunStore`, this is an application's own store, and gets whole saves.
#[derive(Debug, Clone)]
pub enum Store {
    Sqlite(SqliteStore),
    Postgres(PostgresStore),
}

macro_rules! either {
    ($self:ident.$method:ident($($argument:ident),*)) => {
        match $self {
            Store::Sqlite(store) => store.$method($($argument),*).await,
            Store::Postgres(store) => store.$method($($argument),*).await,
        }
    };
}

impl Store {
    pub async fn open(address: &str) -> Result<Self, StoreError> {
        if is_postgres(address) {
            PostgresStore::connect(address).await.map(Self::Postgres)
        } else {
            SqliteStore::open(address).await.map(Self::Sqlite)
        }
    }

    /// Gives `agent` the built-in store itself.
    pub fn attach(&self, agent: Agent) -> Agent {
        match self.clone() {
            Self::Sqlite(store) => agent.with_store(store),
            Self::Postgres(store) => agent.with_store(store),
        }
    }

    pub fn agent(&self, ledger: &Ledger) -> Agent {
        self.attach(crate::bank::agent(ledger))
    }

    pub async fn close(&self) {
        either!(self.close())
    }
}

impl AuditLog for Store {
    async fn record(&self, record: &AuditRecord) -> Result<(), Box<dyn Error + Send + Sync>> {
        either!(self.record(record))
    }
}

impl RunStore for Store {
    async fn save(&self, run: &StoredRun) -> Result<bool, StoreError> {
        either!(self.save(run))
    }

    async fn load(&self, id: &str) -> Result<Option<StoredRun>, StoreError> {
        either!(self.load(id))
    }

    async fn list(&self, query: &RunQuery) -> Result<Vec<StoredRun>, StoreError> {
        either!(self.list(query))
    }

    async fn purge(&self, before: Timestamp) -> Result<u64, StoreError> {
        either!(self.purge(before))
    }

    async fn audit(&self, query: &AuditQuery) -> Result<Vec<(u64, AuditRecord)>, StoreError> {
        either!(self.audit(query))
    }

    async fn purge_tenant(&self, tenant: Option<&str>, before: Timestamp) -> Result<u64, StoreError> {
        either!(self.purge_tenant(tenant, before))
    }

    async fn audit_tenant(
        &self,
        tenant: Option<&str>,
        query: &AuditQuery,
    ) -> Result<Vec<(u64, AuditRecord)>, StoreError> {
        either!(self.audit_tenant(tenant, query))
    }
}
