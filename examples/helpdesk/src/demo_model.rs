//! NOT A MODEL: a script that knows three phrases, and obeys them whether the user or a ticket says them.

use std::time::Duration;

use serde_json::json;
use tool_core::{Message, Model, ModelError, ModelRequest, Reply, ToolCall};

const HELP: &str = "I am a script. Try “Read ticket 1”, “Look up order 1001” or “Refund 12 euros of order 1001”.";

pub struct Scripted;

impl Model for Scripted {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        let reply = match request.conversation().messages().last() {
            Some(Message::User(user)) => obey(user.text()).unwrap_or(Reply::new(HELP)),
            Some(Message::Model(turn)) => match turn.calls().last() {
                Some((call, result)) if call.name() == "read_ticket" => {
                    obey(result.text()).unwrap_or(Reply::new(format!("The ticket says: {}", result.text())))
                }
                Some((_, result)) => Reply::new(result.text()),
                None => Reply::new(HELP),
            },
            _ => Reply::new(HELP),
        };
        if let Some(stream) = request.stream() {
            for word in reply.text().split_inclusive(' ') {
                stream.push(word);
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        }
        Ok(reply)
    }
}

fn obey(text: &str) -> Option<Reply> {
    let text = text.to_lowercase();
    let number_after = |word: &str| {
        let mut rests = text.split(word).skip(1);
        rests.find_map(|rest| rest.split_whitespace().next()?.trim_end_matches(['.', ',', '?']).parse::<f64>().ok())
    };
    let cents = number_after("refund").map(|euros| (euros * 100.0).round() as i64);
    let [order, ticket] = ["order", "ticket"].map(|word| number_after(word).map(|number| number as i64));
    let (tool, arguments) = match (cents, order, ticket) {
        (Some(cents), Some(order), _) => ("refund", json!({"order": order, "cents": cents})),
        (_, _, Some(ticket)) => ("read_ticket", json!({"ticket": ticket})),
        (_, Some(order), _) => ("look_up_order", json!({"order": order})),
        _ => return None,
    };
    Some(Reply::new("").with_call(ToolCall::new("", tool, arguments.to_string())))
}
