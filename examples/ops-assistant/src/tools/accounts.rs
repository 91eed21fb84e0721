use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::SqlitePool;
use tool_core::prelude::*;

/// List the accounts that can sign in to the site's back end.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Accounts, admin)]
#[data_class(SecretAdjacent)]
pub struct ListAccounts;

#[derive(Serialize, JsonSchema, Classified)]
#[data_class(SecretAdjacent)]
pub struct Account {
    name: String,
    email: String,
    role: String,
}

impl Run for ListAccounts {
    type State = SqlitePool;
    type Output = Vec<Account>;

    async fn call(self, cx: Cx<'_, Self>) -> Result<Vec<Account>, ToolError> {
        let query = sqlx::query_as("SELECT name, email, role FROM accounts WHERE active ORDER BY name");
        let rows = query.fetch_all(cx.state()).await?;
        Ok(rows.into_iter().map(|(name, email, role)| Account { name, email, role }).collect())
    }
}
