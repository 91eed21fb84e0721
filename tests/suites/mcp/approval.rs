use std::time::Duration;

use serde_json::{Value, json};

use crate::client::{Client, LEGACY, STATELESS, can_ask, names, retry, text, yes};
use crate::tools::Setup;

fn line(text: &str) -> Value {
    json!({ "line": text })
}

/// Calls `append`, and answers the question as the revision wants it answered.
async fn answered(client: &mut Client, arguments: Value, answer: Value) -> Value {
    let asked = client.call("append", arguments.clone()).await;
    if asked["method"] != "elicitation/create" {
        return client.request("tools/call", retry("append", arguments, &asked, answer)).await;
    }
    client.send(json!({ "id": asked["id"], "result": answer })).await;
    client.next().await
}

#[tokio::test(start_paused = true)]
async fn a_write_runs_after_a_yes() {
    for revision in ["2025-06-18", LEGACY, STATELESS] {
        let setup = Setup::new();
        let mut client = Client::open(&setup.server, revision, can_ask()).await;
        assert_eq!(text(&answered(&mut client, line("a"), yes()).await), "appended");
        assert_eq!(setup.app.written(), ["a"]);
        assert_eq!(setup.app.trail(), ["approvalRequested", "approved", "called", "writeEnded ok"]);
    }
}

