//! Gemini `generateContent`.

use serde_json::Value;

use super::RequestFormat;
use super::fields::{BodyField, BodyFields};
use super::history::{HistoryEntry, Item, SentCall, SentTurn};
use super::writer::{Alternating, Writer};
use crate::conversation::ToolChoice;
use crate::gate::outgoing::Outgoing;
use crate::provider::wire::json::ObjectView;

/// What Gemini takes in place of a signature on a call that it did not make.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";

const DEVELOPER_API: &str = "generativelanguage.googleapis.com";

pub(super) const FORMAT: RequestFormat = RequestFormat { fields, history, heeds_choice: |_| true };

fn fields<'a>(request: &'a Outgoing<'_>, body: &mut BodyFields<'a>) {
    body.set("contents", BodyField::History);
    if let Some(system) = request.system() {
        let parts = BodyField::only(BodyField::object([("text", BodyField::Text(system))]));
        body.set("systemInstruction", BodyField::object([("parts", parts)]));
    }
    // Without it, a project's logging setting decides. Vertex AI refuses the key.
    if request.provider.host() == DEVELOPER_API {
        body.suggest("store", BodyField::Flag(false));
    }
    let generation = spelling(body, "generationConfig", "generation_config");
    if let Some(tokens) = request.max_tokens() {
        body.within(generation, |config| {
            config.set_default(spelling(config, "maxOutputTokens", "max_output_tokens"), BodyField::Count(tokens));
        });
    }
    let mode = |mode| ("mode", BodyField::Text(mode));
    let tool_config = spelling(body, "toolConfig", "tool_config");
    let calling = match request.choice() {
        ToolChoice::Auto => None,
        ToolChoice::None => Some(BodyField::object([mode("NONE")])),
        ToolChoice::Any => Some(BodyField::object([mode("ANY")])),
        ToolChoice::One(name) => {
            Some(BodyField::object([("allowedFunctionNames", BodyField::only(BodyField::Text(name))), mode("ANY")]))
        }
    };
    if let Some(calling) = calling {
        body.within(tool_config, |config| {
            config.set(spelling(config, "functionCallingConfig", "function_calling_config"), calling);
        });
    }
    if let Some(schema) = request.answer_schema
        && takes_schema(request)
    {
        body.within(generation, |config| {
            config.set(spelling(config, "responseMimeType", "response_mime_type"), BodyField::Text("application/json"));
            config.set(spelling(config, "responseJsonSchema", "response_json_schema"), BodyField::Json(schema));
        });
    }
}

/// Gemini reads a key in either spelling, and refuses both at once.
fn spelling(fields: &BodyFields<'_>, usual: &'static str, snake: &'static str) -> &'static str {
    if fields.has(snake) { snake } else { usual }
}

/// A schema is refused beside a forced call, and before Gemini 3 beside any tool that may be called.
fn takes_schema(request: &Outgoing<'_>) -> bool {
    let version = request.configuration.model().split_once("gemini-").map_or("", |(_, version)| version);
    let major = version.split(['.', '-']).next().and_then(|major| major.parse::<u32>().ok());
    request.callable.is_empty() || (major >= Some(3) && *request.choice() == ToolChoice::Auto)
}

fn history(request: &Outgoing<'_>, out: &mut Writer) {
    let mut contents = Alternating::new(out, "parts");
    request.for_each_entry(
        |_| true,
        |entry| match entry {
            HistoryEntry::User(text, attachments) => {
                let out = contents.part("user");
                out.each(attachments, |out, file| inline(out, file.media_type(), file.base64())).each(text, text_part);
            }
            HistoryEntry::Model(turn) => {
                match turn.original_items(|part| part.has("functionCall")) {
                    Some(parts) => replayed(&mut contents, &parts),
                    None => translated(&mut contents, &turn),
                }
                if !turn.calls.is_empty() {
                    // Responses are refused beside any other part.
                    contents.end_message();
                }
                // Only the newest models take images inside a response; all take them after it.
                for image in turn.calls.iter().flat_map(|call| &call.images) {
                    inline(contents.part("user"), image.media_type(), image.base64());
                }
            }
        },
    );
    contents.end_message();
}

fn replayed(contents: &mut Alternating<'_>, parts: &[Item<'_>]) {
    let mut sent = Vec::new();
    for (part, call) in parts {
        let Some(call) = call else {
            if part.len() > usize::from(part.json("text") == Some(r#""""#)) {
                contents.part("model").object(|out| out.members(part, &[]));
            }
            continue;
        };
        let function: ObjectView<'_> = part.view("functionCall");
        let name = Some(function.text("name")).filter(|name| !name.is_empty()).unwrap_or_else(|| call.name.to_string());
        contents.part("model").object(|out| {
            out.key("functionCall").object(|out| {
                out.when(function.has("args"), |out| out.key("args").json(&call.arguments));
                out.when(function.has("id"), |out| out.field("id", &call.id));
                out.field("name", &name).members(&function, &["args", "id", "name"])
            });
            out.members(part, &["functionCall"])
        });
        sent.push((call, name, function.has("id")));
    }
    for (call, name, with_id) in sent {
        result(contents.part("user"), call, &name, with_id);
    }
}

fn translated(contents: &mut Alternating<'_>, turn: &SentTurn<'_>) {
    if turn.has_text() {
        text_part(contents.part("model"), turn.text);
    }
    for (position, call) in turn.calls.iter().enumerate() {
        // Read anew, because Gemini refuses a key that is repeated.
        let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
        contents.part("model").object(|out| {
            out.key("functionCall").object(|out| out.key("args").value(arguments).field("name", &call.name));
            out.when(position == 0, |out| out.field("thoughtSignature", FOREIGN_SIGNATURE))
        });
    }
    for call in turn.calls {
        result(contents.part("user"), call, &call.name, false);
    }
}

fn result(out: &mut Writer, call: &SentCall<'_>, name: &str, with_id: bool) {
    // Always a string: in structured data, Gemini reads a `$ref` key as a pointer to an attachment.
    let key = if call.failed { "error" } else { "output" };
    out.object(|out| {
        out.key("functionResponse").object(|out| {
            out.when(with_id, |out| out.field("id", &call.id)).field("name", name);
            out.key("response").object(|out| out.field(key, &call.result))
        })
    });
}

fn text_part<'w>(out: &'w mut Writer, text: &str) -> &'w mut Writer {
    out.object(|out| out.field("text", text))
}

fn inline<'w>(out: &'w mut Writer, media_type: &str, base64: &str) -> &'w mut Writer {
    out.object(|out| out.key("inlineData").object(|out| out.field("data", base64).field("mimeType", media_type)))
}
