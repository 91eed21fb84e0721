//! Plays one row of the field faults through the loop or the MCP server, against scripted providers.
//!
//! What is right is read from the row. Where a row names a server, its limits are stated here and checked on the
//! request: no such server is called.

use std::sync::{Arc, Mutex};

use axum::body::{Body, to_bytes};
use axum::http::Request;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tool_core::Adapter::OpenAiChat;
use tool_core::mcp::Server;
use tool_core::prelude::*;
use tool_core::{Actor, Agent, Caller, Configuration, Gate, HttpModel, Limits, Policy, Registry, TrustZone, Verdict};
use tool_core_tests::mock_provider::{Answer, MockProvider};
use tower_service::Service;

#[derive(Deserialize)]
pub struct Row {
    kind: String,
    input: String,
    right: String,
}

impl Row {
    /// The value of a `// key: value` line of the input.
    fn note(&self, key: &str) -> Option<&str> {
        self.input.lines().find_map(|line| line.strip_prefix(&format!("// {key}: ")))
    }

    /// The code span that follows these words in what is right.
    fn stated(&self, words: &str) -> Option<&str> {
        self.right.split_once(&format!("{words} `"))?.1.split('`').next()
    }

    fn first_line(&self) -> &str {
        self.input.lines().next().unwrap()
    }
}

/// The calls that ran.
#[derive(Default)]
pub struct Log(Mutex<Vec<(String, Value)>>);

impl Log {
    pub fn record(&self, tool: &str, arguments: &impl Serialize) -> Result<(), ToolError> {
        self.0.lock()?.push((tool.to_owned(), serde_json::to_value(arguments)?));
        Ok(())
    }

    fn take(&self) -> Vec<(String, Value)> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// Pay an amount.
#[derive(Tool, Serialize, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = NonIdempotentWrite)]
#[data_class(PublicContent)]
struct Pay {
    cents: u32,
}

impl Run for Pay {
    type State = Log;
    type Output = ();
    async fn call(self, cx: Cx<'_, Self>) -> Result<(), ToolError> {
        cx.state().record("pay", &self)
    }
}

/// Search, or list everything.
#[derive(Tool, Serialize, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct Find {
    query: Option<String>,
}

impl Run for Find {
    type State = Log;
    type Output = ();
    async fn call(self, cx: Cx<'_, Self>) -> Result<(), ToolError> {
        cx.state().record("find", &self)
    }
}

registry! { SHOP for Log: [Pay, Find] }

/// The calls that ran, and the last request to the provider that gave the answer.
type Played = (Vec<(String, Value)>, Value);

/// Runs to the end with every write approved. The provider goes down after `answers`, if there is a fallback.
async fn play(tools: &'static Registry<Log>, row: &Row, mut answers: Vec<Answer>) -> Played {
    let fallback = row.note("fallback model");
    answers.push(if fallback.is_some() { Answer::status(503) } else { Answer::text("Done.") });
    let main = MockProvider::start(OpenAiChat, answers).await;
    let spare = MockProvider::start(OpenAiChat, [Answer::text("Done.")]).await;
    let configuration = Configuration::new("main", row.note("model").unwrap_or("model"))
        .with_strict(row.note("configuration") == Some("strict = true"))
        .with_fallback(fallback.map(|_| "spare"));
    let policy = Policy::new()
        .with_provider("main", main.provider(TrustZone::Local))
        .with_provider("spare", spare.provider(TrustZone::Local))
        .with_configuration("main", configuration)
        .with_configuration("spare", Configuration::new("spare", fallback.unwrap_or("model")));
    let (log, mut limits) = (Arc::<Log>::default(), Limits::default());
    limits.retries = 0;
    let gate = Gate::new(tools, log.clone(), policy).unwrap().with_limits(limits);
    let agent = Agent::new(gate, HttpModel::new()).with_approver(|_| async { Verdict::approve(&Actor::admin("ops")) });
    let run = agent.run(Caller::new(Actor::admin("owner")).with_configuration("main"), "Go.");
    let outcome = if row.kind == "stream" { run.streamed().await } else { run.await };
    assert_eq!(outcome.unwrap().answer(), Some("Done."));
    (log.take(), if fallback.is_some() { spare } else { main }.requests().last().unwrap().json())
}

fn parsed(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

pub async fn stream(row: &Row) {
    let (name, arguments) = row.stated("One call:").and_then(|call| call.split_once(' ')).expect("one call is right");
    let (ran, request) = play(&SHOP, row, vec![Answer::body(&row.input)]).await;
    assert_eq!(ran, [(name.to_owned(), parsed(arguments))]);
    assert_eq!(request["messages"][1]["tool_calls"].as_array().unwrap().len(), 1);
}

pub async fn botched_call(row: &Row) {
    let status = row.note("status").unwrap().parse().unwrap();
    let error = Answer::body(row.first_line()).with_status(status);
    let event = Answer::body(format!("data: {}\n\n", row.first_line()));
    assert_eq!(play(&SHOP, row, vec![error, event]).await.0, []);
}

pub async fn history(row: &Row) {
    let (ran, request) = play(&SHOP, row, vec![Answer::body(row.first_line())]).await;
    let (turn, result) = (&request["messages"][1], &request["messages"][2]);
    let id = turn["tool_calls"][0]["id"].as_str().unwrap();
    assert_eq!((ran.len(), result["tool_call_id"].as_str()), (1, Some(id)));
    match row.note("fallback model").unwrap().split('-').next().unwrap() {
        "mistral" => {
            assert!(id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric()), "{id}");
            assert_eq!(turn.get("reasoning_content"), None);
        }
        "deepseek" => assert_eq!(turn["reasoning_content"], ""),
        other => panic!("no rules are known for {other}"),
    }
}

