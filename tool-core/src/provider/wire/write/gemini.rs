//! Gemini `generateContent`.

use serde_json::Value;

use super::history::{self, Alternating, Call, Entry, Turn};
use super::{Request, set_nested_default, sorted};
use crate::conversation::Image;
use crate::provider::wire::json::Object;
use crate::schema::Adapter;

/// What Gemini takes in place of a signature on a call that it did not make.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) fn write(request: &Request<'_>, body: &mut Object) {
    let mut contents = Alternating::default();
    for entry in history::entries(request.conversation, Adapter::Gemini, |_| true) {
        match entry {
            Entry::User(text) => contents.add("user", [text_part(text)]),
            Entry::Model(turn) => {
                let parts = replayed(&turn).unwrap_or_else(|| translated(&turn));
                let sent = parts.iter().filter_map(|part| part.get::<Object>("functionCall"));
                let results: Vec<Object> =
                    turn.calls.iter().zip(sent).map(|(call, sent)| result(call, &sent)).collect();
                contents.add("model", parts);
                contents.add("user", results);
                // Only the newest models take images inside a response; all take them beside it.
                contents.add("user", turn.calls.iter().flat_map(|call| call.result.images()).map(image_part));
            }
        }
    }
    body.set("contents", contents.finish("parts"));
    if let Some(system) = request.system() {
        body.set("systemInstruction", Object::new().with("parts", [text_part(system)]));
    }
    if let Some(tokens) = request.configuration.max_tokens() {
        let key = if body.has("generation_config") { "generation_config" } else { "generationConfig" };
        set_nested_default(body, key, "maxOutputTokens", tokens);
    }
}

fn replayed(turn: &Turn<'_>) -> Option<Vec<Object>> {
    let patch = |part: &mut Object, call: &Call<'_>| {
        let mut function: Object = part.get("functionCall").unwrap_or_default();
        if function.has("id") {
            function.set("id", &call.id);
        }
        if function.has("args") {
            function.set("args", &call.arguments);
        }
        if function.text("name").is_empty() {
            function.set("name", &call.name);
        }
        part.set("functionCall", function);
    };
    let mut parts = turn.patched(turn.original()?, |part| part.has("functionCall"), patch)?;
    parts.retain(|part| part.len() > usize::from(part.json("text") == Some(r#""""#)));
    Some(parts)
}

fn translated(turn: &Turn<'_>) -> Vec<Object> {
    let calls = turn.calls.iter().enumerate().map(|(position, call)| {
        // Read anew, because Gemini refuses a key that is repeated.
        let arguments = sorted(serde_json::from_str::<Value>(call.arguments.get()).unwrap_or_default());
        let part = Object::new().with("functionCall", Object::new().with("name", &call.name).with("args", arguments));
        if position == 0 { part.with("thoughtSignature", FOREIGN_SIGNATURE) } else { part }
    });
    turn.has_text().then(|| text_part(turn.text)).into_iter().chain(calls).collect()
}

fn result(call: &Call<'_>, sent: &Object) -> Object {
    // Always a string: in structured data, Gemini reads a `$ref` key as a pointer to an attachment.
    let key = if call.result.is_error() { "error" } else { "output" };
    let mut response = Object::new().with("name", sent.text("name"));
    response.set("response", Object::new().with(key, call.result.text()));
    if sent.has("id") {
        response.set("id", &call.id);
    }
    Object::new().with("functionResponse", response)
}

fn text_part(text: &str) -> Object {
    Object::new().with("text", text)
}

fn image_part(image: &Image) -> Object {
    Object::new().with("inlineData", Object::new().with("mimeType", image.media_type()).with("data", image.base64()))
}
