use ops_assistant::App;
use ops_assistant::tools::{describe_table, list_accounts, list_tables};
use serde_json::json;
use tool_core::testing::call;
use tool_core::{Actor, ConversationClass, TablePolicy, TrustZone};

use crate::{Site, output, sample_policy};

#[tokio::test]
async fn the_code_denies_tables_and_the_policy_adds_to_that() {
    let site = Site::new().await;
    sqlx::raw_sql("CREATE TABLE tool_core_runs (id)").execute(site.database()).await.unwrap();
    assert_eq!(
        output(call::<list_tables>(site.app.clone(), "{}").await),
        json!(["jobs", "orders", "pages", "payroll"])
    );
    assert_eq!(output(site.call(sample_policy(), "list_tables", json!({})).await), json!(["jobs", "orders", "pages"]));
}

#[tokio::test]
async fn a_description_leaves_out_the_credential_column() {
    let site = Site::new().await;
    let described = call::<describe_table>(site.app.clone(), json!({ "table": "`ORDERS`" })).await;
    let columns = json!([
        { "name": "id", "type": "INTEGER" },
        { "name": "total_cents", "type": "INTEGER" },
        { "name": "status", "type": "TEXT" },
    ]);
    assert_eq!(output(described), json!({ "table": "orders", "rows": 3, "columns": columns }));
}

#[tokio::test]
async fn a_table_with_an_awkward_name_is_described() {
    let site = Site::new().await;
    sqlx::raw_sql(r#"CREATE TABLE "2"" pipes" (id)"#).execute(site.database()).await.unwrap();
    assert_eq!(output(call::<describe_table>(site.app.clone(), json!({ "table": "2\" pipes" })).await)["rows"], 0);
}

#[tokio::test]
async fn a_denied_table_looks_like_a_missing_one() {
    let site = Site::new().await;
    for table in ["nothing", "accounts", "\"Vault_Entries\"", "PAYROLL", "sqlite_schema", "pages; DROP TABLE pages"] {
        let refused = site.call(sample_policy(), "describe_table", json!({ "table": table })).await;
        assert_eq!(refused.text(), "Unknown table.", "{table}");
    }
}

#[tokio::test]
async fn both_tools_agree_on_what_an_editor_is_granted() {
    let site = Site::new().await;
    let editor = Actor::user("editor").with_permission(TablePolicy::permission("pages"));
    let (access, class) = (site.access(sample_policy(), editor, TrustZone::Local), &mut ConversationClass::new());
    assert_eq!(output(access.call("list_tables", "{}", class).await), json!(["pages"]));
    assert_eq!(output(access.call("describe_table", r#"{"table":"pages"}"#, class).await)["rows"], 7);
    assert_eq!(access.call("describe_table", r#"{"table":"orders"}"#, class).await.text(), "Unknown table.");
}

#[tokio::test]
async fn only_active_accounts_are_listed() {
    let site = Site::new().await;
    let expected = json!([
        { "name": "admin", "email": "admin@example.org", "role": "admin" },
        { "name": "editor", "email": "editor@example.org", "role": "editor" },
    ]);
    assert_eq!(output(call::<list_accounts>(site.app.clone(), "{}").await), expected);
}

#[tokio::test]
async fn opening_a_site_again_keeps_its_changes() {
    let site = Site::new().await;
    sqlx::raw_sql("DELETE FROM accounts").execute(site.database()).await.unwrap();
    let reopened = App::open(site.folder.path()).await.unwrap();
    assert_eq!(output(call::<list_accounts>(reopened, "{}").await), json!([]));
}
