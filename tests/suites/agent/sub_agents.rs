//! Runs that a tool starts. One script answers the parent and its children, in the order they ask.

use std::task::Poll;
use std::time::Duration;

use serde_json::{Value, json};
use tool_core::approval::Page;
use tool_core::approval::{Grant, Reason};
use tool_core::testing::ScriptedModel;
use tool_core::{CallStatus, Caller, Conversation, ConversationClass, DataClass, Finding, Reply, RunStatus, Usage};
use tool_core_tests::history::{answered, statuses};
use tool_core_tests::shop::{self, ApiToken, DOUBTFUL, HANGING, Rig, owner, reply, waiting};

fn call(tool: &'static str, arguments: Value) -> Reply {
    reply(&[(tool, arguments)])
}

fn ask(of: &str) -> Reply {
    call("ask", json!({"of": of}))
}

fn refund(cents: u32) -> Reply {
    call("refund", json!({"cents": cents}))
}

fn say(text: &str) -> Reply {
    Reply::new(text)
}

fn rig(replies: impl IntoIterator<Item = Reply>) -> Rig {
    Rig::with(
        shop::policy(),
        |limits| limits.unattended_writes = 3,
        replies.into_iter().fold(ScriptedModel::new(), ScriptedModel::then),
    )
}

#[tokio::test]
async fn a_child_runs_as_the_same_actor_with_the_same_context_and_its_usage_counts() {
    let rig = rig([ask("bare"), call("look_up", json!({})), say("Found.").with_usage(Usage::new(5, 2)), say("Done.")]);
    let outcome = rig.agent.run(shop::caller().with_context(ApiToken("t".into())), "Go.").await.unwrap();
    assert_eq!((answered(outcome.conversation())[0].1.text(), outcome.usage()), ("Found.", Usage::new(5, 2)));
    assert_eq!(rig.ran(), [r#"look up t in Some("acme")"#]);
}

#[tokio::test]
async fn the_parents_label_goes_down() {
    for (source, of) in [("read_key", "cloud"), ("read_customer", "bare")] {
        let rig = rig([call(source, json!({})), ask(of), say("Done.")]);
        assert_eq!(statuses(rig.run().await.unwrap().conversation())[1], CallStatus::Failed);
        assert!(rig.model.requests().iter().all(|request| request.provider == "local"));
    }
    let rig = rig([
        call("read_ticket", json!({})),
        ask("local"),
        call("fetch", json!({"url": "u"})),
        say("No."),
        say("Done."),
    ]);
    assert_eq!((rig.run().await.unwrap().status(), rig.ran().len()), (RunStatus::Finished, 0));
    assert_eq!(statuses(&rig.model.requests()[3].conversation), [CallStatus::NotApproved]);
}

#[tokio::test]
async fn the_childs_label_comes_back_or_its_answer_does_not() {
    let replies = |source| [ask("local"), call(source, json!({})), say("marker"), refund(5), say("Done.")];
    let tainted = waiting(rig(replies("read_ticket")).run().await.unwrap());
    assert_eq!((tainted.calls()[0].reason(), tainted.tainted_by()), (Reason::Tainted, Some("read_ticket")));
    assert_eq!(rig(replies("read_key")).run().await.unwrap().conversation().class().get(), DataClass::SecretAdjacent);

    for source in ["read_key", "read_customer"] {
        let rig = rig(replies(source));
        let outcome = rig.agent.run(Caller::new(owner()).with_configuration("cloud"), "Go.").await.unwrap();
        assert!(answered(outcome.conversation())[0].1.text().contains("withheld"));
        let outside = rig.model.requests().into_iter().filter(|request| request.provider == "cloud");
        assert!(!format!("{:?}", outside.collect::<Vec<_>>()).contains("marker"));
    }
}

#[tokio::test]
async fn a_childs_answer_counts_when_its_tool_then_calls_a_sink() {
    for (source, fetched) in [("read_order", 1), ("read_key", 0), ("read_ticket", 0)] {
        let first = call("ask", json!({"of": "local", "then_fetch": true}));
        let rig = rig([first, call(source, json!({})), say("marker"), say("Done.")]);
        assert_eq!((rig.run().await.unwrap().status(), rig.ran().len()), (RunStatus::Finished, fetched));
    }
}

#[tokio::test]
async fn a_child_writes_only_by_rule_under_a_released_write_and_within_the_parents_cap() {
    let under_a_read = rig([ask("local"), refund(1), say("No."), say("Done.")]);
    assert_eq!((under_a_read.run().await.unwrap().status(), under_a_read.ran().len()), (RunStatus::Finished, 0));

    // `delegate` itself takes the first of the three releases.
    let rig = rig([call("delegate", json!({})), refund(500), refund(1), refund(2), refund(3), say("Two."), refund(4)]);
    assert_eq!(rig.suspend().await.calls()[0].reason(), Reason::TooManyUnattended);
    assert_eq!(rig.ran(), ["refund 1", "refund 2"]);
    assert_eq!(rig.agent.pending(&owner(), &Page::new()).await.unwrap().runs.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn cancelling_the_parent_stops_the_child_and_keeps_its_unknown_write() {
    let rig = rig([call("delegate", json!({})), refund(HANGING), refund(1)]);
    let outcome = rig.run().cancel_on(tokio::time::sleep(Duration::from_secs(1))).await.unwrap();
    assert_eq!((outcome.status(), rig.ran().len()), (RunStatus::Cancelled, 1));
    assert_eq!(rig.agent.unsettled(&owner(), &Page::new()).await.unwrap().runs[0].unknown_writes()[0].tool(), "refund");
}

#[tokio::test]
async fn a_childs_answer_never_reaches_the_sink_of_a_tool_above_it() {
    for (nested, source, published) in [(false, "read_order", 1), (false, "read_key", 0), (true, "read_key", 0)] {
        let rig =
            rig([call("publish", json!({"nested": nested})), call(source, json!({})), say("marker"), say("Done.")]);
        assert_eq!((rig.run().await.unwrap().status(), rig.ran().len()), (RunStatus::Finished, published));
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_a_timeout_or_a_crash_cuts_off_is_listed_at_any_depth_and_later_ones_ask() {
    for (depth, crashes) in [(1, false), (2, false), (1, true), (2, true)] {
        let replies = ["delegate_briefly", "delegate"][..depth]
            .iter()
            .map(|tool| call(tool, json!({})))
            .chain([refund(HANGING), refund(1)]);
        let rig = Rig::with(shop::policy(), |_| {}, replies.fold(ScriptedModel::new(), ScriptedModel::then));
        let ended = tokio::time::timeout(Duration::from_secs(if crashes { 1 } else { 600 }), rig.run()).await;

        let mut left = rig.agent.unsettled(&owner(), &Page::new()).await.unwrap().runs;
        let settle =
            |run: &tool_core::UnsettledRun| rig.agent.settle(run.run(), run.digest(), &owner(), Finding::Unknown);
        let parent = match ended {
            Ok(outcome) => outcome.unwrap(),
            Err(_) => settle(&left.remove(0)).await.unwrap(),
        };
        assert_eq!(waiting(parent).calls()[0].reason(), Reason::TooManyUnattended);
        let unknown: Vec<_> = left.iter().flat_map(|run| run.unknown_writes()).map(|write| write.tool()).collect();
        assert_eq!(unknown, ["refund"]);

        // Settling a sub-agent only ends it.
        for child in &left {
            assert_eq!(settle(child).await.unwrap().status(), RunStatus::Cancelled);
        }
        assert!(rig.agent.unsettled(&owner(), &Page::new()).await.unwrap().runs.is_empty());
        assert_eq!(rig.ran(), ["refund 8"]);
    }
}

#[tokio::test]
async fn sub_agents_nest_to_a_limit_and_need_the_loop() {
    let rig = rig((0..4).map(|_| ask("local")).chain((0..4).map(|_| say("Done."))));
    assert_eq!(rig.run().await.unwrap().answer(), Some("Done."));
    let deepest: &Conversation = &rig.model.requests()[4].conversation;
    assert!(answered(deepest)[0].1.cause().unwrap().to_string().contains("nested too deeply"));

    let access = rig.agent.gate().access(shop::caller()).unwrap();
    let outside = access.call("ask", r#"{"of": "local"}"#, &mut ConversationClass::new()).await;
    assert!(outside.cause().unwrap().to_string().contains("not called by the loop"));
}

#[tokio::test]
async fn approving_a_read_does_not_let_its_child_write() {
    let rig = rig([ask("local"), refund(1), say("No."), say("Done.")]);
    rig.agent.gate().replace_policy(shop::policy().with_approval_always("ask")).unwrap();
    let outcome = rig.approve(&rig.suspend().await, &owner()).await.unwrap();
    assert_eq!((outcome.answer(), rig.ran().len()), (Some("Done."), 0));
}

#[tokio::test]
async fn a_childs_unknown_outcome_voids_the_parents_grants_for_that_tool_alone() {
    let (delegate, mail) = (call("delegate", json!({})), call("mail", json!({"to": "ann"})));
    let rig = rig([delegate, refund(DOUBTFUL), say("Unsure."), mail, refund(5)]);
    let run =
        rig.run().with_grant(Grant::new("refund").pin("cents", 5)).with_grant(Grant::new("mail").pin("to", "ann"));
    assert_eq!(waiting(run.await.unwrap()).calls()[0].tool(), "refund");
    assert_eq!(rig.ran(), ["refund 7", "mail ann  None 3"]);
}

#[tokio::test]
async fn a_child_that_never_yields_starts_nothing_once_its_parent_is_cancelled() {
    let rig = rig([call("delegate", json!({})), refund(1), refund(2), say("Both.")]);
    let journal = rig.shop.journal.clone();
    let after_a_write =
        std::future::poll_fn(move |_| if journal.entries().is_empty() { Poll::Pending } else { Poll::Ready(()) });
    let outcome = rig.run().cancel_on(after_a_write).await.unwrap();
    assert_eq!((outcome.status(), rig.ran().len()), (RunStatus::Cancelled, 1));
}

#[tokio::test]
async fn only_the_outermost_run_keeps_a_transcript() {
    let rig = rig([ask("local"), say("Found."), say("Done.")]);
    assert!(rig.agent.clone().with_transcripts(true).run(shop::caller(), "Go.").await.is_ok());
    assert_eq!(rig.agent.purge(tool_core::Timestamp::now().plus(Duration::from_secs(60))).await.unwrap(), 1);
}
