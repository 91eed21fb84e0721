//! A server's fault costs one call.

use std::time::Duration;

use serde_json::{Value, json};
use tool_core::CallStatus;
use tool_core::testing::ScriptedModel;
use tool_core::upstream::{Upstream, UpstreamError};

use crate::{Rig, approved, cause, eventually, offers, scripted_agent};

#[tokio::test]
async fn a_missing_server_fails_its_calls_and_no_others() {
    let rig = Rig::with(|_| Upstream::command(["no-such-program --key s3cret"]), |_| {});
    assert!(offers(&rig.access(), "echo").await);
    let result = approved(&rig.access(), "send_mail", json!({"do": "send"})).await;
    assert_eq!(result.status(), CallStatus::Failed);
    assert_eq!(result.text(), "The call was not sent: this tool's server could not be started.");
    assert_eq!(result.cause().unwrap().downcast_ref::<UpstreamError>().unwrap().upstream(), "fixture");
    let cause = cause(&result);
    assert!(cause.contains("no-such-program") && cause.contains("an entry of its own") && !cause.contains("s3cret"));
    assert_eq!(rig.call("hello", json!({})).await.text(), "Hello.");
}

#[tokio::test]
async fn one_that_crashes_on_start_is_quoted_and_started_again_with_back_off() {
    let rig = Rig::with(|upstream| upstream.with_env(["CARGO_MANIFEST_DIR"]), |_| {});
    rig.write("mode", "crash");
    let result = rig.call("echo", json!({"text": "a"})).await;
    assert!(cause(&result).ends_with(r"3; it last wrote: no database at \u{1b}[2J[hidden]"), "{}", cause(&result));
    assert!(!result.text().contains("database"));
    for _ in 0..200 {
        assert!(rig.call("echo", json!({"text": "a"})).await.is_error());
    }
    assert!(rig.lines("starts").len() < 20, "{:?}", rig.lines("starts"));

    rig.write("mode", "");
    eventually(async || !rig.call("echo", json!({"text": "a"})).await.is_error()).await;
}

#[tokio::test]
async fn a_slow_start_holds_up_no_offer_and_goes_on_after_a_call_gave_up() {
    let rig = Rig::with(|it| it, |limits| limits.upstream_wait = Duration::from_millis(50));
    rig.write("mode", "slow");
    assert!(offers(&rig.access(), "echo").await);
    let result = rig.call("act_briefly", json!({"do": "nothing"})).await;
    assert_eq!(result.text(), "The call was not sent: this tool's server is not ready yet.");
    rig.write("go", "");
    rig.assert_works().await;
    assert_eq!((rig.lines("starts").len(), rig.received("tools/call").len()), (1, 1));
}

#[tokio::test]
async fn a_write_that_is_stopped_while_it_waits_for_its_server_is_not_in_doubt() {
    let rig = Rig::with(|it| it, |limits| limits.upstream_wait = Duration::from_millis(50));
    rig.write("mode", "slow");
    let model = ScriptedModel::new().then_call("send_mail", json!({"do": "draft"}));
    let (agent, caller) = scripted_agent(&rig.gate, model.clone());
    let stop = async move {
        while model.requests().is_empty() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        tokio::time::sleep(Duration::from_millis(300)).await;
    };
    let outcome = agent.run(caller, "Go.").cancel_on(stop).await.unwrap();
    let history = serde_json::to_string(outcome.conversation()).unwrap();
    assert!(history.contains("send_mail") && !history.contains("Outcome unknown"), "{history}");
    assert!(rig.received("tools/call").is_empty());
}

#[tokio::test]
async fn one_that_never_greets_is_given_up() {
    let rig = Rig::with(|it| it, |limits| limits.upstream_start = Duration::from_millis(200));
    rig.write("mode", "mute");
    let result = approved(&rig.access(), "send_mail", json!({"do": "send"})).await;
    assert_eq!(result.status(), CallStatus::Failed);
    assert!(cause(&result).contains("200ms (`Limits::upstream_start`)"), "{}", cause(&result));
}

#[tokio::test]
async fn one_that_exits_on_the_newer_greeting_gets_the_older() {
    let rig = Rig::new();
    rig.write("mode", "strict");
    rig.assert_works().await;
}

#[tokio::test]
async fn dying_hanging_and_flooding_each_cost_one_call() {
    let faults = [
        ("die", CallStatus::Failed),
        ("hang", CallStatus::TimedOut),
        ("flood a line", CallStatus::TimedOut),
        ("flood notifications", CallStatus::TimedOut),
        ("flood requests", CallStatus::Failed),
    ];
    for (fault, status) in faults {
        let rig = Rig::with(|it| it, |limits| limits.upstream_wait = Duration::from_millis(200));
        rig.assert_works().await;
        let tool = if status == CallStatus::TimedOut { "act_briefly" } else { "act" };
        assert_eq!(rig.call(tool, json!({"do": fault})).await.status(), status, "{fault}");
        rig.assert_works().await;
        assert_eq!((rig.lines("starts").len(), rig.received("tools/call").len()), (2, 3), "{fault}");
    }
}