pub async fn http_request(row: &Row) {
    let (head, body) = row.input.split_once("\n\n").unwrap();
    let headers: Vec<_> = head.lines().filter_map(|line| line.split_once(": ")).collect();
    let (status, answer) = post(&SHOP, Arc::default(), &headers, body.to_owned()).await;
    assert!(status == 200 && answer.contains("serverInfo"), "{status} {answer}");
    let picky = [("accept", "text/html"), ("content-type", "application/json")];
    assert_eq!(post(&SHOP, Arc::default(), &picky, body.to_owned()).await.0, 406);
}

async fn post(tools: &'static Registry<Log>, log: Arc<Log>, headers: &[(&str, &str)], body: String) -> (u16, String) {
    let caller = Caller::new(Actor::user("owner")).with_zone(TrustZone::Local);
    let server = Server::new(Gate::new(tools, log, Policy::new()).unwrap(), caller).unwrap();
    let request = Request::post("/mcp").header("host", "localhost");
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let mut router: axum::Router = axum::Router::new().route_service("/mcp", server.http().with_anonymous_clients());
    let response = router.call(request.body(Body::from(body)).unwrap()).await.unwrap();
    let status = response.status().as_u16();
    (status, String::from_utf8(to_bytes(response.into_body(), 1 << 20).await.unwrap().to_vec()).unwrap())
}

/// What the sketch's tool gets for these arguments, if it runs.
async fn received(tools: &'static Registry<Log>, row: &Row, arguments: &str) -> Option<Value> {
    let ran = if row.kind == "mcp" {
        let (log, revision) = (Arc::<Log>::default(), "2026-07-28");
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": revision,
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let params = json!({"name": "probe", "arguments": parsed(arguments), "_meta": meta});
        let headers = [
            ("accept", "application/json, text/event-stream"),
            ("content-type", "application/json"),
            ("mcp-protocol-version", revision),
            ("mcp-method", "tools/call"),
            ("mcp-name", "probe"),
        ];
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        post(tools, log.clone(), &headers, body.to_string()).await;
        log.take()
    } else {
        play(tools, row, vec![Answer::call("probe", arguments)]).await.0
    };
    ran.into_iter().next().map(|(_, arguments)| arguments)
}

pub async fn sketch(row: &Row, tools: &'static Registry<Log>) {
    let declared = play(tools, row, Vec::new()).await.1["tools"][0]["function"].take();
    if let Some(server) = row.note("server") {
        assert_takes(server, &declared["parameters"]);
        assert!(declared.to_string().contains(row.stated("still mentions").unwrap()), "{declared}");
    }
    if let Some(arguments) = row.note("arguments") {
        let expected = parsed(row.stated("The tool gets").unwrap_or(arguments));
        assert_eq!(received(tools, row, arguments).await, Some(expected));
        let refused = row.note("refused").unwrap().replace("<10001 letters>", &"a".repeat(10_001));
        assert_eq!(received(tools, row, &refused).await, None, "{refused:.100}");
    } else if row.note("configuration").is_some() {
        // Leave, clear and set.
        assert_ne!(declared["strict"], true, "{declared}");
        for arguments in [r#"{"id":1}"#, r#"{"id":1,"due":null}"#, r#"{"id":1,"due":"May"}"#] {
            assert_eq!(received(tools, row, arguments).await, Some(parsed(arguments)));
        }
    } else {
        let (_, rest) = row.input.split_once("description = \"").expect("a row that says what to check");
        assert_eq!(declared["description"].as_str(), rest.split('"').next());
    }
}

fn assert_takes(server: &str, schema: &Value) {
    match server {
        "llama.cpp" => {
            let pattern = schema["pattern"].as_str().unwrap_or("^$");
            assert!(pattern.starts_with('^') && pattern.ends_with('$'), "{schema}");
            let counts = ["minLength", "maxLength", "minItems", "maxItems"].map(|key| schema[key].as_u64());
            assert!(counts.iter().flatten().all(|&count| count < 2000), "{schema}");
        }
        "Moonshot" => assert!(schema.get("$ref").is_none() || schema.get("type").is_none(), "{schema}"),
        other => panic!("no rules are known for {other}"),
    }
    let fields = schema.as_object().into_iter().flat_map(|object| object.values());
    fields.chain(schema.as_array().into_iter().flatten()).for_each(|inner| assert_takes(server, inner));
}
