//! OpenAI Chat Completions, and the servers that imitate it.

use super::fields::{BodyField, BodyFields};
use super::history::{HistoryEntry, SentCall, SentTurn};
use super::writer::Writer;
use super::{ANSWER_NAME, PDF_NAME, RequestFormat, data_url};
use crate::conversation::{Attachment, ToolChoice};
use crate::gate::outgoing::Outgoing;
use crate::policy::Service;
use crate::provider::wire::json::ObjectView;

const MAX_ID_BYTES: usize = 40;

const MISTRAL_MODELS: &[&str] = &["codestral", "devstral", "magistral", "ministral", "mistral", "mixtral", "pixtral"];

/// Several imitations ignore `"none"` or a named tool, so they are declared only what may be called.
pub(super) const FORMAT: RequestFormat = RequestFormat { fields, history, heeds_choice: is_openai };

fn is_openai(request: &Outgoing<'_>) -> bool {
    matches!(request.provider.service(), Service::OpenAi | Service::Azure)
}

fn fields<'a>(request: &'a Outgoing<'_>, body: &mut BodyFields<'a>) {
    let (service, at_openai) = (request.provider.service(), is_openai(request));
    body.set("messages", BodyField::History);
    body.set("model", BodyField::Text(request.configuration.model()));
    if let Some(tokens) = request.max_tokens()
        && !body.has("max_completion_tokens")
    {
        let usual = if at_openai { "max_completion_tokens" } else { "max_tokens" };
        body.set_default(request.provider.max_tokens_field.as_deref().unwrap_or(usual), BodyField::Count(tokens));
    }
    // Without it, a project's logging setting decides. Other servers refuse the key, or keep nothing unasked.
    if service == Service::OpenAi {
        body.suggest("store", BodyField::Flag(false));
    }
    if !request.streamed {
        body.remove("stream_options");
    } else {
        body.set("stream", BodyField::Flag(true));
        if service != Service::Mistral {
            body.suggest("stream_options", BodyField::Json(r#"{"include_usage":true}"#));
        }
    }
    match request.choice() {
        ToolChoice::Auto => {}
        ToolChoice::None => body.set("tool_choice", BodyField::Text("none")),
        _ if body.is_left_out("tool_choice") => {}
        ToolChoice::One(name) if at_openai => {
            let function = BodyField::object([("name", BodyField::Text(name))]);
            body.set("tool_choice", BodyField::object([("function", function), ("type", BodyField::Text("function"))]));
        }
        ToolChoice::Any | ToolChoice::One(_) => body.set("tool_choice", BodyField::Text("required")),
    }
    // An imitation holds the whole reply to the schema, so the model could call no tool.
    if let Some(schema) = request.answer_schema.filter(|_| at_openai || request.callable.is_empty()) {
        let strict = BodyField::Flag(request.answer_is_strict);
        let schema = BodyField::object([
            ("name", BodyField::Text(ANSWER_NAME)),
            ("schema", BodyField::Json(schema)),
            ("strict", strict),
        ]);
        let format = match service {
            Service::DeepSeek => BodyField::Json(r#"{"type":"json_object"}"#),
            _ => BodyField::object([("json_schema", schema), ("type", BodyField::Text("json_schema"))]),
        };
        body.suggest("response_format", format);
    }
}

fn history(request: &Outgoing<'_>, out: &mut Writer) {
    let (service, model) = (request.provider.service(), request.configuration.model().to_ascii_lowercase());
    // Mistral's models, wherever they are served, take only ids of nine letters and digits, and no user
    // message straight after a result.
    let mistral = service == Service::Mistral || MISTRAL_MODELS.iter().any(|family| model.contains(family));
    let accepts_id: fn(&str) -> bool = match mistral {
        true => |id| id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
        false => |id| id.len() <= MAX_ID_BYTES,
    };
    // DeepSeek's refuse calls without `reasoning_content`, which Groq refuses from any model.
    let at_deepseek = service == Service::DeepSeek;
    let deepseek_model = model.contains("deepseek") && service != Service::Groq;

    out.each(request.system(), |out, system| plain(out, "system", system));
    let mut after_result = false;
    request.for_each_entry(accepts_id, |entry| match entry {
        HistoryEntry::User(text, attachments) => {
            out.when(mistral && after_result, acknowledge);
            user(out, text, attachments);
            after_result = false;
        }
        HistoryEntry::Model(turn) if turn.is_empty() => {}
        HistoryEntry::Model(turn) => {
            assistant(out, &turn, at_deepseek || (deepseek_model && !turn.by_this_model)).each(turn.calls, result);
            after_result = !turn.calls.is_empty();
            if turn.calls.iter().any(|call| !call.images.is_empty()) {
                images(out.when(mistral, acknowledge), &turn);
                after_result = false;
            }
        }
    });
}

pub(super) fn plain<'w>(out: &'w mut Writer, role: &str, text: &str) -> &'w mut Writer {
    out.object(|out| out.field("content", text).field("role", role))
}

fn acknowledge(out: &mut Writer) -> &mut Writer {
    plain(out, "assistant", "Noted.")
}

fn user<'w>(out: &'w mut Writer, text: Option<&str>, attachments: &[Attachment]) -> &'w mut Writer {
    if attachments.is_empty() {
        return plain(out, "user", text.unwrap_or_default());
    }
    out.object(|out| {
        out.key("content").list(|out| out.each(attachments, attachment).each(text, text_part)).field("role", "user")
    })
}

