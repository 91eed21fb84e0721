//! Two tools that cannot disagree on which tables exist, because they share one policy.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, SqlitePool};
use tool_core::TablePolicy;
use tool_core::prelude::*;

static TABLES: TablePolicy = TablePolicy::denying(&["accounts", "vault_*"]);

/// List the database's tables.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Structure)]
#[data_class(InternalConfiguration)]
pub struct ListTables;

impl Run for ListTables {
    type State = SqlitePool;
    type Output = Vec<String>;

    async fn call(self, cx: Cx<'_, Self>) -> Result<Vec<String>, ToolError> {
        let tables = cx.tables(&TABLES).list(existing_tables(cx.state()).await?);
        Ok(tables.iter().map(|table| table.name().to_owned()).collect())
    }
}

/// Give a table's columns and its number of rows.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Structure)]
#[data_class(InternalConfiguration)]
pub struct DescribeTable {
    /// The table's name.
    table: String,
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

impl Run for DescribeTable {
    type State = SqlitePool;
    type Output = Description;

    async fn call(self, cx: Cx<'_, Self>) -> Result<Description, ToolError> {
        let database = cx.state();
        // From here on the name is the database's own. The model's text goes no further.
        let table = cx.tables(&TABLES).find(&self.table, existing_tables(database).await?)?;

        let count = AssertSqlSafe(format!("SELECT count(*) FROM {}", table.quoted()));
        let rows = sqlx::query_scalar(count).fetch_one(database).await?;

        let columns = sqlx::query_as("SELECT name, type FROM pragma_table_info(?)").bind(table.name());
        let columns = columns.fetch_all(database).await?.into_iter().map(|(name, r#type)| Column { name, r#type });
        let columns = columns.filter(|column| table.shows_column(&column.name)).collect();
        Ok(Description { table: table.name().to_owned(), rows, columns })
    }
}

async fn existing_tables(database: &SqlitePool) -> sqlx::Result<Vec<String>> {
    sqlx::query_scalar("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name").fetch_all(database).await
}
