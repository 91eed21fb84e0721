//! Runs that a tool starts. One script answers the parent and its children, in the order they ask.

use std::task::Poll;
use std::time::Duration;

use serde_json::{Value, json};
use tool_core::approval::{Grant, Page, Reason};
use tool_core::testing::ScriptedModel;
use tool_core::{
    Actor, CallStatus, Caller, Conversation, ConversationClass, DataClass, Reply, RunStatus, Timestamp, Usage,
};
use tool_core_tests::history::{answered, statuses};
use tool_core_tests::shop::{self, ApiToken, Rig, owner, reply, waiting};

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
async fn a_child_is_offered_no_write_and_runs_none_whatever_started_it_or_was_granted() {
    for parent in [ask("local"), call("delegate", json!({}))] {
        let rig = rig([parent, refund(1), say("No."), say("Done.")]);
        let outcome = rig.run().with_grant(Grant::new("refund").pin("cents", 1)).await.unwrap();
        assert_eq!((outcome.status(), rig.ran().len()), (RunStatus::Finished, 0));
        let child = &rig.model.requests()[2];
        assert!(child.tools.contains("read_order") && !child.tools.contains("refund"));
        assert_eq!(statuses(&child.conversation), [CallStatus::Unavailable]);
    }
}

#[tokio::test]
async fn a_childs_read_that_would_wait_is_denied_and_nobody_is_asked() {
    let rig = rig([ask("local"), call("salary", json!({"of": "ann"})), say("No."), say("Done.")]);
    assert_eq!(rig.run().await.unwrap().status(), RunStatus::Finished);
    assert_eq!(statuses(&rig.model.requests()[2].conversation), [CallStatus::NotApproved]);
    assert!(rig.agent.pending(&owner(), &Page::new()).await.unwrap().runs.is_empty());
}

#[tokio::test]
async fn a_childs_answer_never_reaches_the_sink_of_a_tool_above_it() {
    for (nested, source, published) in [(false, "read_order", 1), (false, "read_key", 0), (true, "read_key", 0)] {
        let rig =
            rig([call("publish", json!({"nested": nested})), call(source, json!({})), say("marker"), say("Done.")]);
        assert_eq!((rig.run().await.unwrap().status(), rig.ran().len()), (RunStatus::Finished, published));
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
async fn a_child_that_never_yields_starts_nothing_once_its_parent_is_cancelled() {
    let fetch = |url| call("fetch", json!({"url": url}));
    let rig = rig([ask("local"), fetch("a"), fetch("b"), say("Both.")]);
    let journal = rig.shop.journal.clone();
    let after_a_fetch =
        std::future::poll_fn(move |_| if journal.entries().is_empty() { Poll::Pending } else { Poll::Ready(()) });
    let outcome = rig.run().cancel_on(after_a_fetch).await.unwrap();
    assert_eq!((outcome.status(), rig.ran().len()), (RunStatus::Cancelled, 1));
}

#[tokio::test]
async fn only_the_outermost_run_is_stored_and_its_thread_holds_none_of_the_childs_steps() {
    let rig = rig([ask("local"), call("read_order", json!({})), say("Found."), say("Done.")]);
    let thread = rig.agent.thread(shop::caller(), "T");
    assert!(thread.send("Go.").await.is_ok());
    assert!(!json!(thread.read().await.unwrap().steps()).to_string().contains("order-marker"));
    let (admin, later) = (Actor::admin("boss").in_tenant("acme"), Timestamp::now().plus(Duration::from_secs(60)));
    assert_eq!(rig.agent.purge(&admin, later).await.unwrap(), 1);
}
