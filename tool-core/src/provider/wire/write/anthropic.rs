//! Anthropic Messages.

use super::Request;
use super::history::{self, Alternating, Call, Entry, Turn, is_name_char};
use crate::provider::wire::json::Object;
use crate::schema::Adapter;

/// The format demands a limit. Every model allows this one.
const DEFAULT_MAX_TOKENS: u32 = 4096;

pub(super) fn write(request: &Request<'_>, body: &mut Object) {
    let mut messages = Alternating::default();
    for entry in history::entries(request.conversation, Adapter::Anthropic, |id| id.chars().all(is_name_char)) {
        match entry {
            Entry::User(text) => messages.add("user", [text_block(text)]),
            Entry::Model(turn) => {
                messages.add("assistant", replayed(&turn).unwrap_or_else(|| translated(&turn)));
                messages.add("user", turn.calls.iter().map(result));
            }
        }
    }
    body.set("messages", messages.finish("content"));
    body.set("model", request.configuration.model());
    body.set_default("max_tokens", request.configuration.max_tokens().unwrap_or(DEFAULT_MAX_TOKENS));
    if let Some(system) = request.system() {
        body.set("system", system);
    }
    if request.streamed {
        body.set("stream", true);
    }
}

fn replayed(turn: &Turn<'_>) -> Option<Vec<Object>> {
    let mut blocks = turn.patched(turn.original()?, |block| block.is("tool_use"), write_call)?;
    // The provider sends both, and refuses both: blank text, and a turn that ends while thinking.
    blocks.retain(|block| !(block.is("text") && block.text("text").trim().is_empty()));
    while blocks.pop_if(|block| block.is("thinking") || block.is("redacted_thinking")).is_some() {}
    Some(blocks)
}

fn translated(turn: &Turn<'_>) -> Vec<Object> {
    let calls = turn.calls.iter().map(|call| {
        let mut block = Object::of_type("tool_use");
        write_call(&mut block, call);
        block
    });
    turn.has_text().then(|| text_block(turn.text)).into_iter().chain(calls).collect()
}

fn write_call(block: &mut Object, call: &Call<'_>) {
    block.set("id", &call.id);
    block.set("name", &call.name);
    block.set("input", &call.arguments);
}

fn result(call: &Call<'_>) -> Object {
    let (text, images) = (call.result.text(), call.result.images());
    let mut block = Object::of_type("tool_result").with("tool_use_id", &call.id);
    if call.result.is_error() {
        block.set("is_error", true);
    }
    if images.is_empty() {
        return block.with("content", text);
    }
    let images = images.iter().map(|image| {
        let source = Object::of_type("base64").with("media_type", image.media_type()).with("data", image.base64());
        Object::of_type("image").with("source", source)
    });
    let text = (!text.trim().is_empty()).then(|| text_block(text));
    block.with("content", Vec::from_iter(text.into_iter().chain(images)))
}

fn text_block(text: &str) -> Object {
    Object::of_type("text").with("text", text)
}
