//! Ollama's `/api/chat`.

use super::RequestFormat;
use super::chat::plain;
use super::fields::{BodyField, BodyFields};
use super::history::{HistoryEntry, SentCall, SentTurn};
use super::writer::Writer;
use crate::conversation::Attachment;
use crate::gate::outgoing::Outgoing;
use crate::provider::wire::json::ObjectView;

pub(super) const FORMAT: RequestFormat = RequestFormat { fields, history, heeds_choice: |_| false };

fn fields<'a>(request: &'a Outgoing<'_>, body: &mut BodyFields<'a>) {
    body.set("messages", BodyField::History);
    body.set("model", model(request));
    // Unless told not to, Ollama streams, and silently drops the oldest messages of a full context.
    body.set("stream", BodyField::Flag(request.streamed));
    body.suggest("truncate", BodyField::Flag(false));
    body.suggest("shift", BodyField::Flag(false));
    if let Some(tokens) = request.max_tokens() {
        body.within("options", |options| options.set_default("num_predict", BodyField::Count(tokens)));
    }
    // A format keeps the model from calling tools.
    if let Some(schema) = request.answer_schema.filter(|_| request.callable.is_empty()) {
        body.suggest("format", BodyField::Json(schema));
    }
}

/// Any name can be an alias of a model in Ollama's cloud. With this suffix, the server refuses such an alias.
fn model<'a>(request: &'a Outgoing<'_>) -> BodyField<'a> {
    const SUFFIX: &str = ":local";
    let name = request.configuration.model().trim();
    if request.must_stay_local() && request.provider.local_suffix && !name.to_ascii_lowercase().ends_with(SUFFIX) {
        BodyField::OwnedText(format!("{name}{SUFFIX}"))
    } else {
        BodyField::Text(name)
    }
}

fn history(request: &Outgoing<'_>, out: &mut Writer) {
    out.each(request.system(), |out, system| plain(out, "system", system));
    request.for_each_entry(
        |_| true,
        |entry| match entry {
            HistoryEntry::User(text, attachments) => {
                out.object(|out| {
                    out.field("content", text.unwrap_or_default());
                    images(out, attachments.iter().map(Attachment::base64)).field("role", "user")
                });
            }
            HistoryEntry::Model(turn) if turn.is_empty() => {}
            HistoryEntry::Model(turn) => model_turn(out, &turn),
        },
    );
}

fn model_turn(out: &mut Writer, turn: &SentTurn<'_>) {
    let original = turn.original_message();
    let items = original.as_ref().map_or(&[][..], |(_, items)| items);
    // An older server makes no ids, and gets none.
    let calls = turn.calls.iter().enumerate().map(|(position, call)| {
        let item = items.get(position);
        (call, item, item.is_none_or(|item| item.has("id")))
    });
    out.object(|out| {
        match &original {
            Some((message, _)) => out.members(message, &["role", "tool_calls"]),
            None => out.field("content", turn.text),
        };
        out.field("role", "assistant").when(!turn.calls.is_empty(), |out| {
            out.key("tool_calls").list(|out| {
                out.each(calls.clone(), |out, (call, item, with_id)| {
                    tool_call(out, call, item.unwrap_or(&ObjectView::default()), with_id)
                })
            })
        })
    });
    out.each(calls, |out, (call, _, with_id)| result(out, call, with_id));
}

fn tool_call<'w>(out: &'w mut Writer, call: &SentCall<'_>, received: &ObjectView<'_>, with_id: bool) -> &'w mut Writer {
    out.object(|out| {
        out.key("function").object(|out| {
            out.key("arguments").json(&call.arguments);
            out.members(&received.view("function"), &["arguments", "name"]).field("name", &call.name)
        });
        out.when(with_id, |out| out.field("id", &call.id)).members(received, &["function", "id"])
    })
}

fn result<'w>(out: &'w mut Writer, call: &SentCall<'_>, with_id: bool) -> &'w mut Writer {
    out.object(|out| {
        images(out.field("content", &call.result), call.images.iter().map(|image| image.base64()))
            .field("role", "tool");
        out.when(with_id, |out| out.field("tool_call_id", &call.id)).field("tool_name", &call.name)
    })
}

fn images<'w, 'a>(out: &'w mut Writer, images: impl ExactSizeIterator<Item = &'a str>) -> &'w mut Writer {
    out.when(images.len() > 0, |out| out.key("images").list(|out| out.each(images, Writer::text)))
}