#[tokio::test(start_paused = true)]
async fn anything_but_a_plain_yes_is_a_no() {
    for revision in [LEGACY, STATELESS] {
        let setup = Setup::new();
        let mut client = Client::open(&setup.server, revision, can_ask()).await;
        for answer in [
            json!({ "action": "decline", "content": { "approve": true } }),
            json!({ "action": "cancel" }),
            json!({ "action": "accept" }),
            json!({ "action": "accept", "content": {} }),
            json!({ "action": "accept", "content": { "approve": "true" } }),
        ] {
            assert!(text(&answered(&mut client, line("a"), answer).await).starts_with("A person denied"));
        }
        let no = json!({ "action": "accept", "content": { "approve": false, "reason": "Wrong page." } });
        assert!(text(&answered(&mut client, line("a"), no).await).ends_with("Wrong page."));
        assert_eq!(setup.app.trail(), ["approvalRequested", "approvalDenied"].repeat(6));
        assert!(setup.app.written().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_handle_fits_one_call_once() {
    let setup = Setup::new();
    let mut client = Client::open(&setup.server, STATELESS, can_ask()).await;
    let asked = client.call("append", line("a")).await;
    assert_eq!(asked["result"]["resultType"], "input_required");
    let made_up = json!({ "result": { "requestState": "A".repeat(43) } });
    for wrong in [
        retry("append", line("b"), &asked, yes()),
        retry("export", json!({ "rows": 11 }), &asked, yes()),
        retry("append", line("a"), &made_up, yes()),
    ] {
        assert_eq!(client.request("tools/call", wrong).await["error"]["code"], -32602);
    }
    assert!(setup.app.written().is_empty());

    let right = retry("append", line("a"), &asked, yes());
    client.start("tools/call", right.clone()).await;
    client.start("tools/call", right).await;
    let replies = [client.next().await, client.next().await];
    assert_eq!(replies.iter().filter(|reply| reply["error"]["code"] == -32602).count(), 1);
    assert_eq!(setup.app.written(), ["a"]);
}

#[tokio::test(start_paused = true)]
async fn a_repeated_call_may_order_its_keys_anew() {
    let mut client = Client::open(&Setup::new().server, STATELESS, can_ask()).await;
    let asked = client.call_raw("append", r#"{ "note": "n", "line": "a" }"#).await;
    let reply = client.request("tools/call", retry("append", json!({ "line": "a", "note": "n" }), &asked, yes())).await;
    assert_eq!(text(&reply), "appended");
}

#[tokio::test(start_paused = true)]
async fn an_answer_without_a_handle_or_a_handle_without_an_answer_asks_again() {
    let setup = Setup::new();
    let mut client = Client::open(&setup.server, STATELESS, can_ask()).await;
    let unasked = json!({ "name": "append", "arguments": line("a"), "inputResponses": { "approval": yes() } });
    let asked = client.request("tools/call", unasked).await;
    let again = client.request("tools/call", retry("append", line("a"), &asked, json!({}))).await;
    assert_eq!(again["result"]["resultType"], "input_required");
    assert_ne!(again["result"]["requestState"], asked["result"]["requestState"]);
    assert!(setup.app.written().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_handle_expires() {
    let setup = Setup::new();
    let mut client = Client::open(&setup.server, STATELESS, can_ask()).await;
    let (early, late) = (client.call("append", line("a")).await, client.call("append", line("b")).await);
    tokio::time::advance(Duration::from_secs(600)).await;
    client.request("tools/call", retry("append", line("a"), &early, yes())).await;
    tokio::time::advance(Duration::from_millis(1)).await;
    assert_eq!(client.request("tools/call", retry("append", line("b"), &late, yes())).await["error"]["code"], -32602);
    assert_eq!(setup.app.written(), ["a"]);
}

#[tokio::test(start_paused = true)]
async fn an_unanswered_or_cancelled_question_is_withdrawn() {
    for cancel in [false, true] {
        let setup = Setup::new();
        let mut client = Client::open(&setup.server, LEGACY, can_ask()).await;
        let id = client.start("tools/call", json!({ "name": "append", "arguments": line("a") })).await;
        let asked = client.next().await;
        assert_eq!(client.next_within(Duration::from_secs(599)).await, None);
        if cancel {
            client.cancel(id).await;
        }
        assert_eq!(client.next_within(Duration::from_secs(2)).await.unwrap()["params"]["requestId"], asked["id"]);
        if !cancel {
            assert!(text(&client.next().await).contains("got no answer"));
        }
        client.send(json!({ "id": asked["id"], "result": yes() })).await;
        client.assert_silent().await;
        assert_eq!(setup.app.trail(), ["approvalRequested", "denied unanswered"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_is_cancelled_while_its_yes_is_recorded_never_starts() {
    let setup = Setup::new();
    let mut client = Client::open(&setup.server, STATELESS, can_ask()).await;
    let asked = client.call("append", line("a")).await;
    let stalled = setup.app.audit_lock.lock().await;
    let id = client.start("tools/call", retry("append", line("a"), &asked, yes())).await;
    client.assert_silent().await;
    client.cancel(id).await;
    client.assert_silent().await;
    drop(stalled);
    client.assert_silent().await;
    assert_eq!(setup.app.trail()[..2], ["approvalRequested", "approved"]);
    assert!(setup.app.written().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_yes_does_not_outlive_the_policy() {
    let setup = Setup::new();
    let mut client = Client::open(&setup.server, STATELESS, can_ask()).await;
    let asked = client.call("append", line("a")).await;
    setup.switch_off("append");
    let reply = client.request("tools/call", retry("append", line("a"), &asked, yes())).await;
    assert!(reply["error"]["message"].as_str().unwrap().starts_with("Unknown tool."));
    assert!(setup.app.written().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_client_that_cannot_ask_gets_only_what_needs_no_approval() {
    for revision in [LEGACY, STATELESS] {
        for capabilities in [json!({}), json!({ "elicitation": { "url": {} } })] {
            let setup = Setup::new();
            let mut client = Client::open(&setup.server, revision, capabilities).await;
            assert_eq!(names(&client.list().await), ["echo", "mirror", "open", "fail", "work", "export"]);
            assert_eq!(text(&client.call("export", json!({ "rows": 10 })).await), "exported");
            let refused = client.call("export", json!({ "rows": 11 })).await;
            if revision == STATELESS {
                assert_eq!(refused["error"]["code"], -32021);
                assert_eq!(
                    refused["error"]["data"],
                    json!({ "requiredCapabilities": { "elicitation": { "form": {} } } })
                );
            } else {
                assert!(text(&refused).contains("cannot ask"));
            }
            assert_eq!(setup.app.trail(), ["called", "approvalRequested", "denied cannotAsk"]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_question_shows_everything_and_hides_nothing() {
    let mut client = Client::open(&Setup::new().server, LEGACY, can_ask()).await;
    let arguments =
        json!({ "line": "é हिंदी\u{9b}\u{202e}\u{200b}\u{e0041}\u{fe0f}", "note": "one\u{1b}[2J\rtwo\nArguments: {}" });
    let asked = client.call("append", arguments).await;
    let expected = r#"Run append? It changes data, anew each time it runs. The model gets its result, which may hold unpublished records.

From this server, the conversation may hold only public content. That may be incomplete: this server cannot see all that the model has read.

Arguments: {"line":"é हिंदी\u009b\u202e\u200b\udb40\udc41\ufe0f","note":"one\u001b[2J\rtwo\nArguments: {}"}

The tool's preview:
> one\u001b[2J\u000dtwo
> Arguments: {}"#;
    assert_eq!(asked["params"]["message"], expected);
}

#[tokio::test(start_paused = true)]
async fn a_write_that_the_end_of_input_interrupts_is_recorded_before_the_server_returns() {
    let setup = Setup::new();
    let mut client = Client::open(&setup.server, STATELESS, can_ask()).await;
    assert_eq!(answered(&mut client, line("hang"), yes()).await["method"], "notifications/progress");
    client.end_input().await;
    client.server_ends().await;
    assert_eq!(setup.app.trail().last().unwrap(), "writeEnded outcomeUnknown");
}

#[tokio::test(start_paused = true)]
async fn a_call_that_never_began_is_not_said_to_have_run() {
    use tool_core::{Adapter, Caller, Configuration, Policy, Provider};

    let setup = Setup::new();
    let policy = Policy::new()
        .with_provider("laptop", Provider::new(Adapter::Ollama, "http://localhost:11434"))
        .with_configuration("main", Configuration::new("laptop", "m"));
    setup.gate.replace_policy(policy).unwrap();
    let server = tool_core::mcp::Server::new(setup.gate.clone(), Caller::default().with_configuration("main")).unwrap();
    let mut client = Client::open(&server, LEGACY, can_ask()).await;
    let question = client.call("append", json!({ "line": "a" })).await;
    setup.gate.replace_policy(Policy::new()).unwrap();
    client.send(json!({ "id": question["id"], "result": yes() })).await;
    let mut reply = client.next().await;
    while reply.get("method").is_some() {
        reply = client.next().await;
    }
    assert!(reply.to_string().contains("Unknown tool") && setup.app.written().is_empty(), "{reply}");
}

#[tokio::test(start_paused = true)]
async fn keys_that_no_schema_names_may_be_ordered_anew_too() {
    let setup = Setup::new();
    setup.gate.replace_policy(setup.gate.policy().with_approval_always("mirror")).unwrap();
    let mut client = Client::open(&setup.server, STATELESS, can_ask()).await;
    let asked = client.call_raw("mirror", r#"{ "value": { "b": 1, "a": 2 } }"#).await;
    let repeated = retry("mirror", json!({ "value": { "a": 2, "b": 1 } }), &asked, yes());
    assert_eq!(client.request("tools/call", repeated).await["result"]["isError"], false);
}
