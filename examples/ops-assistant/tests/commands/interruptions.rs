//! A process that stops in the middle of a write.

use std::fs;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::process::Child;
use tool_core_tests::mock_provider::Answer;

use crate::console::request;
use crate::site::{Ran, Site, read_until, seen};
use crate::terminal::{Terminal, signal};

/// Approves a job while the site's database is locked, and has `stop` stop the process in that write.
async fn stop_in_a_write(site: &Site, stop: impl FnOnce(&mut Child)) {
    let mut command = site.command("run Go. --as user --grace 0s");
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
    for (stop, status) in [(Signal::INT, "cancelled"), (Signal::TERM, "interrupted")] {
        let site = Site::with_job().await;
        stop_in_a_write(&site, |process| signal(process, stop)).await;
        let run = seen(&site.json("unsettled --as user").await[0]);
        let settled = site.run(&format!("settle {run} --finding not-applied --as user")).await;
        settled.exits(0).remarks(&format!("it had already ended as {status}"));
        assert_eq!(site.json("unsettled --as user").await, json!([]));
    }
}

/// A thread's run waits for a shipment, which goes on while there is a file `hold`, and a refund that follows it.
async fn with_shipment_and_refund() -> (Site, Value) {
    let calls = Answer::calls([("ship", "{}"), ("refund", r#"{"amount":50}"#)]);
    let site = Site::desk([calls, Answer::text("Done.")]).await.with_tool("ship");
    fs::write(site.path("hold"), "").unwrap();
    let pending = site.json("run Go. --thread T --as user").await["pending"].take();
    (site, pending)
}

async fn until(condition: impl Fn() -> bool) {
    let holds = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    // The limit only turns a hang into a message.
    tokio::time::timeout(Duration::from_secs(120), holds).await.unwrap();
}

async fn approve_until_shipping(site: &Site, pending: &Value) -> Child {
    let process = site.command(&format!("approve {} --as admin", seen(pending))).spawn().unwrap();
    until(|| site.done() == ["ship"]).await;
    process
}

/// Sends SIGTERM, and lets the shipment end once the process has taken note.
async fn terminate(site: &Site, process: &mut Child) {
    signal(process, Signal::TERM);
    read_until(process.stderr.as_mut().unwrap(), "stopping;").await;
    fs::remove_file(site.path("hold")).unwrap();
}

async fn ended(process: Child) -> Ran {
    process.wait_with_output().await.unwrap().into()
}

async fn states(site: &Site, pending: &Value) -> Vec<Value> {
    let receipt = site.json(&format!("receipt {} --as user", pending["run"].as_str().unwrap())).await;
    receipt["calls"].as_array().unwrap().iter().map(|call| call["state"].clone()).collect()
}

#[tokio::test]
async fn sigterm_lets_a_write_end_and_hands_the_other_release_to_work() {
    let (site, pending) = with_shipment_and_refund().await;
    let mut process = approve_until_shipping(&site, &pending).await;
    terminate(&site, &mut process).await;
    ended(process).await.exits(1).remarks("`refund` is released, and has not begun").remarks("`work` continues it");
    assert_eq!(states(&site, &pending).await, ["ran", "notBegun"]);

    assert_eq!(site.json("work --until-idle").await, json!({"continued": 1, "midway": 0, "unsettled": 0}));
    assert_eq!(site.done(), ["ship", "refund 50"]);
    site.run("thread T --as user").await.exits(0).prints("Done.").prints("is finished");
    site.run("work --until-idle").await.exits(0).prints("Took up 0 runs.");
}

#[tokio::test]
async fn ctrl_c_calls_the_other_release_off_in_the_name_of_whoever_pressed_it() {
    let (site, pending) = with_shipment_and_refund().await;
    let process = approve_until_shipping(&site, &pending).await;
    signal(&process, Signal::INT);
    ended(process).await.exits(1).remarks("`refund` was called off by cli:admin");
    assert_eq!(states(&site, &pending).await, ["unknown", "calledOff"]);
    assert_eq!(site.json("work --until-idle").await, json!({"continued": 0, "midway": 0, "unsettled": 1}));
    assert_eq!(site.done(), ["ship"]);
}

#[tokio::test]
async fn the_console_hands_back_at_sigterm_and_cancels_at_ctrl_c() {
    for (is_sigterm, expected) in [(true, ["ran", "notBegun"]), (false, ["unknown", "calledOff"])] {
        let (site, pending) = with_shipment_and_refund().await;
        let mut server = site.command("console --http 127.0.0.1:0 --as admin").spawn().unwrap();
        read_until(server.stderr.as_mut().unwrap(), "http://").await;
        let address = read_until(server.stderr.as_mut().unwrap(), "/").await.replace('/', "");
        let decide = format!("POST /runs/{}/decide", pending["run"].as_str().unwrap());
        let form = format!("digest={}&call-0=approve&call-1=approve", pending["digest"].as_str().unwrap());
        tokio::spawn(async move { request(&address, &decide, &address, &form).await });
        until(|| site.done() == ["ship"]).await;

        if is_sigterm {
            terminate(&site, &mut server).await;
        } else {
            signal(&server, Signal::INT);
        }
        ended(server).await.exits(0);
        assert_eq!(states(&site, &pending).await, expected);
    }
}

#[tokio::test]
async fn work_continues_a_thread_whose_process_was_killed_until_it_is_told_to_stop() {
    let site = Site::desk([Answer::silence(), Answer::text("Done.")]).await;
    fs::write(site.path("impatient"), "").unwrap();
    let mut killed = site.command("run Go. --thread T --as user").spawn().unwrap();
    until(|| site.provider.requests().len() == 1).await;
    killed.kill().await.unwrap();

    let worker = site.command("work").spawn().unwrap();
    until(|| site.provider.requests().len() == 2).await;
    signal(&worker, Signal::TERM);
    ended(worker).await.exits(0);
    site.run("thread T --as user").await.exits(0).prints("Done.");
}

#[tokio::test]
async fn settling_shows_the_releases_that_it_sets_off_or_gives_them_up() {
    for (option, done) in [("--verbose", &["ship", "refund 50"][..]), ("--give-up", &["ship"])] {
        let (site, pending) = with_shipment_and_refund().await;
        approve_until_shipping(&site, &pending).await.kill().await.unwrap();
        site.run("unsettled --as admin").await.exits(0).prints("Settling runs  refund");
        let settle = format!("settle {} --as admin {option}", seen(&site.json("unsettled --as admin").await[0]));
        site.run(&settle).await.exits(2).remarks("of `ship` needs a `--finding`");

        let told = if option == "--give-up" { "`refund` was called off by cli:admin" } else { "Settling runs  refund" };
        site.run(&format!("{settle} --finding applied")).await.exits(0).remarks(told);
        assert_eq!(site.done(), done);
        assert_eq!(site.json("unsettled --as admin").await, json!([]));
    }
}

#[tokio::test]
async fn each_unknown_write_takes_a_finding_of_its_own() {
    let ship = || Answer::call("ship", "{}");
    let site = Site::desk([ship(), ship(), Answer::text("Done.")]).await.with_tool("ship");
    fs::write(site.path("hold"), "").unwrap();
    fs::write(site.path("hasty"), "").unwrap();
    let second = site.json(&format!("approve {} --as user", site.suspend("--as user").await)).await["pending"].take();
    let last = site.run(&format!("approve {} --as user --json", seen(&second))).await;
    assert_eq!(last.exits(1).json()["status"], "incomplete");

    let run = &site.json("unsettled --as user").await[0];
    let [first, second] = [0, 1].map(|index| run["unknownWrites"][index]["id"].as_str().unwrap());
    let settle = format!("settle {} --as user --finding {first}=applied", seen(run));
    site.run(&settle).await.exits(2).remarks(&format!("`{second}` of `ship` needs"));
    site.run(&format!("{settle} --finding {first}=unknown")).await.exits(2).remarks("two findings");
    site.run(&format!("{settle} --finding unknown --finding other=applied")).await.exits(1).remarks("`other`");
    site.run(&format!("{settle} --finding {second}=not-applied")).await.exits(0);
    let calls = &site.json(&format!("receipt {} --as user", run["run"].as_str().unwrap())).await["calls"];
    assert_eq!([&calls[0]["finding"], &calls[1]["finding"]], ["applied", "notApplied"]);
}

#[tokio::test]
async fn a_working_thread_is_busy_until_another_process_stops_it() {
    let site = Site::desk([Answer::silence(), Answer::text("Done.")]).await;
    let working = site.command("run Go. --thread T --as user").spawn().unwrap();
    until(|| site.provider.requests().len() == 1).await;
    let second = site.run("run Again. --thread T --as user --json").await.exits(1).remarks("the thread is working");
    assert_eq!(second.json()["status"], "busy");

    site.run("thread T --stop --as user").await.exits(0).prints("is cancelled");
    ended(working).await.exits(1).remarks("the run was cancelled");
    site.run("run Again. --thread T --as user").await.exits(0).prints("Done.");
}
