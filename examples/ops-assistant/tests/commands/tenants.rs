//! To another tenant, a run does not exist.

use serde_json::{Value, json};
use tool_core_tests::mock_provider::Answer;

use crate::site::{Site, entry};

fn refund() -> Answer {
    Answer::call("refund", r#"{"amount":50}"#)
}

fn tenants(runs: &Value) -> Vec<&str> {
    runs.as_array().unwrap().iter().map(|run| run["tenant"].as_str().unwrap_or("none")).collect()
}

#[tokio::test]
async fn listing_deciding_and_purging_stay_within_the_tenant() {
    let site = Site::desk([refund(), refund(), refund(), Answer::text("Done.")]).await;
    let acme = site.suspend("--as user --tenant acme").await;
    site.suspend("--as user --tenant globex").await;
    site.suspend("--as user").await;
    for (viewer, seen) in [
        ("admin", &["none"][..]),
        ("admin --tenant acme", &["acme"]),
        ("user --tenant globex", &["globex"]),
        ("admin --all-tenants", &["acme", "globex", "none"]),
        ("user --all-tenants", &["none"]),
    ] {
        assert_eq!(tenants(&site.json(&format!("pending --as {viewer}")).await), seen, "{viewer}");
    }
    site.run("pending --as admin --tenant acme --all-tenants").await.exits(2);

    let id = acme.split(' ').next().unwrap();
    for other in ["--as admin", "--as admin --tenant globex", "--as user --tenant globex"] {
        for command in [format!("approve {acme}"), format!("deny {acme}"), format!("withdraw {id}")] {
            site.run(&format!("{command} {other}")).await.exits(1).remarks("no such run awaits");
        }
    }
    assert_eq!(site.json("purge --older-than 0s").await, json!({"purged": 1}));
    assert_eq!(site.json("purge --older-than 0s --tenant globex").await, json!({"purged": 1}));
    assert!(site.done().is_empty());

    site.run(&format!("approve {acme} --as admin --all-tenants")).await.exits(0);
    assert_eq!(site.done(), ["refund 50"]);
    assert_eq!(site.json("purge --older-than 0s --all-tenants").await, json!({"purged": 1}));
}

#[tokio::test]
async fn the_suggested_command_reaches_the_runs_tenant() {
    for tenant in ["acme", "a;b"] {
        let site = Site::desk([refund(), Answer::text("Done.")]).await;
        let shown = site.run(&format!("run Go. --tenant {tenant}")).await.exits(0).prints(tenant).stdout;
        let command = shown.lines().last().unwrap().trim();
        assert!(!command.contains(';'));
        site.run(command).await.exits(0).prints("Done.");
    }
}

#[tokio::test]
async fn a_run_to_settle_is_its_tenants_alone() {
    let site = Site::desk([refund(), Answer::status(400)]).await;
    let run = site.suspend("--as user --tenant acme").await;
    site.run(&format!("approve {run} --as user --tenant acme")).await.exits(1).remarks("`settle` continues it");
    assert_eq!(site.json("unsettled --as admin").await, json!([]));
    for scope in ["--tenant acme", "--all-tenants"] {
        assert_eq!(tenants(&site.json(&format!("unsettled --as admin {scope}")).await), ["acme"]);
    }
}

#[tokio::test]
async fn report_counts_the_tenants_own_calls() {
    let site = Site::desk([Answer::status(400)]).await;
    site.edit_policy("version = 1", "enforcement = 'observe'");
    for tenant in ["acme", "acme", "globex"] {
        site.run(&format!("call read_profile --tenant {tenant}")).await.exits(0);
    }
    for (scope, calls) in [("", 0), (" --tenant acme", 2), (" --all-tenants", 3)] {
        let report = site.json(&format!("report --zone local{scope}")).await;
        assert_eq!(entry(&report["configurations"][0]["tools"], "name", "read_profile")["tag"], "personal");
        let report = site.json(&format!("report --zone externalGlobal{scope}")).await;
        assert_eq!(entry(&report["configurations"][0]["tools"], "name", "read_profile")["calls"], calls);
    }
}
