//! OpenAI Responses.

use super::history::{self, Call, Entry, Turn};
use super::{Request, data_url};
use crate::provider::wire::json::Object;
use crate::schema::Adapter;

const MAX_ID_BYTES: usize = 64;

pub(super) fn write(request: &Request<'_>, body: &mut Object) {
    let mut input = Vec::new();
    for entry in history::entries(request.conversation, Adapter::OpenAiResponses, |id| id.len() <= MAX_ID_BYTES) {
        match entry {
            Entry::User(text) => input.push(Object::from_role("user").with("content", text)),
            Entry::Model(turn) => {
                input.extend(replayed(&turn).unwrap_or_else(|| translated(&turn)));
                input.extend(turn.calls.iter().map(result));
            }
        }
    }
    body.set("input", input);
    body.set("model", request.configuration.model());
    if let Some(system) = request.system() {
        body.set("instructions", system);
    }
    if let Some(tokens) = request.configuration.max_tokens() {
        body.set_default("max_output_tokens", tokens);
    }
    if request.streamed {
        body.set("stream", true);
    }
}

fn replayed(turn: &Turn<'_>) -> Option<Vec<Object>> {
    let mut items = turn.patched(turn.original()?, |item| item.is("function_call"), write_call)?;
    // Reasoning is refused without the item that it led to.
    while items.pop_if(|item| item.is("reasoning")).is_some() {}
    Some(items)
}

fn translated(turn: &Turn<'_>) -> Vec<Object> {
    let text = turn.has_text().then(|| {
        let part = Object::of_type("output_text").with("text", turn.text).with("annotations", [(); 0]);
        Object::of_type("message").with("role", "assistant").with("content", [part])
    });
    let calls = turn.calls.iter().map(|call| {
        let mut item = Object::of_type("function_call");
        write_call(&mut item, call);
        item
    });
    text.into_iter().chain(calls).collect()
}

fn write_call(item: &mut Object, call: &Call<'_>) {
    item.set("call_id", &call.id);
    item.set("name", &call.name);
    item.set("arguments", call.arguments.get());
}

fn result(call: &Call<'_>) -> Object {
    let item = Object::of_type("function_call_output").with("call_id", &call.id);
    if call.result.images().is_empty() {
        return item.with("output", call.result.text());
    }
    let mut parts = vec![Object::of_type("input_text").with("text", call.result.text())];
    parts.extend(
        call.result.images().iter().map(|image| Object::of_type("input_image").with("image_url", data_url(image))),
    );
    item.with("output", parts)
}
