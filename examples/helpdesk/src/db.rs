//! The shops' own tables, in SQLite or PostgreSQL. Every statement names its shop.

use sqlx::{PgPool, Result, SqlitePool, query, query_as, raw_sql};
use tool_core::Timestamp;

use crate::tools::Shop;

#[derive(Clone)]
pub enum Db {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

/// Runs the same code on either pool.
macro_rules! with_pool {
    ($db:expr, |$pool:ident| $work:expr) => {
        match $db {
            Db::Sqlite($pool) => $work,
            Db::Postgres($pool) => $work,
        }
    };
}

impl Db {
    /// Opens the database that the store has created, and fills a new one with sample data.
    pub async fn open(place: &str) -> Result<Self> {
        if place.starts_with("postgres://") || place.starts_with("postgresql://") {
            let pool = PgPool::connect(place).await?;
            // The lock lets two replicas start at once.
            raw_sql(concat!("SELECT pg_advisory_xact_lock(7001);", include_str!("sample.sql"))).execute(&pool).await?;
            return Ok(Self::Postgres(pool));
        }
        let pool = SqlitePool::connect(place).await?;
        raw_sql(include_str!("sample.sql")).execute(&pool).await?;
        Ok(Self::Sqlite(pool))
    }

    /// Each ticket's id, subject and body.
    pub async fn tickets(&self, shop: &Shop) -> Result<Vec<(i64, String, String)>> {
        let sql = "SELECT id, subject, body FROM tickets WHERE shop = $1 ORDER BY id";
        with_pool!(self, |pool| query_as(sql).bind(&shop.0).fetch_all(pool).await)
    }

    /// The item, and the cents paid and refunded.
    pub async fn order(&self, shop: &Shop, id: u32) -> Result<Option<(String, i64, i64)>> {
        let sql = "SELECT item, paid, refunded FROM orders WHERE shop = $1 AND id = $2";
        with_pool!(self, |pool| query_as(sql).bind(&shop.0).bind(i64::from(id)).fetch_optional(pool).await)
    }

    /// Pays back, unless the order's refunds would then pass its price.
    pub async fn refund(&self, shop: &Shop, order: u32, cents: u32) -> Result<bool> {
        let (order, cents, now) = (i64::from(order), i64::from(cents), Timestamp::now().unix_millis());
        let charge = "UPDATE orders SET refunded = refunded + $3 \
            WHERE shop = $1 AND id = $2 AND $3 > 0 AND refunded + $3 <= paid";
        let record = "INSERT INTO refunds VALUES ($1, $2, $3, $4)";
        with_pool!(self, |pool| {
            let mut both = pool.begin().await?;
            let charged = query(charge).bind(&shop.0).bind(order).bind(cents).execute(&mut *both).await?;
            if charged.rows_affected() == 0 {
                return Ok(false);
            }
            query(record).bind(&shop.0).bind(order).bind(cents).bind(now).execute(&mut *both).await?;
            both.commit().await.map(|()| true)
        })
    }

    /// The latest refunds' orders and cents.
    pub async fn refunds(&self, shop: &Shop) -> Result<Vec<(i64, i64)>> {
        let sql = "SELECT order_id, cents FROM refunds WHERE shop = $1 ORDER BY time DESC LIMIT 10";
        with_pool!(self, |pool| query_as(sql).bind(&shop.0).fetch_all(pool).await)
    }
}
