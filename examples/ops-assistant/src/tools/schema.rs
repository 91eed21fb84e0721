//! Two tools that cannot disagree on which tables exist, because they share one policy.

use schemars::JsonSchema;
use serde::Serialize;
use sqlx::{AssertSqlSafe, SqlitePool};
use tool_core::TablePolicy;
use tool_core::prelude::*;

static TABLES: TablePolicy = TablePolicy::denying(&["accounts", "vault_*"]);

/// List the database's tables.
// Only the operator's migrations name tables and columns.
#[tool_core::tool(group = groups::Structure, effect = ReadOnly)]
#[data_class(InternalConfiguration)]
#[origin(Own)]
pub async fn list_tables(#[state] database: &SqlitePool, #[cx] cx: Cx<'_, Self>) -> Result<Vec<String>, ToolError> {
    let tables = cx.tables(&TABLES).list(existing_tables(database).await?);
    Ok(tables.iter().map(|table| table.name().to_owned()).collect())
}

#[derive(Serialize, JsonSchema, Classified)]
#[data_class(InternalConfiguration)]
pub struct Description {
    table: String,
    rows: i64,
    columns: Vec<Column>,
}

#[derive(Serialize, JsonSchema, Classified)]
#[data_class(InternalConfiguration)]
struct Column {
    name: String,
    r#type: String,
}

/// Give a table's columns and its number of rows.
#[tool_core::tool(group = groups::Structure, effect = ReadOnly)]
#[data_class(InternalConfiguration)]
#[origin(Own)]
pub async fn describe_table(
    #[state] database: &SqlitePool,
    #[cx] cx: Cx<'_, Self>,
    /// The table's name.
    table: String,
) -> Result<Description, ToolError> {
    // From here on the name is the database's own. The model's text goes no further.
    let table = cx.tables(&TABLES).find(&table, existing_tables(database).await?)?;

    let count = AssertSqlSafe(format!("SELECT count(*) FROM {}", table.quoted()));
    let rows = sqlx::query_scalar(count).fetch_one(database).await?;

    let columns = sqlx::query_as("SELECT name, type FROM pragma_table_info(?)").bind(table.name());
    let columns = columns.fetch_all(database).await?.into_iter().map(|(name, r#type)| Column { name, r#type });
    let columns = columns.filter(|column| table.shows_column(&column.name)).collect();
    Ok(Description { table: table.name().to_owned(), rows, columns })
}

async fn existing_tables(database: &SqlitePool) -> sqlx::Result<Vec<String>> {
    sqlx::query_scalar("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name").fetch_all(database).await
}
