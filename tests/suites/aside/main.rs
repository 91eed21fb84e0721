//! What a model is not shown at once: hidden fields, the rest of long results, and deferred tools. Every model is scripted.

mod deferred;
mod hidden;
mod leaks;
mod long;
mod mail;
mod questions;

use serde_json::Value;
use tool_core::testing::{ScriptedModel, SeenRequest};
use tool_core::{Conversation, Outcome};
use tool_core_tests::history::answered;

/// What the model was told of each call.
fn told(conversation: &Conversation) -> Vec<String> {
    answered(conversation).iter().map(|(_, result)| result.text().to_owned()).collect()
}

fn told_last(outcome: &Outcome) -> String {
    told(outcome.conversation()).pop().unwrap()
}

/// The names in a request's `tools`, in any format.
fn names_in(tools: &str) -> Vec<String> {
    let tools: Value = serde_json::from_str(tools).unwrap();
    let tools = tools[0].get("functionDeclarations").unwrap_or(&tools).as_array().unwrap();
    tools.iter().map(|tool| tool.get("function").unwrap_or(tool)["name"].as_str().unwrap().to_owned()).collect()
}

fn last_request(model: &ScriptedModel) -> SeenRequest {
    model.requests().pop().unwrap()
}

/// All that a provider would be sent.
fn sent(request: &SeenRequest) -> String {
    let messages = serde_json::to_string(request.conversation.messages()).unwrap();
    format!("{:?} {messages} {}", request.conversation.system(), request.tools)
}
