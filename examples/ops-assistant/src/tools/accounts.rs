use schemars::JsonSchema;
use serde::Serialize;
use sqlx::SqlitePool;
use tool_core::prelude::*;

#[derive(Serialize, JsonSchema, Classified)]
#[data_class(SecretAdjacent)]
pub struct Account {
    name: String,
    email: String,
    role: String,
}

/// List the accounts that can sign in to the site's back end.
// People choose their own names.
#[tool_core::tool(group = groups::Accounts, effect = ReadOnly, admin)]
#[data_class(SecretAdjacent)]
#[origin(ThirdParty)]
pub async fn list_accounts(#[state] database: &SqlitePool) -> Result<Vec<Account>, ToolError> {
    let query = sqlx::query_as("SELECT name, email, role FROM accounts WHERE active ORDER BY name");
    let rows = query.fetch_all(database).await?;
    Ok(rows.into_iter().map(|(name, email, role)| Account { name, email, role }).collect())
}
