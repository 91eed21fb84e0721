use serde_json::json;
use tool_core_tests::mock_provider::Answer;

use crate::site::{JOB, Site, seen};

#[tokio::test]
async fn a_suspended_run_shows_its_calls_and_a_command_that_releases_them() {
    let site = Site::with_job().await;
    let ran = site.run("run Go.").await.exits(0).prints("It changes data, anew each time it runs.");
    let approve = ran.stdout.lines().last().unwrap().trim();
    site.run("pending --as admin").await.exits(0).prints("https://www.example.org/a");
    assert_eq!(site.run(approve).await.exits(0).stdout, "Done.\n");
    assert_eq!(site.jobs().await, 1);
}

#[tokio::test]
async fn a_user_decides_their_own_run_and_an_admins_only_as_an_approver() {
    let site = Site::new([Answer::call("start_job", JOB), Answer::call("start_job", JOB), Answer::text("Done.")]).await;
    let (own, admins) = (site.suspend("--as user").await, site.suspend("--as admin").await);
    for (viewer, runs) in [("anonymous", 0), ("user", 1), ("user --permission runs.approve", 2), ("admin", 2)] {
        assert_eq!(site.json(&format!("pending --as {viewer}")).await.as_array().unwrap().len(), runs, "{viewer}");
    }
    site.run(&format!("approve {own}")).await.exits(1).remarks("add `--as user` or `--as admin`");
    assert_eq!(site.run(&format!("approve {admins} --as user --json")).await.exits(1).json()["status"], "refused");
    site.run(&format!("approve {own}0 --as user")).await.exits(1).remarks("the digest does not match");
    assert_eq!(site.jobs().await, 0);

    site.run(&format!("approve {own} --as user")).await.exits(0);
    site.run(&format!("approve {admins} --as user --permission other --permission runs.approve")).await.exits(0);
    assert_eq!(site.jobs().await, 2);
}

#[tokio::test]
async fn a_denial_reaches_the_model_with_its_reason() {
    let site = Site::with_job().await;
    let run = site.suspend("--as user").await;
    assert_eq!(site.json(&format!("deny {run} --as user --reason Not-today.")).await["status"], "finished");
    assert!(site.provider.saw("Not-today."));
    assert_eq!(site.jobs().await, 0);
}

#[tokio::test]
async fn an_approval_meets_todays_policy_and_waits_while_that_is_invalid() {
    let site = Site::with_job().await;
    let approve = format!("approve {} --as user", site.suspend("--as user").await);
    site.edit_policy("= true", "= maybe");
    site.run(&approve).await.exits(1).remarks("policy.toml:1:19: invalid TOML");
    site.edit_policy("= maybe", "= false");
    let ran = site.run(&format!("{approve} --json")).await.exits(1).remarks("`start_job` was called off by the gate");
    assert_eq!(ran.json()["status"], "incomplete");
    assert_eq!(site.jobs().await, 0);
}

#[tokio::test]
async fn purge_deletes_by_age() {
    let site = Site::with_job().await;
    site.suspend("--as user").await;
    assert_eq!(site.json("purge --older-than 30d").await, json!({"purged": 0}));
    site.run("purge --older-than 30").await.exits(2);
    site.run("purge --older-than 0s").await.exits(0).prints("Deleted 1 run.");
    site.run("pending --as admin").await.exits(0).prints("No run waits");
}

#[tokio::test]
async fn a_run_whose_provider_fails_after_the_write_is_continued_by_settling() {
    let site = Site::new([Answer::call("start_job", JOB), Answer::status(400), Answer::text("Done.")]).await;
    let run = site.suspend("--as user").await;
    site.run(&format!("approve {run} --as user")).await.exits(1).remarks("`settle` continues it");
    let run = seen(&site.json("unsettled --as user").await[0]);
    site.run(&format!("settle {run} --finding unknown --as user")).await.exits(0).prints("Done.");
    assert_eq!(site.jobs().await, 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL and tool-core's `postgres` feature; .ci/steps/postgres runs it"]
async fn a_postgres_url_is_a_store_too() {
    let server = std::env::var("TOOL_CORE_POSTGRES").expect("run this through .ci/steps/postgres");
    let (site, options) = (Site::with_job().await, format!("--as user --store {server}/postgres"));
    let run = site.suspend(&options).await;
    assert_eq!(seen(&site.json(&format!("pending {options}")).await[0]), run);
    site.run(&format!("approve {run} {options}")).await.exits(0).prints("Done.");
    assert_eq!((site.jobs().await, site.path("tool-core.db").exists()), (1, false));
}