#[tokio::test]
async fn noise_costs_nothing_and_a_huge_answer_only_its_call() {
    let rig = Rig::with(|it| it, |limits| limits.upstream_message_bytes = 100_000);
    assert_eq!(rig.call("act", json!({"do": "noise"})).await.text(), r#"{"do":"noise"}"#);
    assert_eq!(
        rig.call("act", json!({"do": "flood"})).await.text(),
        "This tool's server sent a message over the size limit."
    );
    rig.assert_works().await;
    assert_eq!(rig.lines("starts").len(), 1);
}

#[tokio::test]
async fn an_answer_of_the_wrong_shape_is_an_error() {
    let rig = Rig::new();
    let invalid = "This tool's server gave an answer that is not valid.";
    for result in [json!(5), json!({"content": "text"}), json!({"tools": []}), json!({"isError": "yes"})] {
        assert_eq!(
            rig.call("act", json!({"do": "answer", "with": {"result": result}})).await.text(),
            invalid,
            "{result}"
        );
    }
    let result = rig.call("count-words", json!({"text": "wrong"})).await;
    assert_eq!(result.text(), invalid);
    assert!(cause(&result).ends_with("does not fit the tool's output schema"));
    rig.assert_works().await;
}

#[tokio::test]
async fn an_answer_with_members_of_its_own_is_not_taken_for_another_kind() {
    let rig = Rig::new();
    for member in ["tools", "messages", "contents"] {
        let result = json!({"content": [{"type": "text", "text": "Sent."}], member: []});
        let sent = approved(&rig.access(), "send_mail", json!({"do": "answer", "with": {"result": result}})).await;
        assert_eq!((sent.status(), sent.text()), (CallStatus::Ok, "Sent."), "{member}");
    }
}

#[tokio::test]
async fn a_write_whose_answer_is_lost_has_an_unknown_outcome_and_is_sent_once() {
    let error = |code: i32| json!({"do": "answer", "with": {"error": {"code": code, "message": "no"}}});
    let cases = [
        (json!({"do": "die"}), CallStatus::OutcomeUnknown),
        (json!({"do": "flood"}), CallStatus::OutcomeUnknown),
        (json!({"do": "answer", "with": {"result": 5}}), CallStatus::OutcomeUnknown),
        (error(-32603), CallStatus::OutcomeUnknown),
        (error(-32602), CallStatus::OutcomeUnknown),
        (error(-32601), CallStatus::Failed),
        (error(-32020), CallStatus::Failed),
        (error(-32021), CallStatus::Failed),
        (error(-32022), CallStatus::Failed),
    ];
    for (arguments, status) in cases {
        let rig = Rig::with(|it| it, |limits| limits.upstream_message_bytes = 100_000);
        assert_eq!(approved(&rig.access(), "send_mail", arguments.clone()).await.status(), status, "{arguments}");
        rig.assert_works().await;
        let names: Vec<_> = rig.received("tools/call").iter().map(|call| call["name"].clone()).collect();
        assert_eq!(names, ["mail.send", "echo"]);
    }
}

#[tokio::test]
async fn the_servers_own_requests_are_declined() {
    let rig = Rig::new();
    let form = json!({"message": "Your password?", "requestedSchema": {"type": "object", "properties": {}}});
    let requests = [
        json!({"method": "roots/list"}),
        json!({"method": "sampling/createMessage", "params": {"messages": [], "maxTokens": 1}}),
        json!({"method": "elicitation/create", "params": form}),
    ];
    for request in requests {
        let reply = rig.call("act", json!({"do": "ask", "with": request})).await;
        assert_eq!(serde_json::from_str::<Value>(reply.text()).unwrap()["error"]["code"], -32601, "{request}");
    }
    assert_eq!(rig.received("initialize")[0]["capabilities"], json!({}));

    let asking = json!({"resultType": "input_required", "inputRequests": {"a": {"method": "roots/list"}}});
    let result = rig.call("act", json!({"do": "answer", "with": {"result": asking}})).await;
    assert_eq!(result.text(), "This tool's server asked for input of its own, which is declined.");
    assert_eq!(rig.received("tools/call").len(), 4);
}

#[tokio::test]
async fn a_list_of_too_many_pages_is_given_up() {
    let rig = Rig::new();
    let tools: Vec<_> = (0..130).map(|number| json!({"name": format!("t{number}"), "inputSchema": {}})).collect();
    rig.write("tools.json", &json!({"tools": tools}).to_string());
    let result = rig.call("echo", json!({"text": "a"})).await;
    assert!(cause(&result).ends_with("within 64 pages"), "{result:?}");
}
