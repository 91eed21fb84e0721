//! Hides sqlx's generics behind two small trait objects, so that the SQL is written once.

use std::time::Duration;

use sqlx::{AssertSqlSafe, ColumnIndex, Decode, Encode, Executor, IntoArguments, Pool, Row as _, Type};

use super::value::{Cell, Parameter, Row};
use crate::store::StoreError;
use crate::support::BoxFuture;

/// The longest wait for a connection, and then for a statement's answer.
pub(in crate::store) const PATIENCE: Duration = Duration::from_secs(30);

/// One connection.
pub(in crate::store) trait Session: Send {
    /// Runs one statement to its end.
    fn fetch(&mut self, sql: &'static str, parameters: Vec<Parameter>) -> BoxFuture<'_, sqlx::Result<Vec<Row>>>;

    /// Runs statements of our own that have no parameters.
    fn run(&mut self, script: String) -> BoxFuture<'_, sqlx::Result<()>>;
}

/// A pool of connections. Each statement is its own transaction.
pub(in crate::store) trait Database: Send + Sync {
    fn fetch(&self, sql: &'static str, parameters: Vec<Parameter>) -> BoxFuture<'_, Result<Vec<Row>, StoreError>>;

    fn close(&self) -> BoxFuture<'_, ()>;
}

/// One of sqlx's drivers.
pub(in crate::store) trait Engine: sqlx::Database {
    fn session(connection: &mut Self::Connection) -> impl Session;
}

impl<DB: sqlx::Database> Engine for DB
where
    for<'c> &'c mut DB::Connection: Executor<'c, Database = DB>,
    for<'v> i64: Type<DB> + Encode<'v, DB> + Decode<'v, DB>,
    for<'v> Option<String>: Type<DB> + Encode<'v, DB> + Decode<'v, DB>,
    DB::Arguments: IntoArguments<DB>,
    usize: ColumnIndex<DB::Row>,
{
    fn session(connection: &mut Self::Connection) -> impl Session {
        Connected::<DB>(connection)
    }
}

struct Connected<'a, DB: sqlx::Database>(&'a mut DB::Connection);

impl<DB: sqlx::Database> Session for Connected<'_, DB>
where
    for<'c> &'c mut DB::Connection: Executor<'c, Database = DB>,
    for<'v> i64: Type<DB> + Encode<'v, DB> + Decode<'v, DB>,
    for<'v> Option<String>: Type<DB> + Encode<'v, DB> + Decode<'v, DB>,
    DB::Arguments: IntoArguments<DB>,
    usize: ColumnIndex<DB::Row>,
{
    fn fetch(&mut self, sql: &'static str, parameters: Vec<Parameter>) -> BoxFuture<'_, sqlx::Result<Vec<Row>>> {
        let query = parameters.into_iter().fold(sqlx::query(sql), |query, parameter| match parameter {
            Parameter::Integer(number) => query.bind(number),
            Parameter::Text(text) => query.bind(text),
        });
        let cell = |row: &DB::Row, column: usize| match row.try_get::<Option<String>, _>(column) {
            Ok(text) => text.map_or(Cell::Null, Cell::Text),
            Err(_) => row.try_get(column).map_or(Cell::Unreadable, Cell::Integer),
        };
        let read = move |row: DB::Row| Row::new((0..row.len()).map(|column| cell(&row, column)).collect());
        let rows = self.0.fetch_all(query);
        Box::pin(async move { Ok(rows.await?.into_iter().map(read).collect()) })
    }

    fn run(&mut self, script: String) -> BoxFuture<'_, sqlx::Result<()>> {
        let done = self.0.execute(sqlx::raw_sql(AssertSqlSafe(script)));
        Box::pin(async move { done.await.map(drop) })
    }
}

impl<DB: Engine> Database for Pool<DB> {
    fn fetch(&self, sql: &'static str, parameters: Vec<Parameter>) -> BoxFuture<'_, Result<Vec<Row>, StoreError>> {
        Box::pin(async move {
            let mut connection = self.acquire().await.map_err(failure)?;
            let answer = patiently(DB::session(&mut connection).fetch(sql, parameters)).await;
            if answer.is_err() {
                // It may never answer again, so it must not keep its place in the pool.
                drop(connection.detach());
            }
            answer?.map_err(failure)
        })
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(Pool::close(self))
    }
}

pub(in crate::store) async fn patiently<T>(answer: impl Future<Output = T>) -> Result<T, StoreError> {
    let silence = |_| StoreError::new(format!("the database did not answer within {} seconds", PATIENCE.as_secs()));
    tokio::time::timeout(PATIENCE, answer).await.map_err(silence)
}

/// Keeps the message alone: the rest of a PostgreSQL error may quote a row.
pub(in crate::store) fn failure(error: sqlx::Error) -> StoreError {
    StoreError::new(match error {
        sqlx::Error::Database(error) => error.message().to_owned(),
        sqlx::Error::PoolClosed => "the store was closed".to_owned(),
        sqlx::Error::PoolTimedOut => format!("no connection to the database within {} seconds", PATIENCE.as_secs()),
        other => other.to_string(),
    })
}
