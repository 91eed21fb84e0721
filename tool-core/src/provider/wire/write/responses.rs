//! OpenAI Responses.

use super::chat::plain;
use super::fields::{BodyField, BodyFields};
use super::history::{HistoryEntry, SentCall, SentTurn};
use super::writer::Writer;
use super::{ANSWER_NAME, PDF_NAME, RequestFormat, data_url};
use crate::conversation::{Attachment, ToolChoice};
use crate::gate::outgoing::Outgoing;
use crate::provider::wire::json::ObjectView;

const MAX_ID_BYTES: usize = 64;

pub(super) const FORMAT: RequestFormat = RequestFormat { fields, history, heeds_choice: |_| true };

fn fields<'a>(request: &'a Outgoing<'_>, body: &mut BodyFields<'a>) {
    body.set("input", BodyField::History);
    body.set("model", BodyField::Text(request.configuration.model()));
    // Unless told not to, the provider keeps the whole request, and the loop never uses that copy.
    body.suggest("store", BodyField::Flag(false));
    if let Some(system) = request.system() {
        body.set("instructions", BodyField::Text(system));
    }
    if let Some(tokens) = request.max_tokens() {
        body.set_default("max_output_tokens", BodyField::Count(tokens));
    }
    if request.streamed {
        body.set("stream", BodyField::Flag(true));
    }
    match request.choice() {
        ToolChoice::Auto => {}
        ToolChoice::None => body.set("tool_choice", BodyField::Text("none")),
        _ if body.is_left_out("tool_choice") => {}
        ToolChoice::Any => body.set("tool_choice", BodyField::Text("required")),
        ToolChoice::One(name) => {
            body.set(
                "tool_choice",
                BodyField::object([("name", BodyField::Text(name)), ("type", BodyField::Text("function"))]),
            );
        }
    }
    if let Some(schema) = request.answer_schema {
        let format = BodyField::object([
            ("name", BodyField::Text(ANSWER_NAME)),
            ("schema", BodyField::Json(schema)),
            ("strict", BodyField::Flag(request.answer_is_strict)),
            ("type", BodyField::Text("json_schema")),
        ]);
        body.within("text", |text| text.suggest("format", format));
    }
}

fn history(request: &Outgoing<'_>, out: &mut Writer) {
    let is_stored = request.configuration.options.get("store").is_some_and(|store| *store != false);
    request.for_each_entry(
        |id| id.len() <= MAX_ID_BYTES,
        |entry| {
            match entry {
                HistoryEntry::User(text, []) => plain(out, "user", text.unwrap_or_default()),
                HistoryEntry::User(text, attachments) => out.object(|out| {
                    out.key("content").list(|out| out.each(attachments, attachment).each(text, text_part));
                    out.field("role", "user")
                }),
                HistoryEntry::Model(turn) => model_turn(out, &turn, is_stored).each(turn.calls, result),
            };
        },
    );
}

fn attachment<'w>(out: &'w mut Writer, file: &Attachment) -> &'w mut Writer {
    let (media_type, base64) = (file.media_type(), file.base64());
    out.object(|out| match file.is_pdf() {
        true => {
            data_url(out.key("file_data"), media_type, base64).field("filename", PDF_NAME).field("type", "input_file")
        }
        false => image(out.field("detail", "auto"), media_type, base64),
    })
}

fn model_turn<'w>(out: &'w mut Writer, turn: &SentTurn<'_>, is_stored: bool) -> &'w mut Writer {
    let Some(mut items) = turn.original_items(|item| item.is("function_call")) else {
        out.when(turn.has_text(), |out| message(out, turn.text));
        return out.each(turn.calls, |out, call| function_call(out, call, &ObjectView::default()));
    };
    // Reasoning is refused without the item that it led to.
    while items.pop_if(|(item, call)| call.is_none() && item.is("reasoning")).is_some() {}
    // Reasoning that is only a reference cannot be looked up, and the ids of the other items would refer to it.
    let is_reference = |item: &ObjectView<'_>| {
        let has_content = item.has("encrypted_content") || !item.view::<Vec<ObjectView<'_>>>("content").is_empty();
        item.is("reasoning") && item.has("id") && !has_content
    };
    if !is_stored && items.iter().any(|(item, _)| is_reference(item)) {
        items.retain(|(item, _)| !is_reference(item));
        items.iter_mut().filter(|(item, _)| !item.is("reasoning")).for_each(|(item, _)| item.remove("id"));
    }
    out.each(&items, |out, (item, call)| match call {
        Some(call) => function_call(out, call, item),
        None => out.object(|out| out.members(item, &[])),
    })
}

fn message<'w>(out: &'w mut Writer, text: &str) -> &'w mut Writer {
    out.object(|out| {
        out.key("content").list(|out| {
            out.object(|out| out.key("annotations").json("[]").field("text", text).field("type", "output_text"))
        });
        out.field("role", "assistant").field("type", "message")
    })
}

fn function_call<'w>(out: &'w mut Writer, call: &SentCall<'_>, received: &ObjectView<'_>) -> &'w mut Writer {
    out.object(|out| {
        out.field("arguments", &call.arguments).field("call_id", &call.id);
        out.members(received, &["arguments", "call_id", "name", "type"]);
        out.field("name", &call.name).field("type", "function_call")
    })
}

fn result<'w>(out: &'w mut Writer, call: &SentCall<'_>) -> &'w mut Writer {
    out.object(|out| {
        out.field("call_id", &call.id).key("output");
        match &call.images[..] {
            [] => out.text(&call.result),
            images => out.list(|out| {
                text_part(out, &call.result);
                out.each(images, |out, one| out.object(|out| image(out, one.media_type(), one.base64())))
            }),
        };
        out.field("type", "function_call_output")
    })
}

fn text_part<'w>(out: &'w mut Writer, text: &str) -> &'w mut Writer {
    out.object(|out| out.field("text", text).field("type", "input_text"))
}

fn image<'w>(out: &'w mut Writer, media_type: &str, base64: &str) -> &'w mut Writer {
    data_url(out.key("image_url"), media_type, base64).field("type", "input_image")
}