fn attachment<'w>(out: &'w mut Writer, file: &Attachment) -> &'w mut Writer {
    if !file.is_pdf() {
        return image_part(out, file.media_type(), file.base64());
    }
    out.object(|out| {
        out.key("file")
            .object(|out| data_url(out.key("file_data"), file.media_type(), file.base64()).field("filename", PDF_NAME));
        out.field("type", "file")
    })
}

fn assistant<'w>(out: &'w mut Writer, turn: &SentTurn<'_>, needs_reasoning: bool) -> &'w mut Writer {
    let (mut message, items) = turn.original_message().unwrap_or_default();
    message.remove_nulls();
    out.object(|out| {
        match message.json("content").filter(|content| *content != r#""""#) {
            Some(content) => out.key("content").json(content),
            None if turn.has_text() => out.field("content", turn.text),
            None => out.key("content").json("null"),
        };
        out.members(&message, &["content", "role", "tool_calls"]);
        if turn.calls.is_empty() {
            return out.field("role", "assistant");
        }
        out.when(needs_reasoning && !message.has("reasoning_content"), |out| out.field("reasoning_content", ""));
        let mut items = items.into_iter();
        out.field("role", "assistant").key("tool_calls");
        out.list(|out| out.each(turn.calls, |out, call| tool_call(out, call, &items.next().unwrap_or_default())))
    })
}

fn tool_call<'w>(out: &'w mut Writer, call: &SentCall<'_>, received: &ObjectView<'_>) -> &'w mut Writer {
    out.object(|out| {
        out.members(received, &["function", "id", "index", "type"]).key("function").object(|out| {
            out.members(&received.view("function"), &["arguments", "name"]);
            out.field("arguments", &call.arguments).field("name", &call.name)
        });
        out.field("id", &call.id).field("type", "function")
    })
}

fn result<'w>(out: &'w mut Writer, call: &SentCall<'_>) -> &'w mut Writer {
    out.object(|out| out.field("content", &call.result).field("role", "tool").field("tool_call_id", &call.id))
}

/// A tool message holds only text, so images follow as the user's.
fn images<'w>(out: &'w mut Writer, turn: &SentTurn<'_>) -> &'w mut Writer {
    out.object(|out| {
        out.key("content").list(|out| {
            out.each(turn.calls.iter().filter(|call| !call.images.is_empty()), |out, call| {
                text_part(out, &format!("Images from the result of {} ({}):", call.name, call.id));
                out.each(&call.images, |out, image| image_part(out, image.media_type(), image.base64()))
            })
        });
        out.field("role", "user")
    })
}

fn text_part<'w>(out: &'w mut Writer, text: &str) -> &'w mut Writer {
    out.object(|out| out.field("text", text).field("type", "text"))
}

fn image_part<'w>(out: &'w mut Writer, media_type: &str, base64: &str) -> &'w mut Writer {
    out.object(|out| {
        out.key("image_url").object(|out| data_url(out.key("url"), media_type, base64)).field("type", "image_url")
    })
}
