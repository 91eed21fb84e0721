//! Two replicas on one PostgreSQL. One test crashes that server, so they must run one at a time.

mod storm;
mod threads;

use std::time::Duration;

use sqlx::{AssertSqlSafe, PgPool};

use crate::service::LONGEST_WAIT;

/// The URL of an empty database.
async fn new_database(name: &'static str) -> String {
    let server = std::env::var("TOOL_CORE_POSTGRES").unwrap();
    let pool = PgPool::connect(&format!("{server}/postgres")).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&pool).await.unwrap();
    format!("{server}/{name}")
}

async fn until(what: &str, mut is_so: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !is_so().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(LONGEST_WAIT, waiting).await.unwrap_or_else(|_| panic!("waited in vain for {what}"));
}
