//! What is kept of a decided run.

use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{Connection, SqliteConnection};
use tool_core::AuditKind;
use tool_core_tests::mock_provider::Answer;

use crate::site::{Site, seen};

#[tokio::test]
async fn a_receipt_names_who_edited_released_and_denied_each_call() {
    let calls = Answer::calls([("refund", r#"{"amount":500}"#), ("refund", r#"{"amount":60}"#)]);
    let site = Site::desk([calls, Answer::text("Done.")]).await;
    let run = &site.json("run Go. --as user").await["pending"];
    let [first, second] = [0, 1].map(|index| run["calls"][index]["id"].as_str().unwrap());
    let edited = site.json(&format!(r#"edit {} --as user --call {first} {{"amount":50}}"#, seen(run))).await;
    site.run(&format!("approve {} --as admin --deny {second} --reason Twice.", seen(&edited["pending"])))
        .await
        .exits(0);

    let receipt = format!("receipt {}", run["run"].as_str().unwrap());
    let shown = site.run(&format!("{receipt} --as user")).await.exits(0).stdout;
    let shown = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    for fact in [
        "refund, which ran, and ended as ok",
        r#"Arguments {"amount":50} Edited by cli:user From {"amount":500} Released by cli:admin"#,
        "refund, which was denied by cli:admin: Twice.",
    ] {
        assert!(shown.contains(fact), "{shown}");
    }
    site.run(&format!("{receipt} --as admin --tenant acme")).await.exits(1).remarks("sees no stored run");
}

/// A trigger stands in for a crash between the two, by making either half fail.
#[tokio::test]
async fn a_step_and_its_records_are_stored_together_or_not_at_all() {
    for half in ["INSERT ON tool_core_audit", "UPDATE ON tool_core_runs"] {
        let site = Site::desk([Answer::call("refund", r#"{"amount":50}"#), Answer::text("Done.")]).await;
        let (run, trail) = (site.suspend("--as user").await, site.audit().await);
        let options = SqliteConnectOptions::new().filename(site.path("tool-core.db"));
        let mut store = SqliteConnection::connect_with(&options).await.unwrap();
        let trigger = format!("CREATE TRIGGER fault BEFORE {half} BEGIN SELECT RAISE(ABORT, 'fault'); END");
        sqlx::query(sqlx::AssertSqlSafe(trigger)).execute(&mut store).await.unwrap();

        site.run(&format!("approve {run} --as user")).await.exits(1);
        assert_eq!(seen(&site.json("pending --as user").await[0]), run);
        assert_eq!((site.audit().await, site.done().len()), (trail, 0));

        sqlx::query("DROP TRIGGER fault").execute(&mut store).await.unwrap();
        site.run(&format!("approve {run} --as user")).await.exits(0);
        let trail = site.audit().await;
        for kind in [AuditKind::Approved, AuditKind::WriteEnded] {
            assert_eq!(trail.iter().filter(|(it, _)| *it == kind).count(), 1, "{trail:?}");
        }
    }
}
