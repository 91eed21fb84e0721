//! OpenAI Chat Completions, and the servers that imitate it.

use serde_json::Value;

use super::history::{self, Call, Entry, Turn};
use super::{Request, data_url};
use crate::provider::wire::json::Object;
use crate::schema::Adapter;

const MAX_ID_BYTES: usize = 40;

const MISTRAL_MODELS: &[&str] = &["codestral", "devstral", "magistral", "ministral", "mistral", "mixtral", "pixtral"];

/// The services that refuse what the others need.
#[derive(Clone, Copy, PartialEq)]
enum Service {
    OpenAi,
    Mistral,
    Other,
}

impl Service {
    fn at(url: &str) -> Self {
        if url.contains("api.openai.com") || url.contains(".openai.azure.com") {
            Self::OpenAi
        } else if url.contains(".mistral.ai") {
            Self::Mistral
        } else {
            Self::Other
        }
    }
}

pub(super) fn write(request: &Request<'_>, body: &mut Object) {
    let service = Service::at(request.provider.url());
    let model = request.configuration.model().to_ascii_lowercase();
    let mistral_model = service == Service::Mistral || MISTRAL_MODELS.iter().any(|family| model.contains(family));
    body.set("messages", messages(request, mistral_model));
    body.set("model", request.configuration.model());
    if let Some(tokens) = request.configuration.max_tokens()
        && !body.has("max_completion_tokens")
    {
        body.set_default(if service == Service::OpenAi { "max_completion_tokens" } else { "max_tokens" }, tokens);
    }
    if !request.streamed {
        body.remove("stream_options");
        return;
    }
    body.set("stream", true);
    let removed = request.configuration.options.get("stream_options").is_some_and(Value::is_null);
    if service != Service::Mistral && !removed {
        body.set_default("stream_options", Object::new().with("include_usage", true));
    }
}

/// Mistral's models, wherever they are served, take only ids of nine letters and digits, and no user
/// message straight after a result.
fn messages(request: &Request<'_>, mistral_model: bool) -> Vec<Object> {
    let accepts_id: fn(&str) -> bool = if mistral_model {
        |id| id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
    } else {
        |id| id.len() <= MAX_ID_BYTES
    };
    let push_user = |messages: &mut Vec<Object>, message| {
        if mistral_model && messages.last().is_some_and(|last| last.has("tool_call_id")) {
            messages.push(Object::from_role("assistant").with("content", "Noted."));
        }
        messages.push(message);
    };
    let mut messages =
        Vec::from_iter(request.system().map(|system| Object::from_role("system").with("content", system)));
    for entry in history::entries(request.conversation, Adapter::OpenAiChat, accepts_id) {
        match entry {
            Entry::User(text) => push_user(&mut messages, Object::from_role("user").with("content", text)),
            Entry::Model(turn) if turn.calls.is_empty() && !turn.has_text() => {}
            Entry::Model(turn) => {
                messages.push(replayed(&turn).unwrap_or_else(|| translated(&turn)));
                messages.extend(turn.calls.iter().map(result));
                if let Some(images) = images(&turn) {
                    push_user(&mut messages, images);
                }
            }
        }
    }
    messages
}

fn replayed(turn: &Turn<'_>) -> Option<Object> {
    let mut message: Object = turn.original()?;
    let calls = turn.patched(message.read("tool_calls").ok()?, |_| true, write_call)?;
    message.remove_nulls();
    Some(assistant(message, calls, turn))
}

fn translated(turn: &Turn<'_>) -> Object {
    let calls = turn.calls.iter().map(|call| {
        let mut item = Object::new();
        write_call(&mut item, call);
        item
    });
    assistant(Object::new(), calls.collect(), turn)
}

fn assistant(mut message: Object, calls: Vec<Object>, turn: &Turn<'_>) -> Object {
    message.set("role", "assistant");
    if message.json("content").is_none_or(|content| content == r#""""#) {
        message.set("content", turn.has_text().then_some(turn.text));
    }
    if calls.is_empty() {
        message.remove("tool_calls");
    } else {
        message.set("tool_calls", calls);
    }
    message
}

fn write_call(item: &mut Object, call: &Call<'_>) {
    let function: Object = item.get("function").unwrap_or_default();
    item.set("function", function.with("name", &call.name).with("arguments", call.arguments.get()));
    item.set("id", &call.id);
    item.set("type", "function");
    item.remove("index");
}

fn result(call: &Call<'_>) -> Object {
    Object::from_role("tool").with("tool_call_id", &call.id).with("content", call.result.text())
}

/// A tool message holds only text, so images follow as the user's.
fn images(turn: &Turn<'_>) -> Option<Object> {
    let mut parts = Vec::new();
    for call in turn.calls.iter().filter(|call| !call.result.images().is_empty()) {
        let caption = format!("Images from the result of {} ({}):", call.name, call.id);
        parts.push(Object::of_type("text").with("text", caption));
        for image in call.result.images() {
            parts.push(Object::of_type("image_url").with("image_url", Object::new().with("url", data_url(image))));
        }
    }
    (!parts.is_empty()).then(|| Object::from_role("user").with("content", parts))
}
