//! Hides sqlx's generics behind a small trait, so that the SQL is written once.

use sqlx::database::HasStatementCache;
use sqlx::{AssertSqlSafe, ColumnIndex, Decode, Encode, Executor, IntoArguments, Row as _, Type, ValueRef};

use super::value::{Parameter, Row, SqlValue, Statement, TextList};
use crate::support::BoxFuture;

/// One connection.
pub(in crate::store) trait SqlSession: Send {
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
    /// A session that keeps its statements prepared on the connection.
    fn session(connection: &mut Self::Connection) -> impl SqlSession;

    /// One that leaves nothing on the server. Behind a transaction pooler, a statement that has parameters must be
    /// inside a transaction, since it takes two exchanges.
    #[cfg(feature = "postgres")]
    fn unprepared_session(connection: &mut Self::Connection) -> impl SqlSession;
}

impl<DB: sqlx::Database + HasStatementCache> Engine for DB
where
    for<'c> &'c mut DB::Connection: Executor<'c, Database = DB>,
    for<'v> i64: Type<DB> + Encode<'v, DB> + Decode<'v, DB>,
    for<'v> Option<String>: Type<DB> + Encode<'v, DB> + Decode<'v, DB>,
    for<'v> Option<i64>: Encode<'v, DB>,
    for<'v> TextList: Type<DB> + Encode<'v, DB>,
    DB::Arguments: IntoArguments<DB>,
    usize: ColumnIndex<DB::Row>,
{
    fn session(connection: &mut Self::Connection) -> impl SqlSession {
        Connected::<DB> { connection, prepares: true }
    }

    #[cfg(feature = "postgres")]
    fn unprepared_session(connection: &mut Self::Connection) -> impl SqlSession {
        Connected::<DB> { connection, prepares: false }
    }
}

struct Connected<'a, DB: sqlx::Database> {
    connection: &'a mut DB::Connection,
    prepares: bool,
}

impl<DB: sqlx::Database + HasStatementCache> SqlSession for Connected<'_, DB>
where
    for<'c> &'c mut DB::Connection: Executor<'c, Database = DB>,
    for<'v> i64: Type<DB> + Encode<'v, DB> + Decode<'v, DB>,
    for<'v> Option<String>: Type<DB> + Encode<'v, DB> + Decode<'v, DB>,
    for<'v> Option<i64>: Encode<'v, DB>,
    for<'v> TextList: Type<DB> + Encode<'v, DB>,
    DB::Arguments: IntoArguments<DB>,
    usize: ColumnIndex<DB::Row>,
{
    fn fetch_between(
        &mut self,
        before: &str,
        statement: &Statement,
        after: &str,
    ) -> BoxFuture<'_, sqlx::Result<Vec<Row>>> {
        let sql = AssertSqlSafe([before, &statement.sql, after].concat());
        let rows = if self.prepares || !statement.parameters.is_empty() {
            let query = sqlx::query(sql).persistent(self.prepares);
            self.connection.fetch_all(statement.parameters.iter().fold(query, |query, parameter| match parameter {
                Parameter::Integer(number) => query.bind(number),
                Parameter::Text(text) => query.bind(text),
                Parameter::Texts(texts) => query.bind(texts),
            }))
        } else {
            self.connection.fetch_all(sqlx::raw_sql(sql))
        };
        let cell = |row: &DB::Row, column: usize| {
            let value = row.try_get_raw(column)?;
            if value.is_null() {
                Ok(SqlValue::Null)
            } else if i64::compatible(&value.type_info()) {
                row.try_get(column).map(SqlValue::Integer)
            } else {
                row.try_get::<Option<String>, _>(column).map(|text| text.map_or(SqlValue::Null, SqlValue::Text))
            }
        };
        let read = move |row: DB::Row| {
            Row::new((0..row.len()).map(|column| cell(&row, column).unwrap_or(SqlValue::Unreadable)).collect())
        };
        Box::pin(async move { Ok(rows.await?.into_iter().map(read).collect()) })
    }

    fn run(&mut self, script: String) -> BoxFuture<'_, sqlx::Result<()>> {
        let done = self.connection.execute(sqlx::raw_sql(AssertSqlSafe(script)));
        Box::pin(async move { done.await.map(drop) })
    }
}
