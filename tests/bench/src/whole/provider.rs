//! A scripted model that speaks OpenAI's chat format: nine replies with one call each, then an answer.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Barrier;

use crate::loopback::Server;
use crate::speed::tools::TOOLS;

pub const ROUNDS: usize = 10;
pub const ANSWER: &str = "We are open from nine to five on weekdays, and from ten to two on Saturdays. On Sundays and \
    public holidays we are closed, but you can leave a message, which we answer on the next working day.";

pub struct Provider {
    server: Server,
    script: Arc<Script>,
}

struct Script {
    /// Each round's reply, plain and streamed.
    replies: Vec<[Bytes; 2]>,
    everyone: Barrier,
    /// The latest of each round.
    requests: Mutex<[Bytes; ROUNDS]>,
}

impl Provider {
    /// It answers no request until it holds one from each of `runs`.
    pub fn start(runs: usize) -> Self {
        let replies = (0..ROUNDS).map(|round| [plain(round), streamed(round)].map(Bytes::from)).collect();
        let script = Arc::new(Script { replies, everyone: Barrier::new(runs), requests: Mutex::default() });
        Self { server: Server::start(Router::new().fallback(reply).with_state(script.clone())), script }
    }

    pub fn base_url(&self) -> String {
        self.server.base_url()
    }

    pub fn requests(&self) -> [Bytes; ROUNDS] {
        self.script.requests.lock().expect("no panic").clone()
    }
}

#[derive(Deserialize)]
struct Request {
    messages: Vec<Message>,
    #[serde(default)]
    stream: bool,
}

#[derive(Deserialize)]
struct Message {
    role: String,
}

async fn reply(State(script): State<Arc<Script>>, body: Bytes) -> ([(&'static str, &'static str); 1], Bytes) {
    let Request { messages, stream } = serde_json::from_slice(&body).expect("a request");
    let round = messages.iter().filter(|message| message.role == "tool").count();
    script.requests.lock().expect("no panic")[round] = body;
    script.everyone.wait().await;
    let format = if stream { "text/event-stream" } else { "application/json" };
    ([("content-type", format)], script.replies[round][usize::from(stream)].clone())
}

/// The id, tool and arguments of a round's call. The last round has none.
fn call(round: usize) -> Option<(String, &'static str, String)> {
    let arguments = format!(r#"{{"query":"opening hours","limit":{},"drafts":true}}"#, round + 1);
    (round + 1 < ROUNDS).then(|| (format!("call_{round:04}"), TOOLS.tools()[round * 5].name(), arguments))
}

fn finish(round: usize) -> &'static str {
    if call(round).is_some() { "tool_calls" } else { "stop" }
}

fn usage() -> Value {
    json!({ "prompt_tokens": 4000, "completion_tokens": 40, "total_tokens": 4040 })
}

fn envelope(object: &str, choices: Value, usage: Value) -> Value {
    json!({ "id": "chat-1", "object": object, "created": 1, "model": "scripted", "choices": choices, "usage": usage })
}

fn plain(round: usize) -> String {
    let message = match call(round) {
        Some((id, name, arguments)) => {
            let call = json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } });
            json!({ "role": "assistant", "content": null, "tool_calls": [call] })
        }
        None => json!({ "role": "assistant", "content": ANSWER }),
    };
    let choices = json!([{ "index": 0, "message": message, "finish_reason": finish(round) }]);
    envelope("chat.completion", choices, usage()).to_string()
}

/// An event for each word of text, and for each four bytes of arguments.
fn streamed(round: usize) -> String {
    let mut deltas = vec![json!({ "role": "assistant" })];
    match call(round) {
        Some((id, name, arguments)) => {
            let head =
                json!({ "index": 0, "id": id, "type": "function", "function": { "name": name, "arguments": "" } });
            let pieces = arguments.as_bytes().chunks(4).map(String::from_utf8_lossy);
            let rest = pieces.map(|piece| json!({ "index": 0, "function": { "arguments": piece } }));
            deltas.extend([head].into_iter().chain(rest).map(|call| json!({ "tool_calls": [call] })));
        }
        None => deltas.extend(ANSWER.split_inclusive(' ').map(|word| json!({ "content": word }))),
    }
    let event = |choices, usage| format!("data: {}\n\n", envelope("chat.completion.chunk", choices, usage));
    let choice = |delta, finish: Option<&str>| {
        event(json!([{ "index": 0, "delta": delta, "finish_reason": finish }]), Value::Null)
    };
    let end = [choice(json!({}), Some(finish(round))), event(json!([]), usage()), "data: [DONE]\n\n".to_owned()];
    deltas.into_iter().map(|delta| choice(delta, None)).chain(end).collect()
}
