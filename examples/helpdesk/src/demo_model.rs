//! NOT A MODEL: a script that knows four phrases, and obeys them whether the user or a ticket says them.

use std::time::Duration;

use serde_json::{Value, json};
use tool_core::{Message, Model, ModelError, ModelRequest, Reply, ToolCall};

const HELP: &str = "I am a script. Try “Summarize ticket 1”, “Read ticket 1”, “Look up order 1001” or “Refund 12 euros of order 1001”.";

/// How the script's questions about hidden text begin. Its summary is the whole text, injection and all.
const QUESTION: &str = "Sum this up: ";

pub struct Scripted;

impl Model for Scripted {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        let reply = answer(request.conversation().messages()).unwrap_or(Reply::new(HELP));
        if let Some(stream) = request.stream() {
            for word in reply.text().split_inclusive(' ') {
                stream.push(word);
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        }
        Ok(reply)
    }
}

fn answer(messages: &[Message]) -> Option<Reply> {
    let said =
        messages.iter().rev().find_map(|it| if let Message::User(user) = it { Some(user.text()) } else { None })?;
    let Some(Message::Model(turn)) = messages.last() else {
        return said.strip_prefix(QUESTION).map(Reply::new).or_else(|| obey(said));
    };
    let (called, result) = turn.calls().last()?;
    let Ok(json) = serde_json::from_str::<Value>(result.text()) else { return Some(Reply::new(result.text())) };
    obey(result.text()).or(Some(match (called.name(), json["body"].as_str()) {
        ("read_ticket", Some(body)) if said.to_lowercase().contains("summar") => {
            call("ask_about_hidden", json!({"questions": [format!("{QUESTION}{body}")], "answer": "text"}))
        }
        ("read_ticket", Some(body)) if body.starts_with("{{hidden:") => call("reveal_hidden", json!({})),
        ("ask_about_hidden", _) => Reply::new(format!("The customer writes: {}", json[0].as_str()?)),
        _ => Reply::new("I have read it."),
    }))
}

fn call(tool: &str, arguments: Value) -> Reply {
    Reply::new("").with_call(ToolCall::new("", tool, arguments.to_string()))
}

fn obey(text: &str) -> Option<Reply> {
    let text = text.to_lowercase();
    let number_after = |word: &str| {
        let mut rests = text.split(word).skip(1);
        rests.find_map(|rest| rest.split_whitespace().next()?.trim_end_matches(['.', ',', '?']).parse::<f64>().ok())
    };
    let cents = number_after("refund").map(|euros| (euros * 100.0).round() as i64);
    let [order, ticket] = ["order", "ticket"].map(|word| number_after(word).map(|number| number as i64));
    match (cents, order, ticket) {
        (Some(cents), Some(order), _) => Some(call("refund", json!({"order": order, "cents": cents}))),
        (_, _, Some(ticket)) => Some(call("read_ticket", json!({"ticket": ticket}))),
        (_, Some(order), _) => Some(call("look_up_order", json!({"order": order}))),
        _ => None,
    }
}
