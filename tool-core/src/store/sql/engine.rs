//! Hides sqlx's generics behind a small trait, so that the SQL is written once.

use std::sync::Arc;

use sqlx::{AssertSqlSafe, ColumnIndex, Decode, Encode, Executor, IntoArguments, Pool, Row as _, Type};

use super::fault::{Fault, patiently};
use super::value::{Cell, Parameter, Row, Statement};
use crate::support::BoxFuture;

/// One connection.
pub(in crate::store) trait Session: Send {
    /// Runs one statement to its end.
    fn fetch(&mut self, statement: &Statement) -> BoxFuture<'_, sqlx::Result<Vec<Row>>> {
        self.fetch_between("", statement, "")
    }

    /// The same, with SQL of our own before and after it.
    fn fetch_between(
        &mut self,
        before: &str,
        statement: &Statement,
        after: &str,
    ) -> BoxFuture<'_, sqlx::Result<Vec<Row>>>;

    /// Runs statements of our own that have no parameters.
    fn run(&mut self, script: String) -> BoxFuture<'_, sqlx::Result<()>>;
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
    fn fetch_between(
        &mut self,
        before: &str,
        statement: &Statement,
        after: &str,
    ) -> BoxFuture<'_, sqlx::Result<Vec<Row>>> {
        let query = sqlx::query(AssertSqlSafe([before, &statement.sql, after].concat()));
        let query = statement.parameters.iter().fold(query, |query, parameter| match parameter {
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

/// One attempt at a statement, as a transaction of its own.
pub(in crate::store) async fn fetch_once<DB: Engine>(
    pool: Pool<DB>,
    statement: Arc<Statement>,
) -> Result<Vec<Row>, Fault> {
    let mut connection = pool.acquire().await?;
    let answer = patiently(DB::session(&mut connection).fetch(&statement)).await;
    let answer = answer.map_err(Fault::Passing).and_then(|answer| Ok(answer?));
    if matches!(answer, Err(Fault::Passing(_))) {
        // It may never answer again, so it must not keep its place in the pool.
        drop(connection.detach());
    }
    answer
}
