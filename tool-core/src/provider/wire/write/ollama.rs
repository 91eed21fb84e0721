//! Ollama's `/api/chat`.

use super::history::{self, Call, Entry, Turn};
use super::{Request, set_nested_default};
use crate::conversation::Image;
use crate::provider::wire::json::Object;
use crate::schema::Adapter;

pub(super) fn write(request: &Request<'_>, body: &mut Object) {
    let mut messages =
        Vec::from_iter(request.system().map(|system| Object::from_role("system").with("content", system)));
    for entry in history::entries(request.conversation, Adapter::Ollama, |_| true) {
        match entry {
            Entry::User(text) => messages.push(Object::from_role("user").with("content", text)),
            Entry::Model(turn) if turn.calls.is_empty() && !turn.has_text() => {}
            Entry::Model(turn) => {
                let (mut message, calls) = replayed(&turn).unwrap_or_else(|| translated(&turn));
                if !calls.is_empty() {
                    message.set("tool_calls", &calls);
                }
                messages.push(message.with("role", "assistant"));
                messages.extend(turn.calls.iter().zip(&calls).map(|(call, sent)| result(call, sent)));
            }
        }
    }
    body.set("messages", messages);
    body.set("model", request.configuration.model());
    // Ollama streams unless told not to.
    body.set("stream", request.streamed);
    if let Some(tokens) = request.configuration.max_tokens() {
        set_nested_default(body, "options", "num_predict", tokens);
    }
}

fn replayed(turn: &Turn<'_>) -> Option<(Object, Vec<Object>)> {
    let message: Object = turn.original()?;
    let calls = turn.patched(message.read("tool_calls").ok()?, |_| true, write_call)?;
    Some((message, calls))
}

fn translated(turn: &Turn<'_>) -> (Object, Vec<Object>) {
    let calls = turn.calls.iter().map(|call| {
        let mut item = Object::new().with("id", &call.id);
        write_call(&mut item, call);
        item
    });
    (Object::new().with("content", turn.text), calls.collect())
}

fn write_call(item: &mut Object, call: &Call<'_>) {
    let function: Object = item.get("function").unwrap_or_default();
    item.set("function", function.with("name", &call.name).with("arguments", &call.arguments));
    if item.has("id") {
        item.set("id", &call.id);
    }
}

fn result(call: &Call<'_>, sent: &Object) -> Object {
    let mut message = Object::from_role("tool").with("tool_name", &call.name).with("content", call.result.text());
    if sent.has("id") {
        message.set("tool_call_id", &call.id);
    }
    if !call.result.images().is_empty() {
        message.set("images", Vec::from_iter(call.result.images().iter().map(Image::base64)));
    }
    message
}
