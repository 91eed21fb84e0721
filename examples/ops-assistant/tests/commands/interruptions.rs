//! A process that stops in the middle of a write.

use rustix::process::Signal;
use serde_json::json;
use tokio::process::Child;

use crate::site::{Site, seen};
use crate::terminal::{Terminal, signal};

/// Approves a job while the site's database is locked, and has `stop` stop the process in that write.
async fn stop_in_a_write(site: &Site, stop: impl FnOnce(&mut Child)) {
    let mut command = site.command("run Go. --as user");
    command.env("NO_COLOR", "1");
    let mut terminal = Terminal::start(command);
    terminal.answer("Approve?", "").await;
    let mut locked = site.database().await;
    sqlx::query("BEGIN IMMEDIATE").execute(&mut locked).await.unwrap();
    terminal.answer("]", "y\n").await;
    terminal.answer("call: start_job", "").await;
    stop(&mut terminal.process);
    assert!(!terminal.process.wait().await.unwrap().success());
}

#[tokio::test]
async fn a_write_whose_process_was_killed_is_listed_settled_and_never_repeated() {
    let site = Site::with_job().await;
    stop_in_a_write(&site, |process| process.start_kill().unwrap()).await;

    site.run("unsettled --as admin").await.exits(0).prints("Unknown write  start_job");
    assert_eq!(site.json("purge --older-than 0s").await["purged"], 0);
    let run = seen(&site.json("unsettled --as admin").await[0]);
    site.run(&format!("settle {run} --finding not-applied --as admin")).await.exits(0).prints("Done.");
    assert!(site.provider.saw("had no effect, as an operator confirmed"));
    assert_eq!((site.jobs().await, site.json("unsettled --as admin").await), (0, json!([])));
}

#[tokio::test]
async fn settling_a_run_that_was_cancelled_in_a_write_succeeds() {
    for stop in [Signal::INT, Signal::TERM] {
        let site = Site::with_job().await;
        stop_in_a_write(&site, |process| signal(process, stop)).await;
        let run = seen(&site.json("unsettled --as user").await[0]);
        let settled = site.run(&format!("settle {run} --finding not-applied --as user")).await;
        settled.exits(0).remarks("it had already ended as cancelled");
        assert_eq!(site.json("unsettled --as user").await, json!([]));
    }
}
