//! Sending to, listing, showing, stopping and deleting threads.

use serde_json::json;
use tool_core_tests::mock_provider::Answer;

use crate::site::Site;

#[tokio::test]
async fn a_thread_goes_on_from_one_process_to_the_next_for_its_owner_alone() {
    let site = Site::desk([Answer::call("read_mail", "{}"), Answer::text("One.\nUser  forged\u{1b}[2J")]).await;
    site.run("run First. --thread T").await.exits(1).remarks("add `--as user`");
    site.run("run First. --thread T --as user --system Briefly.").await.exits(0).prints("One.");
    site.run("run Second. --thread T --as user").await.exits(0);
    let last = site.provider.requests()[2].json().to_string();
    assert!(["Briefly.", "First.", "One.", "Second."].iter().all(|said| last.contains(said)), "{last}");

    let shown = site.run("thread T --as user").await.exits(0).prints("read_mail ended as ok").prints(r"\u{1b}[2J");
    assert_eq!(shown.stdout.lines().filter(|line| line.starts_with("User")).count(), 2);
    for other in ["--as admin", "--as user --tenant acme"] {
        site.run(&format!("thread T {other}")).await.exits(1).remarks("has no thread");
        assert_eq!(site.json(&format!("threads {other}")).await, json!([]));
    }
}

#[tokio::test]
async fn a_message_with_a_key_counts_once() {
    let site = Site::desk([Answer::text("Hello.")]).await;
    site.run("run Hi. --key k1 --as user").await.exits(2);
    for _ in 0..2 {
        assert_eq!(site.run("run Hi. --thread T --key k1 --as user --stream").await.exits(0).stdout, "Hello.\n");
    }
    site.run("run Bye. --thread T --key k1 --as user").await.exits(1).remarks("another message with this key");
    assert_eq!(site.provider.requests().len(), 1);
}

#[tokio::test]
async fn threads_are_listed_newest_first_by_pages() {
    let site = Site::desk([Answer::text("Hello.")]).await;
    for name in ["a", "b"] {
        site.run(&format!("run About-{name}. --thread {name} --as user")).await.exits(0);
    }
    let first = site.run("threads --limit 1 --as user").await.exits(0).prints("finished").prints("About-b.");
    let rest = site.json(&format!("threads --as user {}", first.stderr.split('`').nth(1).unwrap())).await;
    assert_eq!((rest.as_array().unwrap().len(), &rest[0]["name"]), (1, &json!("a")));
}

#[tokio::test]
async fn stopping_or_deleting_withdraws_what_waits() {
    for (change, threads) in [("--stop", 1), ("--delete", 0)] {
        let site = Site::desk([Answer::call("refund", r#"{"amount":50}"#)]).await;
        let run = site.suspend("--thread T --as user").await;
        site.run("thread T --as user").await.exits(0).prints(&format!("approve {run}"));
        site.run(&format!("thread U {change} --as user")).await.exits(1);
        site.run(&format!("thread T {change} --as user")).await.exits(0);
        site.run(&format!("approve {run} --as user")).await.exits(1);
        assert_eq!((site.json("threads --as user").await.as_array().unwrap().len(), site.done().len()), (threads, 0));
    }
}
