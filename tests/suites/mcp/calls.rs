use std::sync::{Arc, OnceLock, mpsc};

use serde_json::json;
use tool_core::mcp::Server;
use tool_core::prelude::*;
use tool_core::{Caller, Enforcement, Gate, Policy, Progress};

use crate::client::{Client, LEGACY, STATELESS, text};
use crate::tools::Setup;

async fn client(setup: &Setup) -> Client {
    Client::open(&setup.server, STATELESS, json!({})).await
}

#[tokio::test(start_paused = true)]
async fn a_declared_output_is_structured_and_repeated_as_text() {
    let mut client = client(&Setup::new()).await;
    for (value, written) in [(json!({ "a": [1] }), r#"{"a":[1]}"#), (json!("12"), "12"), (json!(null), "null")] {
        let reply = client.call("mirror", json!({ "value": value })).await;
        assert_eq!(reply["result"]["structuredContent"], json!({ "result": value }));
        assert_eq!(text(&reply), written);
    }
    assert_eq!(client.call("echo", json!({ "text": "{}" })).await["result"].get("structuredContent"), None);
}

#[tokio::test(start_paused = true)]
async fn a_resource_and_an_image_get_blocks_of_their_own() {
    let mut client = client(&Setup::new()).await;
    assert_eq!(client.list().await["result"]["tools"][2].get("outputSchema"), None);
    let expected = json!([
        { "type": "text", "text": "page://1" },
        { "type": "resource", "resource": { "uri": "page://1", "mimeType": "text/plain", "text": "hi" } },
        { "type": "image", "data": "cG5n", "mimeType": "image/png" },
    ]);
    assert_eq!(client.call("open", json!({ "page": { "text": "hi" } })).await["result"]["content"], expected);
}

#[tokio::test(start_paused = true)]
async fn a_cut_result_is_never_passed_off_as_structured() {
    let mut client = client(&Setup::limited(|limits, _| limits.result_bytes = 100)).await;
    let fits = client.call("mirror", json!({ "value": "x".repeat(100) })).await;
    assert_eq!(fits["result"]["structuredContent"]["result"], "x".repeat(100));

    for value in [json!("x".repeat(101)), json!(["x".repeat(97)])] {
        let cut = client.call("mirror", json!({ "value": value })).await;
        assert_eq!((&cut["result"]["isError"], cut["result"].get("structuredContent")), (&json!(true), None));
        assert!(text(&cut).starts_with("The tool ran and succeeded"));
        assert!(cut["result"]["content"][1]["text"].as_str().unwrap().contains("bytes are left out here.]"));
    }
    let long = json!({ "text": "x".repeat(101) });
    for cut in [client.call("echo", long.clone()).await, client.call("open", json!({ "page": long })).await] {
        assert_eq!(cut["result"]["isError"], false);
        assert!(text(&cut).contains("bytes are left out here.]"));
    }
}

#[tokio::test(start_paused = true)]
async fn the_cause_of_a_failure_goes_to_the_application_alone() {
    let (sender, causes) = mpsc::channel();
    let server =
        Setup::new().server.on_result(move |_, result| sender.send(result.cause().unwrap().to_string()).unwrap());
    let mut client = Client::open(&server, STATELESS, json!({})).await;
    for panic in [false, true] {
        let reply = client.call("fail", json!({ "panic": panic })).await;
        assert_eq!((text(&reply), &reply["result"]["isError"]), ("The tool failed.", &json!(true)));
        assert!(!reply.to_string().contains("hunter2"));
        assert!(causes.try_recv().unwrap().contains("hunter2"));
    }
}

#[tokio::test(start_paused = true)]
async fn an_observer_that_panics_loses_no_result() {
    let server = Setup::new().server.on_result(|_, _| panic!("a bug in the application"));
    let mut client = Client::open(&server, STATELESS, json!({})).await;
    assert_eq!(text(&client.call("echo", json!({ "text": "hi" })).await), "hi");
}

#[tokio::test(start_paused = true)]
async fn arguments_meet_the_decoder_as_they_were_written() {
    let setup = Setup::limited(|limits, _| limits.argument_bytes = 1000);
    let mut client = client(&setup).await;
    let padded = |bytes: usize| format!(r#"{{"text":"a"{}}}"#, " ".repeat(bytes - 12));
    assert_eq!(text(&client.call_raw("echo", &padded(1000)).await), "a");

    let deep = format!(r#"{{"value":{}{}}}"#, "[".repeat(300), "]".repeat(300));
    for (tool, arguments) in [
        ("echo", r#"{"text":"a","text":"b"}"#),
        ("mirror", r#"{"value":{"k":1,"k":2}}"#),
        ("echo", &padded(1001)),
        ("mirror", &deep),
        ("echo", "null"),
    ] {
        let reply = client.call_raw(tool, arguments).await;
        assert_eq!(reply["result"]["isError"], true, "{arguments}: {reply}");
    }
    for malformed in ["[]", r#""{}""#, r#"{"text":"a"},"arguments":{"text":"b"}"#, r#"{},"name":"work""#] {
        assert_eq!(client.call_raw("echo", malformed).await["error"]["code"], -32602, "{malformed}");
    }
    assert_eq!(setup.app.trail(), ["called"]);
}

#[tokio::test(start_paused = true)]
async fn progress_only_rises_and_precedes_the_result() {
    for revision in [LEGACY, STATELESS] {
        let mut client = Client::open(&Setup::new().server, revision, json!({})).await;
        let arguments = json!({ "steps": [0, 2, 2, 1, 9], "hang": false });
        let id = client.start("tools/call", json!({ "name": "work", "arguments": arguments })).await;
        for done in [0.0, 2.0, 9.0] {
            let report = json!({ "progressToken": id, "progress": done, "total": 9.0, "message": "working" });
            assert_eq!(client.next().await["params"], report);
        }
        assert_eq!(client.next().await["id"], id);
    }
}

#[tokio::test(start_paused = true)]
async fn progress_past_the_backlog_is_dropped() {
    let mut client = client(&Setup::new()).await;
    let mut message = client.call("work", json!({ "steps": Vec::from_iter(1..=65), "hang": false })).await;
    let mut reports = 0;
    while message.get("result").is_none() {
        (message, reports) = (client.next().await, reports + 1);
    }
    assert_eq!(reports, 64);
}

#[tokio::test(start_paused = true)]
async fn a_hung_tool_times_out() {
    let reply = client(&Setup::new()).await.call("work", json!({ "steps": [], "hang": true })).await;
    assert_eq!(text(&reply), "The tool timed out.");
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_call_gets_no_reply_and_frees_its_place() {
    let mut client = client(&Setup::limited(|_, limits| limits.calls_per_actor = 2)).await;
    for _ in 0..2 {
        let reply = client.call("work", json!({ "steps": [1], "hang": true })).await;
        assert_eq!(reply["method"], "notifications/progress");
    }
    assert!(text(&client.call("echo", json!({ "text": "hi" })).await).starts_with("Not run: 2 calls"));
    client.cancel(1).await;
    client.assert_silent().await;
    assert_eq!(text(&client.call("echo", json!({ "text": "hi" })).await), "hi");
}

/// Report and return a secret, after the operator has stopped observing.
#[derive(Tool, serde::Deserialize, schemars::JsonSchema)]
#[tool(group = groups::Accounts, effect = ReadOnly)]
#[data_class(group)]
struct Slow;

impl Run for Slow {
    type State = OnceLock<Gate>;
    type Output = &'static str;

    async fn call(self, cx: Cx<'_, Self>) -> Result<&'static str, ToolError> {
        if let Some(gate) = cx.state().get() {
            gate.replace_policy(Policy::new())?;
        }
        cx.progress(Progress::new(1).with_message("hunter2"));
        Ok("hunter2")
    }
}

#[tokio::test(start_paused = true)]
async fn a_ceiling_that_drops_during_a_call_withholds_its_output() {
    registry! { TOOLS for OnceLock<Gate>: [Slow] }
    for (drops, expected) in [(false, 2), (true, 0)] {
        let state = Arc::new(OnceLock::new());
        let gate = Gate::new(&TOOLS, state.clone(), Policy::new().with_enforcement(Enforcement::Observe)).unwrap();
        if drops {
            state.set(gate.clone()).unwrap();
        }
        let mut client = Client::open(&Server::new(gate, Caller::default()).unwrap(), STATELESS, json!({})).await;
        let mut messages = vec![client.call("slow", json!({})).await];
        while messages.last().unwrap().get("result").is_none() {
            messages.push(client.next().await);
        }
        assert_eq!(messages.iter().filter(|message| message.to_string().contains("hunter2")).count(), expected);
    }
}
