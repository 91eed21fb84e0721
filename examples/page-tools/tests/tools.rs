//! `testing::call` runs one tool through a real gate, as an admin who approves.

use page_tools::{Pages, read_page, rename_page, search_pages};
use serde_json::json;
use sqlx::SqlitePool;
use tool_core::CallStatus;
use tool_core::testing::call;

async fn pages() -> Pages {
    let database = SqlitePool::connect("sqlite::memory:").await.unwrap();
    sqlx::raw_sql(Pages::SCHEMA).execute(&database).await.unwrap();
    let rows = "INSERT INTO pages VALUES (1, 'Prices', 'Ten euros.', true), (2, 'New prices', 'Twelve euros.', false);
        WITH RECURSIVE ids(id) AS (SELECT 10 UNION SELECT id + 1 FROM ids WHERE id < 20)
        INSERT INTO pages SELECT id, 'Archive', '', true FROM ids";
    sqlx::raw_sql(rows).execute(&database).await.unwrap();
    Pages::new(database)
}

#[tokio::test]
async fn search_finds_titles_and_bodies_but_no_draft() {
    for text in ["PRICES", "euros"] {
        let found = call::<search_pages>(pages().await, json!({ "text": text })).await;
        assert_eq!(found.text(), r#"[{"id":1,"title":"Prices"}]"#);
    }
}

#[tokio::test]
async fn search_takes_its_text_literally() {
    for text in ["%", "P_ices", "' OR 1 --"] {
        assert_eq!(call::<search_pages>(pages().await, json!({ "text": text })).await.text(), "[]");
    }
}

#[tokio::test]
async fn search_gives_ten_of_eleven() {
    let found = call::<search_pages>(pages().await, json!({ "text": "archive" })).await;
    assert_eq!(found.text().matches("Archive").count(), 10);
}

#[tokio::test]
async fn read_gives_a_draft_too() {
    let page = call::<read_page>(pages().await, json!({ "id": 2 })).await;
    assert_eq!(page.text(), r#"{"id":2,"title":"New prices","body":"Twelve euros.","published":false}"#);
}

#[tokio::test]
async fn rename_changes_the_one_page() {
    let pages = pages().await;
    let renamed = call::<rename_page>(pages.clone(), json!({ "id": 1, "title": "Fees" })).await;
    assert_eq!(renamed.text(), r#"Page 1 is now titled "Fees"."#);
    assert!(call::<read_page>(pages.clone(), json!({ "id": 1 })).await.text().contains("Fees"));
    assert!(call::<read_page>(pages, json!({ "id": 2 })).await.text().contains("New prices"));
}

#[tokio::test]
async fn rename_refuses_an_empty_or_overlong_title() {
    for title in [String::new(), "x".repeat(121)] {
        let refused = call::<rename_page>(pages().await, json!({ "id": 1, "title": title })).await;
        assert_eq!(refused.status(), CallStatus::InvalidArguments);
    }
}

#[tokio::test]
async fn the_model_is_told_of_a_missing_page() {
    let read = call::<read_page>(pages().await, json!({ "id": 9 })).await;
    let renamed = call::<rename_page>(pages().await, json!({ "id": 9, "title": "Fees" })).await;
    assert_eq!([read.text(), renamed.text()], ["There is no page 9."; 2]);
}

#[tokio::test]
async fn the_model_is_not_told_of_a_database_error() {
    let without_table = Pages::new(SqlitePool::connect("sqlite::memory:").await.unwrap());
    let failed = call::<read_page>(without_table, json!({ "id": 1 })).await;
    assert_eq!(failed.text(), "The tool failed.");
    assert!(failed.cause().unwrap().to_string().contains("no such table"));
}
