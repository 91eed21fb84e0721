//! Deciding per call, editing, withdrawing, grants and second persons.

use serde_json::{Value, json};
use tool_core_tests::mock_provider::Answer;

use crate::site::{Site, seen};

async fn desk<const N: usize>(calls: [(&str, &str); N]) -> Site {
    Site::desk([Answer::calls(calls), Answer::text("Done.")]).await
}

fn call_id(run: &Value, index: usize) -> &str {
    run["calls"][index]["id"].as_str().unwrap()
}

#[tokio::test]
async fn approve_denies_the_calls_that_it_names() {
    let site =
        desk([("refund", r#"{"amount":50}"#), ("refund", r#"{"amount":60}"#), ("refund", r#"{"amount":70}"#)]).await;
    site.suspend("--as user").await;
    let run = &site.json("pending --as user").await[0];
    site.run("pending --as user").await.prints(call_id(run, 2));
    let approve = format!("approve {} --as user --deny {}", seen(run), call_id(run, 0));
    site.run(&format!("{approve} --deny nothing")).await.exits(1).remarks("no call with the id `nothing`");
    site.run(&format!("{approve} --deny {} --reason Twice.", call_id(run, 2))).await.exits(0);
    assert_eq!(site.done(), ["refund 60"]);
    assert!(site.provider.saw("Twice."));
}

#[tokio::test]
async fn an_edited_call_waits_again_under_a_new_digest() {
    let site = desk([("refund", r#"{"amount":500}"#)]).await;
    let before = site.suspend("--as user").await;
    let edit = format!("edit {before} --as admin --call {}", call_id(&site.json("pending --as user").await[0], 0));
    site.run(&format!(r#"{edit} {{"amount":-1}}"#)).await.exits(1).remarks("the edit was not taken");

    let after = &site.json(&format!(r#"{edit} {{"amount":5}}"#)).await["pending"];
    assert_eq!(after["calls"][0]["arguments"], r#"{"amount":5}"#);
    site.run(&format!("approve {before} --as admin")).await.exits(1).remarks("the digest does not match");
    assert!(site.done().is_empty());
    site.run(&format!("approve {} --as admin", seen(after))).await.exits(0);
    assert_eq!(site.done(), ["refund 5"]);
}

#[tokio::test]
async fn a_withdrawn_run_cannot_be_approved() {
    let site = desk([("refund", r#"{"amount":50}"#)]).await;
    let run = site.suspend("--as user").await;
    let withdraw = format!("withdraw {} --as user", run.split(' ').next().unwrap());
    assert_eq!(site.json(&withdraw).await["status"], "withdrawn");
    site.run(&withdraw).await.exits(1);
    site.run(&format!("approve {run} --as admin")).await.exits(1);
    assert_eq!((site.done().len(), site.provider.requests().len()), (0, 1));
}

#[tokio::test]
async fn each_grant_releases_one_call() {
    let site = desk([("refund", r#"{"amount":50}"#), ("refund", r#"{"amount":60}"#)]).await;
    let grant = |amount| format!(r#"--grant {{"tool":"refund","pinned":{{"amount":{amount}}}}}"#);
    site.run(r#"run Go. --grant {"tool":"refund","pined":{}}"#).await.exits(2).remarks("unknown field `pined`");
    site.run(&format!("run Go. {}", grant(-1))).await.exits(1).remarks("the grant for `refund` is invalid");
    site.run(&format!("run Go. {} {}", grant(60), grant(50))).await.exits(0).prints("Done.");
    assert_eq!(site.done(), ["refund 50", "refund 60"]);
}

#[tokio::test]
async fn nobody_is_their_own_second_person() {
    let site = desk([("close_account", "{}")]).await;
    site.run("call close_account --yes --as admin").await.exits(1).remarks("needs a second person");
    site.run(r#"call refund {"amount":5}"#).await.exits(0);
    site.write_policy(&format!("approvals.second_person = ['refund']\n{}", site.policy()));
    site.run(r#"call refund {"amount":6} --yes"#).await.exits(1).remarks("needs a second person");

    let shown = site.run("run Go. --as admin").await.exits(0).prints("it needs a second person").stdout;
    let run = seen(&site.json("pending --as admin").await[0]);
    site.run(&format!("approve {run} --as admin")).await.exits(1).remarks("needs a second person");
    assert_eq!(site.done(), ["refund 5"]);
    site.run(shown.lines().last().unwrap().trim()).await.exits(0);
    assert_eq!(site.done(), ["refund 5", "close"]);
}

#[tokio::test]
async fn pending_pages_and_filters() {
    let refund = || Answer::call("refund", r#"{"amount":50}"#);
    let site = Site::desk([refund(), Answer::call("close_account", "{}"), refund()]).await;
    let mut runs = Vec::new();
    for ticket in ["T=1", "T=2", "T=2"] {
        runs.push(site.json(&format!("run Go. --metadata desk=a --metadata ticket={ticket}")).await["run"].take());
    }
    let first = runs[0].as_str().unwrap();
    for (options, expected) in [
        ("--limit 2", &[0, 1][..]),
        (&format!("--limit 1 --after {first}"), &[1]),
        (&format!("--after {first}"), &[1, 2]),
        ("--tool refund", &[0, 2]),
        ("--metadata desk=a --metadata ticket=T=2", &[1, 2]),
        ("--tool refund --metadata ticket=T=2 --limit 1", &[2]),
        ("--metadata desk=b", &[]),
    ] {
        let listed = site.json(&format!("pending --as admin {options}")).await;
        let listed: Vec<_> = listed.as_array().unwrap().iter().map(|run| &run["run"]).collect();
        assert_eq!(listed, expected.iter().map(|&index| &runs[index]).collect::<Vec<_>>(), "{options}");
    }
    site.run("pending --as admin --limit 1").await.prints("ticket=T=1").remarks(&format!("`--after {first}`"));
    assert_eq!(site.json("pending --as admin").await[0]["metadata"], json!({"desk": "a", "ticket": "T=1"}));
    site.run("pending --as admin --tool refnd").await.exits(0).remarks("did you mean `refund`?");
    for wrong in ["pending --limit 0", "run Go. --metadata ticket", "run Go. --metadata a=1 --metadata a=2"] {
        site.run(wrong).await.exits(2);
    }
}

#[tokio::test]
async fn a_second_person_for_some_calls_is_shown_and_binds_yes() {
    let site = Site::desk([]).await;
    assert_eq!(crate::site::entry(&site.json("list").await, "name", "refund")["secondPersonIf"], "huge");
    site.run("explain").await.exits(0).prints("approval or its rule, and a second person if `huge`");
    site.run(r#"call refund {"amount":1000000} --yes --as admin"#).await.exits(1).remarks("needs a second person");
    site.run(r#"call refund {"amount":999999} --yes --as admin"#).await.exits(0);
    assert_eq!(site.done(), ["refund 999999"]);
}
