//! One chat, used at two replicas.

use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use serde_json::Value;
use tool_core::Adapter;
use tool_core_tests::mock_provider::{Answer, MockProvider};

use super::{new_database, until};
use crate::service::Service;

const REFUND: &str = "Refund 1 euros of order 1001";

fn refund_call() -> Answer {
    Answer::call("refund", r#"{"order": 1001, "cents": 100}"#)
}

fn signal(name: &str, process: u32) {
    assert!(Command::new("bash").args(["-c", &format!("kill -{name} {process}")]).status().unwrap().success());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL; run .ci/steps/replicas"]
async fn two_senders_make_one_line_of_history() {
    let url = new_database("senders").await;
    let replicas: [Service; 2] = tokio::join!(Service::start(&url, &[]), Service::start(&url, &[])).into();
    let clerks = replicas.each_ref().map(|replica| replica.visitor("acme.clerk"));
    let send = async |replica: usize, key: String| clerks[replica].send("a", REFUND, &key).await.unwrap().rest().await;
    let (mut runs, mut turned_away) = (0, 0);
    for round in 0..6 {
        let (one, other) = tokio::join!(send(0, format!("same {round}")), send(1, format!("same {round}")));
        assert!(one[0]["type"] == "accepted" && one[0] == other[0], "one key began two runs: {one:?} {other:?}");
        runs += 1;

        let (one, other) = tokio::join!(send(0, format!("one {round}")), send(1, format!("other {round}")));
        for events in [one, other] {
            let is_accepted = events[0]["type"] == "accepted";
            assert_eq!(events.last().unwrap()["status"], if is_accepted { "finished" } else { "busy" });
            *(if is_accepted { &mut runs } else { &mut turned_away }) += 1;
        }
    }
    assert!(turned_away > 0, "the senders never met, so this shows nothing");

    let mut steps = clerks[1].watch("a", "").await;
    for _ in 0..runs {
        assert_eq!(steps.steps_until("finished").await, ["busy", "message", "reply", "result", "reply", "finished"]);
    }
    let order = clerks[0].say("Look up order 1001").await;
    assert_eq!(order["answer"], format!("Order 1001: kettle, €69.00 paid, €{runs}.00 refunded."));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL; run .ci/steps/replicas"]
async fn a_process_that_wakes_after_a_takeover_pays_nothing() {
    let (url, process) = (new_database("slow").await, Arc::new(OnceLock::new()));
    let to_freeze = process.clone();
    // The first reply waits in the frozen process's socket, and tells it to pay.
    let first = refund_call().after(move || signal("STOP", *to_freeze.get().unwrap()));
    let provider = MockProvider::start(Adapter::Ollama, [first, refund_call(), Answer::text("Paid.")]).await;
    let (slow, other) = tokio::join!(Service::asking(&provider, &url), Service::asking(&provider, &url));
    let process = *process.get_or_init(|| slow.process.id().unwrap());
    let (at_slow, at_other) = (slow.visitor("acme.clerk"), other.visitor("acme.clerk"));

    let (sent, mut steps) = tokio::join!(at_slow.send("a", REFUND, "k"), at_other.watch("a", ""));
    let mut history = steps.steps_until("finished").await;
    history.retain(|step| step != "busy");
    assert_eq!(history, ["message", "reply", "result", "reply", "finished"]);

    signal("CONT", process);
    let events = sent.unwrap().rest().await;
    assert_eq!(events.last().unwrap()["error"], "takenOver", "{events:?}");
    assert_eq!((at_other.refunds().await, provider.requests().len()), (1, 3));

    // It has added nothing to the chat, and serves it again.
    at_slow.say_in("a", "Thanks.").await;
    assert_eq!(steps.steps_until("finished").await, ["busy", "message", "reply", "finished"]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL; run .ci/steps/replicas"]
async fn sigterm_hands_a_run_back_to_the_other_replica() {
    let url = new_database("sigterm").await;
    let provider =
        MockProvider::start(Adapter::Ollama, [refund_call(), Answer::silence(), Answer::text("Paid.")]).await;
    let (mut leaving, other) = tokio::join!(Service::asking(&provider, &url), Service::asking(&provider, &url));
    let _events = leaving.visitor("acme.clerk").send("a", REFUND, "k").await.unwrap();
    let _open_tab = leaving.visitor("acme.clerk").watch("a", "").await;
    until("the model to hang", async || provider.requests().len() == 2).await;

    signal("TERM", leaving.process.id().unwrap());
    let clerk = other.visitor("acme.clerk");
    let steps = clerk.watch("a", "").await.steps_until("finished").await;
    assert_eq!(steps, ["busy", "message", "reply", "result", "postponed", "busy", "reply", "finished"]);
    assert!(leaving.process.wait().await.unwrap().success());
    assert!(provider.requests()[2].body.contains("Refunded €1.00"));
    assert_eq!(clerk.refunds().await, 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL; run .ci/steps/replicas"]
async fn a_reader_who_reconnects_elsewhere_gets_each_step_once_and_within_a_second() {
    const RUNS: usize = 10;
    const STEPS: usize = 6;
    let url = new_database("reader").await;
    let (one, other) = tokio::join!(Service::start(&url, &[]), Service::start(&url, &[]));
    let (sender, reader) = (one.visitor("acme.clerk"), other.visitor("acme.clerk"));

    // For each step, a moment at which it had not been stored yet: that of the run's last event before it.
    let send = async {
        let mut not_before = Vec::new();
        for run in 0..RUNS {
            not_before.extend([Instant::now(); 2]);
            let mut events = sender.send("a", REFUND, &run.to_string()).await.unwrap();
            while let Some(event) = events.next().await {
                not_before.extend((event["type"] == "replied").then(|| [Instant::now(); 2]).into_iter().flatten());
            }
        }
        not_before
    };
    let read = async {
        let mut seen: Vec<(Value, Instant)> = Vec::new();
        while seen.len() < RUNS * STEPS {
            let cursor = seen.last().map_or("", |(event, _)| event["step"]["cursor"].as_str().unwrap());
            let mut steps = reader.watch("a", cursor).await;
            // Five has no factor in common with a run's steps, so the connection drops after each kind of step.
            for _ in 0..5 {
                seen.push((steps.next().await.unwrap(), Instant::now()));
            }
        }
        seen
    };
    let (not_before, seen) = tokio::join!(send, read);

    assert_eq!(not_before.len(), seen.len());
    let (mut whole, mut slowest) = (sender.watch("a", "").await, Duration::ZERO);
    for ((step, arrived), not_before) in seen.into_iter().zip(not_before) {
        assert_eq!(Some(step), whole.next().await);
        slowest = slowest.max(arrived.saturating_duration_since(not_before));
    }
    println!("the slowest of {} steps reached the other replica's reader in {slowest:?}", RUNS * STEPS);
    assert!(slowest < Duration::from_secs(1));
}
